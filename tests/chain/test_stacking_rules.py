import copy

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chain_env import SearchBudgetError
from chain_env.polycubes import orientations
from tests.chain.helpers import any_allowed, cells, custom, position, same

DOMINO, BAR, ELL, SCREW = map(cells, ("000 100", "000 100 200", "000 100 010", "000 100 110 111"))
PUZZLE = {"box": [3, 2, 3], "pieces": [DOMINO, BAR, ELL, SCREW, BAR, ELL]}
RULES = [{}, {"stable": True}, {"clear_path": True}, {"stable": True, "clear_path": True}]


def place(env, piece, text):
    return env.call("place", {"piece_id": str(piece), "cells": cells(text)})


def pickup(env, piece):
    return env.call("pickup", {"piece_id": str(piece)})


@pytest.mark.parametrize(
    ("piece", "where", "error"),
    [
        (9, "", "PieceNotFound"),
        (1, "999", "PieceAlreadyPlaced"),
        (0, "999", "WrongCount"),
        (0, "999 111", "ShapeMismatch"),
        (0, "121 121", "ShapeMismatch"),
        (3, "113 213 223 222", "ShapeMismatch"),  # its mirror image
        (0, "011 111", "OutOfBounds"),
        (0, "112 111", "Collision"),
        (0, "122 222", "Floating"),  # it touches by edges only
    ],
)
def test_the_first_failing_test_gives_the_code_and_nothing_changes(piece, where, error):
    env = custom("Stacking", PUZZLE)
    place(env, 1, "111 211 311")
    before = position(env)
    assert place(env, piece, where)["error"] == error
    assert same(position(env), before)
    assert (env.metrics()["steps"], env.metrics()["refused"]) == (2, 1)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("turn", {}),
        (None, None),
        ("state", {"x": 1}),
        ("state", "now"),
        ("pickup", {}),
        ("place", {"piece_id": "0", "cells": [[1, 1], [2, 1]]}),
        ("place", {"piece_id": "0", "cells": [[1.9, 1, 1], [2, 1, 1]]}),
        ("place", {"piece_id": "0", "cells": [[True, 1, 1], [2, 1, 1]]}),
        ("place", {"piece_id": "0", "cells": [[float("inf"), 1, 1], [2, 1, 1]]}),
    ],
)
def test_a_malformed_call_has_no_code(name, arguments):
    reply = custom("Stacking", PUZZLE).call(name, arguments)
    assert (reply["status"], set(reply)) == ("error", {"status", "message"})


def test_shapes_are_told_only_by_a_tool_that_was_asked_for():
    env = custom("Stacking", PUZZLE)
    assert [tool["name"] for tool in env.tools] == ["place", "pickup", "state"]
    assert "get_piece_info" not in env.call("get_piece")["message"]
    assert set(env.call("get_piece_info", {"piece_id": "0"})) == {"status", "message"}

    env = custom("Stacking", PUZZLE, piece_info=True)
    assert env.tools[-1]["name"] == "get_piece_info"
    assert place(env, 0, "221 222")["transform"] == {"rotation": 2, "position": [2, 2, 1]}
    info = env.call("get_piece_info", {"piece_id": "0"})["info"]
    assert (info["voxels_local"], info["world_cells"]) == (DOMINO, cells("221 222"))


def test_the_original_lets_pieces_hang():
    env = custom("Stacking", PUZZLE)
    replies = place(env, 0, "111 112"), place(env, 1, "113 213 313"), pickup(env, 0)
    assert [reply["status"] for reply in (*replies, place(env, 0, "212 312"))] == ["success"] * 4


def test_stability_needs_the_centre_of_mass_over_support():
    env = custom("Stacking", PUZZLE, stable=True)
    place(env, 0, "111 121")
    assert place(env, 1, "112 212 312")["error"] == "Unstable"
    assert place(env, 2, "311 321 221")["status"] == "success"
    assert place(env, 1, "112 212 312")["status"] == "success"  # a bridge
    assert pickup(env, 2)["error"] == "Supporting"
    assert pickup(env, 1)["status"] == "success"


def test_balancing_on_an_edge_is_not_stable():
    env = custom("Stacking", PUZZLE, stable=True)
    place(env, 1, "111 211 311")
    assert place(env, 0, "112 122")["error"] == "Unstable"


def test_a_clear_path_is_open_to_the_top():
    env = custom("Stacking", PUZZLE, clear_path=True)
    place(env, 0, "111 112"), place(env, 1, "113 213 313")
    assert place(env, 2, "311 321 221")["error"] == "Blocked"
    assert pickup(env, 0)["error"] == "Blocked"
    assert place(env, 4, "121 221 321")["status"] == "success"


