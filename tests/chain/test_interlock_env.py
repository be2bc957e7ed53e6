import copy
import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chain_env
from assembly_suite import InputError
from chain_env.interlock.levels import benchmark_locks
from chain_env.interlock.lock import swing_is_clear
from chain_env.interlock.planning import spread
from chain_env.polycubes import DIRECTIONS, shifted
from tests.chain.helpers import any_allowed, cells, custom, position, recorded, same
from tests.recordings import needs_recordings

# A cube inside a bracket that is open towards -x, and a second cube beside it.
BRACKET = {"pieces": [cells("000 100 200 300 310 320 220 120 020"), cells("010"), cells("110")]}
LEVELS = st.sampled_from(list(benchmark_locks()))


def start(level, **keywords):
    env = gym.make(chain_env.levels()[level], **keywords).unwrapped
    env.reset(options={"level": level})
    return env


def move(env, pieces, axis, distance):
    return env.call("move_pieces", {"piece_ids": pieces, "axis": axis, "distance": distance})


def collides(pieces, group, among, direction, distance):
    """Cell by cell."""
    obstacles = {cell for piece in among if piece not in group for cell in pieces[piece]}
    steps = (np.multiply(DIRECTIONS[direction], step).tolist() for step in range(1, distance + 1))
    return any(obstacles.intersection(shifted(pieces[k], step)) for step in steps for k in group)


def test_slides_are_swept_and_groups_move_as_one():
    env = custom("Interlock", BRACKET)
    before = position(env)
    assert move(env, [1], "x", 1)["error"] == "Blocked"
    assert move(env, [2], "x", 9)["error"] == "Blocked"  # though it would end in the open
    assert same(position(env), before)
    data = move(env, [1, 2], "x", 1)["data"]
    assert [piece["pos"]["x"] for piece in data["pieces"]] == [1, 2, 3]
    assert (data["parts"], data["step_count"], data["puzzle_index"]) == ([[0, 1, 2]], 3, -1)


def test_parts_that_have_split_stop_blocking_and_all_must_part():
    env = custom("Interlock", BRACKET)
    data = move(env, [1, 2], "x", -1)["data"]
    assert (data["parts"], data["is_solved"]) == ([[0], [1, 2]], False)
    assert [piece["is_finished"] for piece in data["pieces"]] == [True, False, False]
    assert move(env, [2], "x", 30)["data"]["is_solved"]  # straight through the bracket


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("move_piece", {"piece_id": 3, "axis": "x", "distance": 1}, "PieceNotFound"),
        ("move_piece", {"piece_id": -1, "axis": "x", "distance": 1}, "PieceNotFound"),
        ("move_piece", {"piece_id": 1, "axis": "w", "distance": 1}, None),
        ("move_piece", {"piece_id": 1, "axis": "z", "distance": 0}, None),
        ("move_piece", {"piece_id": 1, "axis": "z", "distance": 0.5}, None),
        ("move_piece", {"piece_id": 1, "axis": "z", "distance": 10**30}, None),
        ("move_pieces", {"piece_ids": [], "axis": "z", "distance": 1}, None),
        ("rotate_piece", {"piece_id": 1, "axis": "z", "angle": 90}, None),  # off by default
    ],
)
def test_bad_calls_change_nothing(name, arguments, error):
    env = custom("Interlock", BRACKET)
    before, reply = position(env), env.call(name, arguments)
    assert (reply["status"], reply.get("error")) == ("error", error)
    assert same(position(env), before)


@given(LEVELS, st.randoms(use_true_random=False))
def test_any_slide_is_judged_as_cell_by_cell(level, rng):
    env = start(level, max_steps=99)
    for call in env.reference_calls()[: rng.randrange(12)]:
        env.call(*call)
    count = len(env.puzzle.pieces)
    for _ in range(15):
        group = rng.sample(range(count), rng.randint(1, count - 1))
        direction, distance = rng.choice(list(DIRECTIONS)), rng.randint(1, 2)
        pieces, parts = [env.simulator.cells_of(k) for k in range(count)], env.simulator.parts()
        sides = [([k for k in part if k in group], part) for part in parts]
        blocked = any(collides(pieces, *side, direction, distance) for side in sides)
        freed = [
            0 < len(g) < len(part) and not collides(pieces, g, part, direction, 60)
            for g, part in sides
        ]
        reply = move(env, group, direction[1], int(f"{direction[0]}{distance}"))
        assert (reply["status"] == "error") == blocked
        assert len(env.simulator.parts()) == len(parts) + (0 if blocked else sum(freed))


