"""Hill climbing: hand one cell to another piece, and keep the change unless the lock got worse.

Its random numbers are SplitMix64's, so that no library upgrade can change a lock.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.interlock.solver.search import (
    APART,
    begin,
    closure,
    finish,
    has,
    measure_gap_matrix,
    size_of,
    split,
)
from chain_env.interlock.solver.state import (
    EMPTY,
    FACES,
    MAX_PIECES,
    Block,
    LockSearch,
    is_whole,
    open_search,
)

RngState = NDArray[np.uint64]  # one word of state
HOLLOW = MAX_PIECES  # the bit of a cell's choices that lets it be empty
# What each fault costs. One of a kind outweighs any number of the kinds after it.
_WORST = 1 << 60
_BROKEN_PIECE = 1 << 50
_MISSING_SPLIT = 1 << 40
_SPARE_HOLE = 1 << 30
_WRONG_LEVEL = 1 << 16  # for each move; looseness costs 1


def seed_rng(seed: int) -> RngState:
    """Return the state of a new random generator."""
    return np.array([seed % 2**64], np.uint64)


@kernel
def below(rng: RngState, bound: int) -> int:
    """A whole number from 0 up to `bound`, which is excluded and far under 2**53."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    word = rng[0]
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(11))) % bound


class Goal(NamedTuple):
    """What a climb asks of its lock."""

    level: int
    keyed_stages: int  # at level 1, how many stages must offer no move but one piece's removal
    key_slides_through: bool  # whether that piece may also leave the opposite way
    holes: int  # at most
    least_cells: int  # of any piece
    least_changes: int  # so that the lock forgets how it started


@entry_point
def climb(
    memory: NDArray[Any],
    block: Block,
    choices: NDArray[np.int64],
    goal: Goal,
    tries: int,
    rng: RngState,
) -> bool:
    """Change owners until the goal is met, or the tries are used up.

    Each row of `choices` is a cell, and the set of the pieces that may own it.
    """
    search, owners = open_search(memory, 0), block.owners
    faults, changes = _WORST, 0
    for _ in range(tries):
        row, face = below(rng, len(choices)), below(rng, FACES + 1)
        cell = choices[row, 0]
        old = owners[cell]
        new = owners[cell + block.steps[face]] if face < FACES else EMPTY
        if new == old or not has(choices[row, 1], HOLLOW if new == EMPTY else new):
            continue
        if old != EMPTY and _count(block, old) <= goal.least_cells:
            continue
        owners[cell] = new
        now = _faults(search, block, goal, faults)
        if now > faults:
            owners[cell] = old
            continue
        faults, changes = now, changes + 1
        if faults == 0 and changes >= goal.least_changes:
            break
    return faults == 0


@kernel
def _count(block: Block, owner: int) -> int:
    count = 0
    for cell in block.cells:
        count += block.owners[cell] == owner
    return count


@kernel
def _faults(search: LockSearch, block: Block, goal: Goal, bound: int) -> int:
    """How far the lock is from the goal. Counting stops once the total is sure to pass `bound`."""
    faults = max(0, _count(block, EMPTY) - goal.holes) * _SPARE_HOLE
    if faults > bound:
        return faults
    broken = 0
    for piece in range(search.pieces):
        broken += not is_whole(block, piece, FACES)
    if broken:
        return broken * _BROKEN_PIECE
    if split(search, begin(search, block)) == APART:
        level = search.stages[0].moves
        faults += abs(goal.level - level) * _WRONG_LEVEL
        if level == 1:
            faults += _looseness(search, search.stages[0].part, goal.key_slides_through)
        if faults > bound:
            return faults
        if finish(search) == APART:
            for stage in range(1, goal.keyed_stages):
                faults += _looseness(search, search.stages[stage].part, goal.key_slides_through)
                faults += search.stages[stage].moves - 1
            return faults
    return (search.pieces - search.stage_count) * _MISSING_SPLIT


@kernel
def _looseness(search: LockSearch, part: int, key_slides_through: bool) -> int:
    """0 if nothing in the part, as assembled, can move but one key along one axis.

    It counts the ordered pairs in which one piece can move up an axis without the other. A lone
    key makes the fewest: one with each other piece. If it may go both ways, a pair that is loose
    in either order counts in both.
    """
    for piece in range(search.pieces):
        for axis in range(3):
            search.shifts[piece, axis] = 0
    pairs = 0
    for axis in range(3):
        measure_gap_matrix(search, part, axis)
        for piece in range(search.pieces):
            tied = closure(search.matrices[axis].pushes, 1 << piece)
            if key_slides_through:
                tied &= closure(search.matrices[axis].pushed_by, 1 << piece)
            pairs += size_of(part & ~tied) * has(part, piece)
    return abs(pairs - (size_of(part) - 1) * (1 + key_slides_through))