def call_by_the_manual(env, action):
    """What docs/chain/environment.md says that an action means, or None if it means nothing."""
    pieces, *box = env.observation_space["pieces"].shape
    places = env.action_space.n - pieces
    if action >= places:
        return "pickup", {"piece_id": str(action - places)}
    piece, rotation, *corner = np.unravel_index(
        action, (pieces, places // pieces // np.prod(box), *box)
    )
    turned = orientations(env.puzzle.pieces[piece])
    if rotation >= len(turned):
        return None
    return "place", {
        "piece_id": str(piece),
        "cells": (np.add(turned[rotation], corner) + 1).tolist(),
    }


@settings(max_examples=20)
@given(st.sampled_from(RULES), st.integers(0, 999))
def test_steps_and_calls_agree_and_nothing_overlaps(rules, seed):
    acting, calling = (
        custom("Stacking", PUZZLE, max_box=(3, 3, 4), max_steps=60, **rules) for _ in range(2)
    )
    rng, total = np.random.default_rng(seed), 0
    for _ in range(60):
        action = (
            any_allowed(acting, rng) if rng.random() < 0.4 else rng.integers(acting.action_space.n)
        )
        allowed, call = acting.action_masks()[action], call_by_the_manual(calling, action)
        assert not allowed or acting.call_for(action) == call
        observation, reward, *_ = acting.step(action)
        assert allowed == (call is not None and calling.call(*call)["status"] == "success")
        assert same(position(acting), position(calling))
        lying = observation["pieces"][observation["placed"] == 1].sum(0)
        assert np.array_equal(lying, observation["filled"]) and (lying <= observation["box"]).all()
        total += reward
        assert total == pytest.approx(lying.sum() / 18 + (lying.sum() == 18))  # so no loop pays


@given(st.integers(0, 999))
def test_first_gap_offers_the_placements_that_fill_the_lowest_empty_cell(seed):
    narrow, wide = custom("Stacking", PUZZLE, first_gap=True), custom("Stacking", PUZZLE)
    rng = np.random.default_rng(seed)
    for _ in range(6):
        empty = (np.argwhere(position(wide)[0]["filled"] == 0) + 1).tolist()
        gap = min(empty, key=lambda cell: (cell[2], cell), default=None)
        offered, possible = (
            [env.call_for(action) for action in np.flatnonzero(env.action_masks())]
            for env in (narrow, wide)
        )
        assert offered == [call for call in possible if gap in call[1].get("cells", [gap])]
        action = any_allowed(narrow, rng)
        wide.call(*narrow.call_for(action))
        narrow.step(action)


def steps_by_breadth_first_search(env):
    layer, seen, steps = [env], set(), 0
    while not any(each.metrics()["solved"] for each in layer):
        assert layer
        following, steps = [], steps + 1
        for each in layer:
            for action in np.flatnonzero(each.action_masks()):
                key = frozenset(each.boards.position(0).items()) ^ moved_by(each, action)
                if key not in seen:
                    seen.add(key)
                    following.append(copy.copy(each))
                    following[-1].boards = copy.deepcopy(each.boards)
                    following[-1].step(action)
        layer = following
    return steps


def moved_by(env, action):
    name, arguments = env.call_for(action)
    piece = int(arguments["piece_id"])
    if name == "pickup":
        return {(piece, env.boards.position(0)[piece])}
    return {(piece, tuple((x - 1, y - 1, z - 1) for x, y, z in arguments["cells"]))}


@settings(max_examples=16)
@given(st.sampled_from(RULES), st.integers(0, 999), st.integers(0, 3))
def test_remaining_steps_equal_those_of_a_plain_search(rules, seed, moves):
    env = custom("Stacking", {"box": [2, 2, 2], "pieces": [ELL, ELL, DOMINO]}, **rules)
    rng = np.random.default_rng(seed)
    for _ in range(moves):
        env.step(any_allowed(env, rng))
    before, fewest = position(env), steps_by_breadth_first_search(env)
    assert env.optimal_remaining_steps() == fewest
    assert env.is_dead_end() == (fewest > 3 - env.metrics()["placed_pieces"])
    assert same(position(env), before)


def test_no_way_and_no_budget_are_told_apart():
    env = custom("Stacking", {"box": [3, 3, 1], "pieces": [ELL] * 3})
    assert (env.is_dead_end(), env.optimal_remaining_steps(), env.reference_calls()) == (
        True,
        None,
        [],
    )
    hard = gym.make("CHAIN-Stacking-hard-v1").unwrapped
    hard.reset(options={"level": "4x4x4_hard_007"})
    with pytest.raises(SearchBudgetError):
        hard.is_dead_end(budget=2100)


def test_the_budget_truncates_and_a_full_box_terminates():
    env = custom("Stacking", {"box": [2, 1, 1], "pieces": [DOMINO]}, max_steps=2)
    assert env.step(env.action_space.n - 1)[1:4] == (0, False, False)
    assert copy.deepcopy(env).step(env.action_space.n - 1)[1:4] == (0, False, True)
    assert env.step(0)[1:4] == (2, True, False)


def test_a_vector_env_gives_each_envs_metrics():
    batch = gym.make_vec("CHAIN-Stacking-easy-v1", 2)
    singles = [gym.make("CHAIN-Stacking-easy-v1").unwrapped for _ in range(2)]
    with pytest.raises(gym.error.ResetNeeded):
        batch.metrics()
    masks = batch.reset(seed=5)[1]["action_mask"]
    actions = [masks[0].argmax(), masks[1].argmin()]
    batch.step(actions)
    for seed, env, action in zip((5, 6), singles, actions, strict=True):
        env.reset(seed=seed)
        env.step(action)
    assert batch.metrics() == [env.metrics() for env in singles]
    assert [(each["steps"], each["refused"]) for each in batch.metrics()] == [(1, 0), (1, 1)]