@settings(max_examples=25)
@given(LEVELS, st.integers(0, 999), st.booleans(), st.booleans(), st.booleans())
def test_steps_and_calls_agree_and_nothing_overlaps(level, seed, assemble, rotation, aided):
    keywords = {"assemble": assemble, "rotation": rotation, "collision_mask": aided}
    acting, calling = (start(level, **keywords) for _ in range(2))
    rng, total = np.random.default_rng(seed), acting.metrics()["progress"]
    for _ in range(12):
        action = any_allowed(acting, rng)
        reply = calling.call(*acting.call_for(action))
        _, reward, solved, _, info = acting.step(action)
        assert reply["status"] == "success" or (reply["error"], aided) == ("Blocked", False)
        assert info["refused"] == calling.metrics()["refused"]
        total += reward
        assert same(position(acting), position(calling))
        assert total == pytest.approx(info["progress"] + solved)  # so no loop pays
        for part in acting.simulator.parts():
            filled = [cell for piece in part for cell in acting.simulator.cells_of(piece)]
            assert len(set(filled)) == len(filled)
        if solved:
            break


@settings(max_examples=10)
@given(LEVELS)
def test_the_collision_mask_allows_exactly_the_pushes_of_at_most_half_the_pieces(level):
    env = start(level, collision_mask=True)
    pieces, everyone = env.puzzle.pieces, range(len(env.puzzle.pieces))
    mask = env.action_masks().reshape(8, 6, 8)
    for piece, (way, direction), distance in itertools.product(
        everyone, enumerate(DIRECTIONS), (1, 2, 3)
    ):
        group = [piece]
        for member in group:
            hit = [k for k in everyone if collides(pieces, [member], [k], direction, distance)]
            group += [k for k in hit if k not in group]
        assert mask[piece, way, distance - 1] == (2 * len(group) <= len(pieces))
    assert not mask[len(pieces) :].any()


@pytest.mark.parametrize("rotation", [False, True])
def test_the_default_mask_tells_only_which_pieces_are_held(rotation):
    env = custom("Interlock", BRACKET, rotation=rotation)
    assert env.action_masks().all()
    before = position(env)
    *_, info = env.step(np.ravel_multi_index((2, 0, 1), (3, 6, 4)))  # two cells towards the wall
    assert (info["steps"], info["refused"]) == (1, 1) and same(position(env), before)
    move(env, [1, 2], "x", -1)
    pushes, turns = np.split(env.action_masks(), [3 * 6 * 4])
    assert pushes.tolist() == [False] * 24 + [True] * 48
    assert turns.tolist() == ([False] * 6 + [True] * 12) * rotation


def test_masked_random_play_opens_at_most_a_quarter_of_the_medium_levels():
    rng, opened = np.random.default_rng(0), []
    for level in list(chain_env.levels("CHAIN-Interlock-medium-v1")) * 10:
        env = start(level)
        while not env.has_ended:
            env.step(any_allowed(env, rng))
        opened.append(env.metrics()["solved"])
    assert 0 < np.mean(opened) <= 1 / 4


def push_for(env, group, way, distance):
    """A push that moves some of `group` and nothing else, and the pieces that it moves."""
    for piece in group:
        action = np.ravel_multi_index((piece, way, distance - 1), (8, 6, 8))
        if env.action_masks()[action]:
            arguments = env.call_for(action)[1]
            moved = set(arguments.get("piece_ids", [piece]))
            if moved <= group:
                return action, moved
    return None, group


@pytest.mark.parametrize("level", benchmark_locks())
def test_pushes_open_every_level_within_its_budget(level):
    env = start(level, collision_mask=True)
    for slide in chain_env.analyse_burr(env.puzzle.pieces).plan:
        group, way = set(slide.pieces), list(DIRECTIONS).index(slide.direction)
        if 2 * len(group) > len(slide.among):
            group, way = set(slide.among) - group, way ^ 1
        while group:
            action, moved = push_for(env, group, way, min(slide.distance, 8))
            group -= moved
            if action is not None:  # or these pieces have come free already
                env.step(action)
    assert env.metrics()["solved"]


