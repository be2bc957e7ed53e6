"""The extensions, in situations whose outcome can be worked out by hand."""

import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest

import assemblygrid
from assemblygrid import observation_fields
from assemblygrid.actions import DELIVER, FIRST_PICK, FIRST_RECEIVE, FIRST_SEND, FIRST_VOTE
from assemblygrid.description.blueprint import describe
from assemblygrid.description.config import instance_identity
from assemblygrid.description.scenarios import SCENARIOS
from assemblygrid.drawing import ALARM
from assemblygrid.rules.options import option
from assemblygrid.rules.stream import draw_normal, seed_stream
from assemblygrid.state import Stream
from baselines import Controller
from tests.grid.staging import Stage, operation, recipe
from tests.grid.strategies import make_custom

EAST, WEST = 2, 6
PASS_EAST = {0: FIRST_SEND + EAST, 1: FIRST_RECEIVE + WEST}
PAIR = {"M": 1, "N": 2, "recipe_ids": ["solo_inspection"]}
HOLDER = {"role_inputs": {"role_0": "A"}}
ROUGH = assemblygrid.scenario_config("coalition-easy") | {
    "operation_failure_prob": 0.1,
    "robot_failure_prob": 0.01,
    "stockout_prob": 0.05,
    "duration_noise": 0.3,
    "skill_mode": "learning",
}


def mixed(*models):
    return {"robot_models": list(models), "robot_model_assignment": "round_robin"}


def play(stage, actions):
    stage.step(actions)
    stage.finish()
    return stage


def test_round_robin_deals_models_in_robot_order_and_draws_nothing():
    config = {"M": 2, "N": 4, "recipe_ids": ["pair_assembly"]}
    env = make_custom(config=config | mixed({"payload": 5}, {"payload": 10}, {"payload": 20}))
    plain = make_custom(config=config)
    for each in (env, plain):
        each.reset(seed=3)
    payloads = env.state()[: 8 * 19].reshape(8, 19)[:, 14] * 25
    assert payloads == pytest.approx([5, 10, 20, 5, 10, 20, 5, 10])
    assert env.batch.world(0).products[0].mass == plain.batch.world(0).products[0].mass


def test_random_models_are_the_first_draws_of_an_episode():
    env = make_custom(
        config=PAIR | {"N": 9} | mixed({}, {}, {}) | {"robot_model_assignment": "random"}
    )
    env.reset(seed=5)
    stream = random.Random(5)
    assert [r.model for r in env.batch.world(0).robots] == [stream.randrange(3) for _ in range(9)]


@pytest.mark.parametrize(("payload", "holder"), [(2.0, 1), (1.9, 0)])
def test_both_partners_of_a_handoff_must_bear_the_mass(payload, holder):
    stage = Stage(**PAIR, **mixed({}, {"payload": payload}), product_mass_min=2.0)
    assert play(stage.give(0, "A"), PASS_EAST).holding() == {holder: "A"}


def test_both_partners_of_a_handoff_must_reach_their_midpoint():
    stage = Stage(**PAIR, **mixed({}, {"reach_radius": 0.4})).give(0, "A")
    assert "cannot both reach" in stage.env.explain(0, FIRST_SEND + EAST).why_masked


def test_a_role_goes_only_to_robots_with_its_tool():
    step = operation("cut", kappa=2, role_tools={"role_1": ["saw"]}, **HOLDER)
    stage = Stage(recipe(step), M=1, N=3, **mixed({}, {}, {"tools": ["saw"]})).give(1, "A")
    assert stage.options(1) == ["op:0:cut:0,1;0,2"]


@pytest.mark.parametrize("mode", ["required", "learning"])
@pytest.mark.parametrize(("level", "able"), [(0.5, True), (0.49, False)])
def test_picks_handoffs_and_roles_need_their_skill_but_deliveries_do_not(mode, level, able):
    config = PAIR | {"skill_mode": mode, "skill_initial_level": level}
    assert Stage(**config).env.action_masks()[0, FIRST_PICK] == able
    stage = Stage(**config).give(0, "A")
    assert bool(stage.options(0)) == able
    assert stage.env.action_masks()[0, FIRST_SEND + EAST]
    assert play(stage, PASS_EAST).holding() == {int(able): "A"}
    assert play(Stage(**config).give(1, "FINAL"), {1: DELIVER}).world.info.delivered == 1


