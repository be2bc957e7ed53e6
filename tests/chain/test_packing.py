import itertools
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assembly_suite import InputError
from chain_env import SearchBudgetError, count_packings
from chain_env.polycubes import ROTATIONS, at_origin, orientations, signature
from chain_env.stacking.generator import cells_of, sample_partition
from chain_env.stacking.levels import SOMA
from tests.chain.helpers import cells, recorded
from tests.recordings import needs_recordings

QUICK_CLASSICS = [c for c in recorded("packing_classics") if c["tilings"] < 20_000]


def count_naively(free, pieces):
    """Fill the least free cell in every way. Congruent pieces are tried once."""
    if not free:
        return 1
    total = 0
    for index in {frozenset(orientations(piece)): k for k, piece in enumerate(pieces)}.values():
        for turned in orientations(pieces[index]):
            placed = set(map(tuple, (np.subtract(turned, turned[0]) + min(free)).tolist()))
            if placed <= free:
                total += count_naively(free - placed, pieces[:index] + pieces[index + 1 :])
    return total


@st.composite
def small_puzzles(draw):
    box = draw(st.sampled_from([(2, 2, 2), (3, 2, 2), (2, 4, 2), (1, 3, 4), (2, 3, 3), (4, 4, 1)]))
    mode, rng = draw(st.sampled_from(["easy", "mid", "hard"])), Random(draw(st.integers(0, 999)))
    attempts = (sample_partition(box, mode, None, rng) for _ in range(200))
    pieces = [at_origin(piece) for piece in next(filter(None, attempts))]
    if draw(st.booleans()):  # which may leave it unsolvable
        pieces[0] = at_origin([(-x, y, z) for x, y, z in pieces[0]])
    return box, pieces


@given(small_puzzles())
def test_counts_equal_those_of_a_plain_search(puzzle):
    box, pieces = puzzle
    assert count_packings(box, pieces) == count_naively(set(cells_of(box)), pieces)


@given(small_puzzles(), st.randoms(use_true_random=False))
def test_signatures_and_counts_survive_turning_and_renumbering(puzzle, rng):
    box, pieces = puzzle
    moved = [(piece @ ROTATIONS[rng.randrange(24)] - 3).tolist() for piece in map(np.array, pieces)]
    rng.shuffle(moved)
    assert signature(tuple(map(tuple, piece)) for piece in moved) == signature(pieces)
    assert count_packings(box[::-1], moved) == count_packings(box, pieces)


def test_mirror_images_have_different_signatures():
    assert signature([SOMA.pieces[4]]) != signature([SOMA.pieces[5]])


@pytest.mark.parametrize(
    ("box", "pieces", "count"),
    [
        (SOMA.box, SOMA.pieces, 240 * 48),
        ((1, 1, 1), [cells("000")], 1),
        ((2, 2, 2), [cells("000 001")] * 4, 9),
        ((6, 6, 1), [cells("000 001")] * 18, 6728),  # Kasteleyn's formula
        ((3, 1, 22), [cells("000 001 002")] * 22, 2745),  # Narayana's cows; over one word of cells
        ((2, 2, 1), [cells("000 001 002"), cells("000")], 0),
    ],
)
def test_known_counts(box, pieces, count):
    assert count_packings(box, pieces) == count


@needs_recordings
@pytest.mark.parametrize("classic", QUICK_CLASSICS, ids=lambda classic: classic["id"])
def test_classics(classic):
    """The four that take longer are checked by benchmarks/chain_speed.py."""
    assert count_packings(classic["box"], classic["pieces"]) == classic["tilings"]


def test_running_out_of_budget_is_not_a_count():
    with pytest.raises(SearchBudgetError, match="budget of 100 nodes"):
        count_packings(SOMA.box, SOMA.pieces, budget=100)


def test_arrays_and_whole_floats_are_cells_too():
    assert count_packings(np.array([2, 2, 1]), np.array([cells("000 100")] * 2, float)) == 2


@pytest.mark.parametrize(
    ("box", "pieces", "cause"),
    [
        ((2, 1, 1), [cells("000 200")], "disconnected"),
        ((2, 1, 1), [cells("000 110")], "disconnected"),
        ((2, 1, 1), [cells("000 000")], "overlaps itself"),
        ((3, 1, 1), [cells("000 100")], "volume of 2 cells.*holds 3"),
        ((2, 1, 1), [[[0, 0, 0], [0.5, 0, 0]]], "whole numbers"),
        ((2, 1, 1), [[[0, 0, 0], [float("nan"), 0, 0]]], "whole numbers"),
        ((2, 1, 1), [[[0, 0], [1, 0]]], "three whole numbers"),
        ((2, 1, 1), [[]], "list of cells"),
        ((2, 1, 1), [], "1 to 256"),
        ((2, 1), [cells("000 100")], "three sides"),
        ((2, 0, 1), [cells("000 100")], "at least 1"),
        ((9, 8, 8), [list(itertools.product(range(9), range(8), range(8)))], "limit of 512"),
    ],
)
def test_bad_puzzles_name_their_fault(box, pieces, cause):
    with pytest.raises(InputError, match=cause):
        count_packings(box, pieces)
