import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings

from assemblygrid import VALIDATION_INSTANCES, generate_cell, sample_legal, scenario_config
from assemblygrid.rules.stream import seed_stream
from baselines import Controller, evaluate
from tests.baselines.test_controllers import env_id
from tests.grid.staging import Stage, operation, recipe
from tests.grid.strategies import any_cells, make_custom, seeds
from tests.processes import run_python

CONFIGS = Path(__file__).parents[2] / "configs"
CUSTOM = "AssemblyGrid-Custom-v1"
PAIRS = {"recipe_ids": ["pair_assembly"]}
DISTURBANCES = {
    "operation_failure_prob": 0.15,
    "handoff_failure_prob": 0.15,
    "robot_failure_prob": 0.005,
    "stockout_prob": 0.05,
    "duration_noise": 0.4,
}


def delivered(*arguments, **keywords):
    episodes = evaluate(*arguments, **keywords)
    assert not any(episode.metrics["invalid_action_attempts"] for episode in episodes)
    return sum(episode.metrics["delivered"] for episode in episodes)


def play(env, controller, ticks):
    for _ in range(ticks):
        info = env.step(controller())[-1]
    return info["delivered"]


def started(scenario, **config):
    env = make_custom(config=scenario_config(scenario) | config)
    env.reset(options={"instance": VALIDATION_INSTANCES[0]})
    return env


@pytest.mark.parametrize("scenario", ["flow-medium", "coalition-hard", "concurrency-easy"])
def test_it_delivers_much_more_than_the_papers_controller(scenario):
    ours, theirs = (
        delivered(env_id(scenario), name, VALIDATION_INSTANCES[:2])
        for name in ("planner", "centralized")
    )
    assert ours > 1.2 * theirs


def test_without_disturbances_nothing_that_it_starts_is_blocked():
    (episode,) = evaluate(env_id("coalition-medium"), "planner", VALIDATION_INSTANCES[:1])
    for cause in ("geometry", "resource", "robot"):
        assert episode.metrics[f"{cause}_block_count"] == 0
    assert episode.metrics["coalition_success_rate"] == 1


@pytest.mark.parametrize(
    "keywords",
    [
        {"config": {"recipe_ids": ["alternative_route", "parallel_branch_light"]}},
        {"config": {"proposal_support_visible": False, "commitment_horizon": 3}},
        {"config": PAIRS | {"topology": "von_neumann"}},
        {"config": PAIRS | {"topology": "line", "M": 2, "N": 4, "max_wip": 2}},
        {"config": PAIRS | DISTURBANCES},
        {"recipes": recipe(operation("join", "ABCD", kappa=4), raw="ABCD")},
        {"config": CONFIGS / "cells/mixed.yaml", "recipes": CONFIGS / "recipes/frame.yaml"},
        generate_cell(0),
    ],
)
def test_it_keeps_other_cells_running_to_the_end(keywords):
    env = make_custom(**keywords)
    env.reset(seed=0)
    controller, half = Controller("planner", env), env.batch.cell.horizon // 2
    assert 0 < play(env, controller, half) < play(env, controller, half)
    assert env.metrics()["invalid_action_attempts"] == 0


@settings(max_examples=10)
@given(any_cells, seeds)
def test_its_actions_are_legal_whatever_was_played_before(keywords, seed):
    env, rng = make_custom(**keywords), np.random.default_rng(seed)
    env.reset(seed=seed)
    controller = Controller("planner", env)
    for t in range(60):
        actions, masks = controller(), env.action_masks()
        assert masks[np.arange(len(actions)), actions].all()
        if env.step(sample_legal(masks, rng) if t % 20 < 6 else actions)[2]:
            break


def test_it_reads_no_draw_that_is_still_hidden():
    env = started("coalition-easy", **DISTURBANCES)
    controller = Controller("planner", env)
    for t in range(80):
        twin, twins_controller = copy.deepcopy((env, controller))
        world = twin.batch.world(0)
        seed_stream(world.generation[0], t)
        seed_stream(world.execution[0], t)
        twin.batch.worlds["activities"]["will_fail"] ^= True
        actions = controller()
        assert np.array_equal(actions, twins_controller())
        env.step(actions)
    assert env.metrics()["delivered"]


def test_an_item_in_the_way_is_not_a_deadlock():
    stage = Stage(**PAIRS, M=2, N=4, max_wip=3, products=3)
    stage.give(1, "A", 2).give(5, "B", 2).give(0, "A", 0).give(4, "A", 1)
    assert play(stage.env, Controller("planner", stage.env), 300) == 3


def test_a_product_that_cannot_be_made_is_left_alone():
    stage = Stage(recipe(operation("cut", roles=["cutter"], role_tools={"cutter": ["saw"]})))
    play(stage.env, Controller("planner", stage.env), 40)
    assert stage.holding() == {}


def test_an_episode_is_the_same_alone_in_a_batch_and_after_another():
    config = scenario_config("coalition-easy") | {"horizon_T": 100}
    together = evaluate(CUSTOM, "planner", [3, 4], config=config)
    assert together[1:] == evaluate(CUSTOM, "planner", [4], config=config)
    env = gym.make(CUSTOM, config=config).unwrapped
    controller = Controller("planner", env)
    for episode in together:
        env.reset(options={"instance": episode.instance})
        play(env, controller, 100)
        assert env.metrics() == episode.metrics


def test_it_goes_on_after_a_vector_env_resets_itself():
    envs = gym.make_vec(CUSTOM, 2, config=scenario_config("flow-easy") | {"horizon_T": 60})
    envs.reset(seed=0)
    controller = Controller("planner", envs)
    assert play(envs, controller, 60).min() > 1
    assert play(envs, controller, 1).max() == 0
    assert play(envs, controller, 60).min() > 1


def test_a_pickled_planner_continues_alike():
    env = started("coalition-easy")
    controller = Controller("planner", env)
    play(env, controller, 30)
    twin, twins_controller = pickle.loads(pickle.dumps((env, controller)))
    assert play(env, controller, 60) == play(twin, twins_controller, 60) > 0
    assert env.metrics() == twin.metrics()


def test_plain_python_plans_the_same():
    program = """
import baselines
config = {"recipe_ids": ["pair_assembly"], "M": 2, "N": 2, "horizon_T": 45}
config |= {"max_wip": 10, "spawn_interval": 23}
(episode,) = baselines.evaluate("AssemblyGrid-Custom-v1", "planner", [0], config=config)
assert episode.metrics["delivered"]
print(episode.metrics)
"""
    compiled, plain = (run_python("-c", program, NUMBA_DISABLE_JIT=off).stdout for off in (0, 1))
    assert compiled == plain