def test_a_role_needs_its_own_skill_or_else_its_kind():
    config = {"M": 1, "N": 1, "skill_mode": "required"}
    with pytest.warns(UserWarning, match="No robot has the skill 'work', which 'role_0' of 'end'"):
        describe(config=config, recipes=recipe(operation("end")))
    assert not Stage(recipe(operation("end")), **config).give(0, "A").options(0)
    assert Stage(recipe(operation("end")), **config, skill_threshold=0).give(0, "A").options(0)
    named = operation("end", role_skills={"role_0": "align"})
    assert Stage(recipe(named), **config).give(0, "A").options(0)


@pytest.mark.parametrize(("mode", "tries"), [("learning", 2), ("required", 5)])
def test_failures_unlearn_a_skill(mode, tries):
    """The level goes 0.75, 0.6, 0.48."""
    stage = Stage(**PAIR, skill_mode=mode, skill_learning_rate=0.2, operation_failure_prob=1)
    for _ in range(5):
        play(stage, {0: FIRST_PICK})
    assert stage.env.metrics()["operation_failures"] == tries
    assert ("skill" in str(stage.env.explain(0, FIRST_PICK))) == (mode == "learning")


def either_route(key):
    steps = [operation("a", "A", "P"), operation("b", "B", "Q", duration=5)]
    end = operation("end", (), **{key: [["a", "b"]]})
    stage = Stage(recipe(*steps, end, raw="AB"), M=1, N=5, allow_inclusive_or_extension=True)
    return stage.give(0, "A").give(2, "B")


@pytest.mark.parametrize(
    ("key", "work", "other_route"),
    [("predecessor_any_inclusive", 2 + 5 + 2, ["op:0:b:0,2"]), ("predecessor_any", 2 + 2, [])],
)
def test_an_inclusive_group_needs_one_member_and_closes_none(key, work, other_route):
    stage = either_route(key)
    assert (stage.world.products[0].work_left, stage.options(4)) == (work, [])
    assert stage.cell.recipes[0].flow_time_bound == 2 + (2 + 2) + 2
    play(stage, {0: "op:0:a:0,0"})
    assert (stage.options(4), stage.options(2)) == (["op:0:end:0,4"], other_route)


def test_a_failed_pick_returns_its_token_and_earns_no_progress():
    stage = Stage(
        **PAIR, operation_failure_prob=1, shelf_replenish_interval=0, reward="progress-v1"
    )
    rewards = [stage.step({0: FIRST_PICK})[1]] + [stage.step()[1] for _ in range(6)]
    assert rewards == [0.5, 0, 0, 0, 0, 0, -0.5]
    assert (stage.holding(), stage.world.stock[0], stage.world.arms[0].tip.x) == ({}, 6, -0.5)
    assert stage.env.action_masks()[0, FIRST_PICK]


@pytest.mark.parametrize(
    ("token", "actions", "counts"),
    [
        ("A", PASS_EAST, [0, 1, 0, 0]),
        ("A", {0: FIRST_VOTE}, [1, 0, 1, 1]),
        ("FINAL", {1: DELIVER}, [1, 0, 0, 0]),
    ],
)
def test_a_failure_leaves_the_item_where_it_was(token, actions, counts):
    stage = Stage(**PAIR, operation_failure_prob=1, handoff_failure_prob=1)
    masks = stage.give(min(actions), token).env.action_masks()
    assert play(stage, actions).holding() == {min(actions): token}
    assert np.array_equal(stage.env.action_masks(), masks)
    keys = ["operation_failures", "handoff_failures", "reject_execution_failure", "team_abort_rate"]
    assert [stage.env.metrics()[key] for key in keys] == counts


def test_stock_is_lost_after_the_restock_and_never_below_zero():
    stage = Stage(**PAIR, stockout_prob=1, shelf_cap=3, shelf_replenish_interval=2)
    levels = [(stage.step(), stage.world.stock[0])[1] for _ in range(6)]
    assert levels == [2, 2, 1, 1, 0, 0]


