"""The simulator agrees, tick by tick, with a plain twin written from the rules alone."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid.naive import features, scores
from tests.grid.naive.cell import Cell
from tests.grid.naive.options import Options, TooManyCandidatesError
from tests.grid.naive.tick import Tick
from tests.grid.strategies import cells, extended_cells, make_custom, mixed_player, seeds

REWARDS = ["legacy-shaped-v1", "sparse-delivery-v1", "coalition_milestone_v1"]
FEATURE_STRIDE = 4  # the twin spends most of its time on observations


def same(got, expected):
    if isinstance(got, float) and expected is not None:
        return math.isclose(got, expected, rel_tol=1e-9, abs_tol=1e-9)
    return got == expected


def assert_includes(got, expected):
    wrong = {key: (got[key], value) for key, value in expected.items() if not same(got[key], value)}
    assert not wrong


def assert_same_masks(masks, options):
    assert [np.flatnonzero(mask).tolist() for mask in masks] == list(options.legal.values())


def assert_same_features(env, observations, cell, options):
    expected = [features.observation(cell, options, robot) for robot in cell.layout.robots]
    np.testing.assert_allclose(observations, expected, rtol=0, atol=1e-7)
    np.testing.assert_allclose(env.state(), features.global_state(cell), rtol=0, atol=1e-7)


def play_episode(env, cell, choose, reward):
    cell.reset()
    options, (observations, info) = Options(cell), env.reset()
    hidden = options.hidden
    assert_same_masks(info["action_mask"], options)
    assert_same_features(env, observations, cell, options)
    assert_includes(env.metrics(), scores.metrics(cell, options))
    while not (cell.terminated() or cell.truncated()):
        actions = choose()
        Tick(cell, options).play(actions.tolist())
        options, (observations, earned, *ends, info) = Options(cell), env.step(actions)
        hidden += options.hidden
        assert_same_masks(info["action_mask"], options)
        assert_includes(info, scores.step_info(cell) | {"hidden_options": hidden})
        assert same(earned, scores.rewards(cell)[reward])
        assert ends == [cell.terminated(), cell.truncated()]
        if cell.t % FEATURE_STRIDE == 0:
            assert_same_features(env, observations, cell, options)
    assert_includes(env.metrics(), scores.metrics(cell, options))


def play_side_by_side(keywords, seed=0, reward=REWARDS[0], episodes=1):
    """Returns the simulator's last metrics, or None if the cell outgrew the twin."""
    env = make_custom(**keywords, reward=reward)
    config = env.batch.blueprint.config.as_mapping()
    cell = Cell(config, keywords["recipes"], keywords.get("pick_order", "fifo"))
    choose = mixed_player(env, seed)
    try:
        cell.reset()  # construction draws an episode, and noise for its candidates
        Options(cell)
        for _ in range(episodes):
            play_episode(env, cell, choose, reward)
    except TooManyCandidatesError:
        return None
    return env.metrics()


@settings(max_examples=100)
@given(cells(), seeds, st.sampled_from(REWARDS), st.sampled_from([1, 1, 2]))
def test_generated_cells_play_alike(keywords, seed, reward, episodes):
    play_side_by_side(keywords, seed, reward, episodes)


@settings(max_examples=25)
@given(extended_cells(), seeds, st.sampled_from(REWARDS), st.sampled_from([1, 2]))
def test_extended_cells_play_alike(keywords, seed, reward, episodes):
    play_side_by_side(keywords, seed, reward, episodes)


@pytest.mark.parametrize(
    "extension",
    [{}, {"proposal_support_visible": False}, {"duration_noise": 0.5, "execution_seed": 0}],
)
@pytest.mark.parametrize(
    ("raw_tokens", "operations", "overflows"),
    [(32, 1, False), (33, 1, True), (1, 32, False), (1, 33, True), (1, 42, True)],
)
def test_both_show_the_first_options_that_fit(raw_tokens, operations, overflows, extension):
    # In a row of two robots, each such operation gives a robot two options: alone and as a pair.
    operation = {"kind": "make", "inputs": [], "kappa": 1, "kappa_max": 2, "duration": 1}
    recipe = {
        "id": "wide",
        "raw_tokens": [f"T{k}" for k in range(raw_tokens)],
        "operations": [{**operation, "id": f"o{k}", "output": "FINAL"} for k in range(operations)],
        "final_token": "FINAL",
    }
    config = {"M": 1, "N": 2, "max_wip": 1, "horizon_T": 12, "generation_seed": 0} | extension
    metrics = play_side_by_side({"config": config, "recipes": [recipe]})
    assert (metrics["hidden_options"] > 0) == overflows
