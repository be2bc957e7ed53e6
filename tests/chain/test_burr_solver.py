import functools
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assembly_suite.errors import InputError
from chain_env.budget import SearchBudgetError
from chain_env.interlock.generator import generate_lock
from chain_env.interlock.levels import benchmark_locks
from chain_env.interlock.lock import Move
from chain_env.interlock.solver import analyse_burr
from chain_env.polycubes import ROTATIONS, is_connected, shifted
from tests.chain import burr_twin as twin
from tests.processes import run_python


def caged(*rows):
    """One layer of cells between a floor and a lid, which belong to piece A."""
    slab = ["A" * len(rows[0])] * len(rows)
    return twin.from_layers([slab, rows, slab])


def rattle(beads):
    """Beads that each have two places in a closed cell of their own."""
    letters = [chr(ord("B") + bead) for bead in range(beads)]
    wall = "A" * (2 * beads + 1)
    return caged(wall, "A".join(["", *letters, ""]), "A." * beads + "A", wall)


MAZE = caged(
    "AAAAA",
    "AB..A",
    "AAA.A",
    "AAA..",
    "AAAAA",
)


def test_a_slide_is_one_move_however_long():
    analysis = analyse_burr(MAZE)
    assert [move.distance for move in analysis.plan] == [2, 2, 2]
    assert analysis.level == 3 and analysis.disassemblable
    twin.check_plan(MAZE, analysis)


def test_a_slide_may_stop_short():
    pieces = caged("AAAAAA", "AB...A", "AA.AAA")
    analysis = analyse_burr(pieces)
    assert analysis.plan[0] == Move((0, 1), (1,), "+x", 1, removal=False)
    assert analysis.stages == (2,)


def test_pieces_that_do_not_touch_move_as_one():
    """B and C both step aside to let D out. One at a time, that would be level 3."""
    pieces = caged(
        "AAAAAAA",
        "ADB.C..",
        "AABACAA",
        "AA.A.AA",
        "AAAAAAA",
    )
    analysis = analyse_burr(pieces)
    assert analysis.level == 2
    assert analysis.plan[0] == Move((0, 1, 2, 3), (1, 2), "+y", 1, removal=False)


def test_a_lock_that_never_opens():
    analysis = analyse_burr(rattle(5))
    assert (analysis.level, analysis.plan, analysis.disassemblable) == (None, (), False)
    assert analysis.configurations == 2**5


def test_a_stuck_part_does_not_stop_the_rest():
    pieces = [*rattle(1), *(shifted(piece, (9, 0, 0)) for piece in MAZE)]
    analysis = analyse_burr(pieces)
    assert analysis.level == 1 and not analysis.disassemblable
    parts = twin.check_plan(pieces, analysis)
    assert {(0, 1), (2,), (3,)} <= set(parts)


def test_the_budget_counts_configurations():
    assert analyse_burr(rattle(5), budget=32).level is None
    with pytest.raises(SearchBudgetError, match="31 configurations"):
        analyse_burr(rattle(5), budget=31)


def test_a_heap_of_rattling_pieces_runs_out_of_budget_quickly():
    with pytest.raises(SearchBudgetError):
        analyse_burr(rattle(40), budget=20_000)


def test_a_search_outgrows_its_first_memory():
    room = [f"A{'.' * 70}A"] * 69
    pieces = caged("A" * 72, f"AB{'.' * 69}A", *room, "A" * 72)
    assert analyse_burr(pieces).configurations == 70 * 70


def test_the_largest_locks():
    rods = [[(x, y, 0) for x in range(256)] for y in range(62)]
    assert analyse_burr(rods).stages == (1,) * 61


def test_cells_may_hang_on_by_an_edge():
    assert analyse_burr([[(0, 0, 0), (1, 1, 0)], [(0, 1, 0), (1, 0, 0)]]).level == 1


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        ([[(0, 0, 0)]], "2 to 62 pieces, not 1"),
        ([[(x, 0, 0)] for x in range(63)], "2 to 62 pieces, not 63"),
        ([[(0, 0, 0)], []], "Piece 1"),
        ([[(0, 0, 0)], [(0.5, 0, 0)]], "whole numbers"),
        ([[(0, 0, 0), (1, 0, 0)], [(1, 0, 0)]], "0 and 1 overlap"),
        ([[(1, 0, 0)], [(0, 0, 0), (2, 0, 0)]], "Piece 1 is disconnected"),
        ([[(0, 0, 0)], [(10**6, 10**6, 10**6)]], "at most 256 cells"),
    ],
)
def test_bad_pieces_are_refused(pieces, message):
    with pytest.raises(InputError, match=message):
        analyse_burr(pieces)


@pytest.mark.parametrize("budget", [0, 1.5, True, 10**9])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(InputError, match="budget must be"):
        analyse_burr(MAZE, budget=budget)


@functools.cache
def small_lock(seed):
    return generate_lock("cube", seed, size=4, pieces=3 + seed % 2, level=2 + seed % 3).pieces


@st.composite
def damaged_locks(draw):
    """Random heaps are all of level 1, so start from a good lock and remove or hand over cells."""
    pieces = [list(piece) for piece in small_lock(draw(st.integers(0, 11)))]
    cells = st.sampled_from(list(product(range(4), repeat=3)))
    for cell, owner in draw(st.lists(st.tuples(cells, st.integers(0, 4)), max_size=25)):
        changed = [
            [c for c in p if c != cell] + [cell] * (i == owner) for i, p in enumerate(pieces)
        ]
        if all(piece and is_connected(piece) for piece in changed):
            pieces = changed
    return pieces


@given(damaged_locks())
def test_every_stage_is_as_short_as_the_twin_finds(pieces):
    analysis = analyse_burr(pieces)
    for part, placed in twin.check_plan(pieces, analysis).items():
        moves = sum(move.among == part for move in analysis.plan)
        assert twin.search(placed)[0] == (moves or None)
    if analysis.level is None:
        assert analysis.configurations == twin.search(pieces)[1]


@given(st.sampled_from(list(benchmark_locks().values())), st.data())
def test_the_level_ignores_pose_and_numbering(lock, data):
    rotation = ROTATIONS[data.draw(st.integers(0, 23))]
    offset = data.draw(st.tuples(*[st.integers(-1000, 1000)] * 3))
    pieces = [np.array(p) @ rotation + offset for p in data.draw(st.permutations(lock.pieces))]
    analysis = analyse_burr(pieces)
    assert analysis.level == analyse_burr(lock.pieces).level and analysis.disassemblable
    twin.check_plan([list(map(tuple, piece.tolist())) for piece in pieces], analysis)


def test_the_kernels_give_the_same_plan_as_plain_python():
    pieces = benchmark_locks()["cube_hard_002"].pieces
    program = f"from chain_env.interlock.solver import *; print(analyse_burr({pieces}))"
    printed = run_python("-c", program, NUMBA_DISABLE_JIT=1).stdout
    assert printed.strip() == repr(analyse_burr(pieces))