@pytest.mark.parametrize("observation", ["paper", "compact"])
def test_a_robot_that_is_down_is_seen_to_be(observation):
    config = PAIR | {"robot_failure_prob": 1, "repair_duration": 3}
    env = make_custom(config=config, observation=observation, render_mode="rgb_array")
    env.reset(seed=0)
    red_before = (env.render() == ALARM).all(axis=-1).sum()
    seen = observation_fields(env.step([FIRST_PICK, 0])[0])
    assert (seen["hand"]["busy"].tolist(), seen["hand"]["failed"].tolist()) == ([1, 1], [0, 1])
    neighbour = seen["neighbours"][0, EAST]
    assert (neighbour["hand"]["failed"], neighbour["task"]) == (1, 0)
    assert env.state()[19 + 5 : 19 + 7].tolist() == [1, 1]
    assert env.explain(1, FIRST_RECEIVE + WEST).why_masked == "it is down until tick 4"
    assert (env.render() == ALARM).all(axis=-1).sum() > red_before
    for _ in range(3):
        env.step([0, 0])
    assert (env.metrics()["robot_failures"], env.metrics()["robot_occupancy"]) == (2, 7 / 8)


def test_normal_draws_are_cpythons():
    stream = np.zeros(1, Stream.dtype)[0]
    for seed in (0, 20_000):
        seed_stream(stream, seed)
        theirs = random.Random(seed)
        assert [draw_normal(stream) for _ in range(9)] == [theirs.gauss(0, 1) for _ in range(9)]


@pytest.mark.parametrize(("motion", "draws"), [(True, 1), (False, 2)])
def test_candidates_take_their_noise_by_team_size(motion, draws):
    step = operation("end", kappa_max=2, duration=100, **HOLDER)
    stage = Stage(recipe(step), M=1, N=3, duration_noise=0.2, motion_planning=motion)
    stage.give(1, "A").step()
    stream = random.Random(0)
    noisy = [round(100 * (1 + stream.gauss(0, 0.2))) for _ in range(3 * draws)][draws - 1 :: draws]
    plans = [option(stage.world, 1, slot).plan for slot in range(3)]
    shown = {stage.view.plan_id(p): p.duration - p.approach - p.retreat for p in plans}
    assert [shown[f"op:0:end:{team}"] for team in ("0,1", "0,0;0,1", "0,1;0,2")] == noisy


def outcome(env, ticks=120):
    controller = Controller("greedy", env)
    for _ in range(ticks):
        env.step(controller())
    return env.unwrapped.metrics()


def test_an_instance_seeds_both_streams_in_every_interface():
    seeded, env = (
        make_custom(config=ROUGH | {"generation_seed": 10_007, "execution_seed": seed})
        for seed in (20_007, 1)
    )
    seeded.reset()
    env.reset()
    expected = outcome(seeded)
    assert expected != outcome(env)
    envs = gym.make_vec("AssemblyGrid-Custom-v1", 2, config=ROUGH)
    envs.reset(options={"instance": [3, 7]})
    env.reset(options={"instance": 7})
    assert outcome(env) == outcome(envs)[1] == expected


def test_a_copy_meets_the_same_disturbances():
    env = make_custom(config=ROUGH)
    env.reset(seed=0)
    outcome(env, 41)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert outcome(twins[0]) == outcome(twins[1]) == outcome(env)


def test_extensions_are_part_of_an_instances_identity():
    changes = [
        {},
        {"stockout_prob": 0.1},
        {"stockout_prob": 0.1, "repair_duration": 2},
        {"skill_mode": "required"},
        {"skill_mode": "required", "skill_threshold": 0.2},
        {"allow_inclusive_or_extension": True},
        {"repair_duration": 2, "skill_threshold": 0.2},  # without effect
    ]
    identities = [instance_identity(describe(config=change).config, 0) for change in changes]
    assert (len(set(identities)), identities[-1]) == (6, identities[0])


def test_a_cell_with_an_extension_is_never_called_official():
    assert not any(describe(scenario).config.extensions for scenario in SCENARIOS)
    with pytest.warns(UserWarning, match="official_result is turned off, as stockout_prob"):
        config = describe(config={"official_result": True, "stockout_prob": 0.1}).config
    assert (config.official_result, config.extensions) == (False, ["stockout_prob"])


def test_only_the_nine_scenarios_go_without_a_caveat():
    assert describe("flow-easy").caveat is None
    plain = describe(config={"official_result": True, "M": 20})
    assert (plain.caveat, plain.config.official_result) == ("Not official: a custom cell.", False)
    assert describe(config={"stockout_prob": 0.1, "topology": "moore"} | mixed({})).caveat == (
        "Not official: a custom cell, with the extensions robot_model_assignment, stockout_prob."
    )


def test_models_that_are_never_dealt_warn():
    with pytest.warns(UserWarning, match="uses only the first"):
        describe(config={"robot_models": [{}, {"speed": 2}]})
