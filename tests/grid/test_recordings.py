"""Replay the authors' simulator tick by tick, comparing its whole state."""

import gzip
import json

import numpy as np
import pytest

import assemblygrid
from assemblygrid.actions import NONE
from assemblygrid.batch.readout import Readout, members
from assemblygrid.description.blueprint import built_in_recipes
from assemblygrid.description.config import instance_identity
from assemblygrid.description.recipe import Recipe
from assemblygrid.rules.options import option
from assemblygrid.state import OPERATION
from assemblygrid.tables.cell import DOWN
from baselines import Controller
from tests.grid.strategies import make_custom
from tests.recordings import GRID_RECORDINGS, needs_recordings

pytestmark = needs_recordings

TRACES = sorted((GRID_RECORDINGS / "traces").glob("*.jsonl.gz"))
CONCURRENCY = ("K_realized", "K_feasible_star", "P_realized", "P_productive_star", "capacity_exact")


def read(path):
    with gzip.open(path, "rt") as file:
        header, *ticks, final = map(json.loads, file)
    return header, ticks, final


def keywords(header):
    return {key: header[key] for key in ("config", "recipes", "pick_order")}


def start(env, header):
    if header["start"] == "second_episode":
        env.reset()
        controller = Controller(header["controller"], env)
        while not env.step(controller())[3]:
            pass
    seed = {"constructed": header["seeds"]["generation"], "seeded": header["seeds"]["reset"]}
    return env.reset(seed=seed.get(header["start"]))


def in_range(actions, masks):
    """The authors take a missing action as idle, and one out of range as any masked one."""
    return [
        0 if action is None else action if 0 <= action < 114 else int(mask.argmin())
        for action, mask in zip(actions, masks, strict=True)
    ]


def operation_slots(view, robot):
    for slot in range(view.world.robots[robot].option_count):
        candidate = option(view.world, robot, slot)
        plan = candidate.plan
        role = view.role(plan.moves[members(plan).index(robot)].role)
        yield [view.plan_id(plan), role, plan.duration, plan.reach_margin, candidate.support]


def assert_same_state(view, state):
    """Reach margins and tips are compared to the last bit, as controllers depend on it."""
    robots = list(view.world.robots)
    assert [view.item(r.item) for r in robots] == [h and tuple(h) for h in state["holding"]]
    assert {
        str(k): list(operation_slots(view, k)) for k, r in enumerate(robots) if r.option_count
    } == state["operation_slots"]
    assert {str(k): r.lock_expiry for k, r in enumerate(robots) if r.vote != NONE} == {
        k: expiry for k, (_, expiry) in state["proposal"].items()
    }
    assert [[view.proposal_id(p), p.opened, view.voters(p)] for p in view.proposals()] == [
        [key, opened, voters] for key, opened, _, voters in state["open_proposals"]
    ]
    assert {
        str(k): view.world.arms[k].repaired_at for k, r in enumerate(robots) if r.task == DOWN
    } == state["failed_until"]
    teams = [team for team in view.running() if team.kind == OPERATION]
    assert [[view.plan_id(a), a.end - a.duration, a.end] for a in teams] == state["teams"]
    for robot, (x, y, bearing, extension) in state["pose_changes"].items():
        arm = view.world.arms[int(robot)]
        assert (arm.tip.x, arm.tip.y) == (x, y)
        assert (arm.bearing, arm.extension) == pytest.approx((bearing, extension), abs=1e-12)
    for product in state["released"]:
        newest = view.products()[-1]
        assert (newest.id, newest.due, newest.mass) == (
            product["id"],
            product["due_time"],
            product["mass"],
        )


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name.split(".jsonl")[0])
def test_trace(path):
    header, ticks, final = read(path)
    with np.load(path.with_name(header["encodings_file"])) as file:
        arrays = dict(zip(file["t"], zip(file["obs"], file["state"], strict=True), strict=True))
    env = make_custom(**keywords(header))
    milestones = assemblygrid.parallel_env(
        "AssemblyGrid-Custom-v1", reward="coalition_milestone_v1", **keywords(header)
    )
    controller = header["deterministic_controller"] and Controller(header["controller"], env)
    start(env, header)
    milestones.reset()
    milestones.batch.worlds[...] = env.batch.worlds
    observations, masks = (array[0] for array in env.batch.observe())

    models = env.batch.blueprint.config.robot_models
    assert [models[r.model].name for r in env.batch.world(0).robots] == header["robot_models"]

    for line in ticks:
        if line["t"]:
            assert not controller or controller().tolist() == line["actions"]
            actions = in_range(line["actions"], masks)
            observations, reward, terminated, truncated, info = env.step(actions)
            masks = info["action_mask"]
            assert (terminated, truncated) == (line["terminated"], line["truncated"])
            got = [reward, *(info[key] for key in CONCURRENCY)]
            assert np.allclose(got, [line["reward"], *line["concurrency"]], rtol=0, atol=1e-9)
            paid = milestones.step(dict(zip(header["agents"], actions, strict=True)))[1]
            expected = np.full(len(paid), line["sparse_reward"] + line["milestone_team"])
            expected[line["milestone_bonus_agents"]] += 0.05
            assert np.allclose(list(paid.values()), expected, rtol=0, atol=1e-9)
        assert [np.flatnonzero(mask).tolist() for mask in masks] == line["state"]["legal"]
        assert_same_state(Readout(env.batch, 0), line["state"])
        if line["t"] in arrays:
            assert np.array_equal(observations, arrays[line["t"]][0])
            assert np.array_equal(env.state(), arrays[line["t"]][1])

    metrics = env.metrics()
    assert {key: metrics[key] for key in final["metrics"]} == pytest.approx(
        final["metrics"], abs=1e-9
    )
    config = env.batch.blueprint.config
    assert instance_identity(config, config.first_seed) == header["instance_sha256"]


def test_built_in_recipes_are_the_authors():
    theirs = [Recipe.load(path) for path in (GRID_RECORDINGS / "recipes").glob("*.json")]
    assert len(theirs) == len(built_in_recipes()) == 10
    for recipe in theirs:
        for step in recipe.operations:  # so leaving these out says the same
            assert set(step.role_skills.values()) <= {step.kind}
        without_skills = {"operations": {"__all__": {"role_skills"}}}
        ours = built_in_recipes()[recipe.id]
        assert ours.model_dump(exclude=without_skills) == recipe.model_dump(exclude=without_skills)
