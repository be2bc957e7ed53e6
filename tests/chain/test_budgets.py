"""Each puzzle has its own budget of steps, and nothing changes once it is spent."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from tests.chain.helpers import custom, position, same

MAZE = Path(__file__).with_name("maze.json")
LOCK_BUDGETS = {"cross_easy_001": 30, "burr_mid_003": 45, "cube_hard_010": 60}


def steps_until_truncation(env, level):
    env.reset(options={"level": level})
    steps = 0
    while not env.has_ended:
        env.call("no such tool")
        steps += 1
    return steps


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard", "Custom"])
def test_a_lock_keeps_its_budget_on_any_id(difficulty):
    env = gym.make(f"CHAIN-Interlock-{difficulty}-v1").unwrapped
    for level, budget in LOCK_BUDGETS.items():
        assert steps_until_truncation(env, level) == budget
        assert f"You have {budget} steps" in env.instructions


def test_a_stacking_level_keeps_its_budget_beside_a_large_puzzle():
    env = custom("Stacking", {"box": [3, 3, 2], "pieces": [[[0, 0, 0]]] * 18}, max_rotations=3)
    assert "You have 36 steps" in env.instructions
    assert steps_until_truncation(env, "2x2x2_easy_001") == 30


def test_max_steps_replaces_every_budget():
    env = gym.make("CHAIN-Interlock-easy-v1", max_steps=7).unwrapped
    assert {steps_until_truncation(env, level) for level in LOCK_BUDGETS} == {7}


def test_a_custom_lock_gets_enough_steps_for_its_plan(assembly):
    assembly("run CHAIN-Interlock-Custom-v1 --policy solver --json run.json --puzzle", str(MAZE))
    (episode,) = json.loads(Path("run.json").read_text())["episodes"]
    assert episode["metrics"]["solved"] and episode["metrics"]["steps"] > 60


@pytest.mark.parametrize(
    ("family", "keywords", "reading"),
    [("Stacking", {}, "state"), ("Interlock", {"rotation": True}, "get_state")],
)
def test_nothing_changes_past_the_budget(family, keywords, reading):
    env = gym.make(f"CHAIN-{family}-Custom-v1", max_steps=1, **keywords).unwrapped
    env.reset(seed=0)
    env.call(reading)
    before = position(env)
    assert {env.call(*call)["error"] for call in env.reference_calls()} == {"OutOfSteps"}
    for action in np.flatnonzero(env.action_masks()):
        assert env.step(action)[1:4] == (0, False, True)
    assert env.call(reading)["status"] == "success"
    assert same(position(env), before) and env.metrics()["steps"] == 1