@pytest.mark.parametrize("level", benchmark_locks())
def test_a_level_goes_back_together_and_its_film_is_valid_for_solid_pieces(level):
    building = start(level, assemble=True)
    for call in building.reference_calls():
        assert not building.has_ended and building.call(*call)["status"] == "success"
    assert building.metrics()["solved"]

    env, rng = start(level, collision_mask=True), np.random.default_rng(0)
    while not env.has_ended:
        env.call(*env.call_for(any_allowed(env, rng)))
    pieces = list(env.puzzle.pieces)
    for slide in spread(pieces, env.simulator.slides):
        assert not collides(
            pieces, slide.pieces, range(len(pieces)), slide.direction, slide.distance
        )
        for k in slide.pieces:
            pieces[k] = shifted(pieces[k], np.multiply(DIRECTIONS[slide.direction], slide.distance))


@needs_recordings
def test_recorded_plans_replay_through_the_tools():
    for burr in recorded("burr_puzzles")[::5]:
        grid = np.array([[list(row) for row in layer] for layer in burr["grid"]]).T
        pieces = [np.argwhere(grid == chr(ord("A") + k)) for k in range(burr["n_pieces"])]
        env = custom("Interlock", {"pieces": pieces})
        for step in burr.get("plan") or ():
            distance = int(step["dir"][0] + str(100 if step["steps"] == "out" else step["steps"]))
            assert move(env, step["move"], step["dir"][1], distance)["status"] == "success"
        solved = env.call("get_state")["data"]["is_solved"]
        assert solved == (burr["disassemblable"] and not burr.get("stay_together")), burr["id"]


@pytest.mark.parametrize(
    ("obstacle", "sign", "clear"),
    [
        ((1, 1, 0), 1, False),  # on the way, though neither the start nor the end
        ((2, 0, 0), 1, False),  # a corner of the swinging cube reaches further than its face
        ((3, 0, 0), 1, True),
        ((1, 1, 1), 1, True),
        ((1, -1, 0), -1, False),
        ((-1, -1, 0), 1, True),
        ((-1, 0, 0), 1, False),  # the pivot's own corners stick out as it turns
    ],
)
def test_the_whole_swing_is_tested(obstacle, sign, clear):
    assert swing_is_clear(((0, 0, 0), (1, 0, 0)), 2, sign, {obstacle}) == clear


def test_a_quarter_turn_follows_the_right_hand_and_can_be_undone():
    env = custom("Interlock", {"pieces": [cells("000 100 200"), cells("101")]}, rotation=True)
    before = copy.deepcopy(position(env))
    assert env.call("rotate_piece", {"piece_id": 0, "axis": "y", "angle": 90})["error"] == "Blocked"
    piece = env.call("rotate_piece", {"piece_id": 0, "axis": "z", "angle": 90})["data"]["pieces"][0]
    assert (piece["rot"], piece["pos"]) == (
        "YPositive_XNegative_ZPositive",
        {"x": 2, "y": 0, "z": 1},
    )
    env.call("rotate_piece", {"piece_id": 0, "axis": "z", "angle": 270})
    assert same(position(env), before)


@pytest.mark.parametrize(
    ("pieces", "keywords", "cause"),
    [
        ([cells("000 200"), cells("100")], {}, "disconnected"),
        ([cells("000 100"), cells("100")], {}, r"Pieces 0 and 1 overlap at \[1, 0, 0\]"),
        ([cells("000")], {}, "2 to"),
        ([[[x, 0, 0]] for x in range(33)], {}, "limit for play, of 32 pieces"),
        (BRACKET["pieces"], {"max_side": 3}, "max_side=4"),
        (
            [[c for c in itertools.product(range(3), repeat=3) if c != (1, 1, 1)], cells("111")],
            {"assemble": True},
            "cannot be assembled",
        ),
    ],
)
def test_bad_locks_name_their_fault(pieces, keywords, cause):
    with pytest.raises(InputError, match=cause):
        custom("Interlock", {"pieces": pieces}, **keywords)
