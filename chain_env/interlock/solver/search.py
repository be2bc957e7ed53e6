"""Breadth-first search of a part's configurations, up to its first removal."""

from typing import Any

from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.interlock.solver.moves import (
    ENDLESS,
    closure,
    cut_into_rods,
    extent,
    has,
    keep_if_new,
    measure_gap_matrix,
    size_of,
    try_every_group,
)
from chain_env.interlock.solver.state import NONE, Block, LockSearch, Slide, open_search

APART, STUCK, OUT_OF_BUDGET = range(3)


@entry_point
def solve(memory: NDArray[Any], block: Block) -> int:
    """Take a lock apart as far as it goes, and return how the search ended."""
    search = open_search(memory, 0)
    outcome = split(search, begin(search, block))
    return finish(search) if outcome == APART else outcome


@kernel
def begin(search: LockSearch, block: Block) -> int:
    """Forget any earlier lock, and return the set of all pieces."""
    for index in range(search.found):
        search.index[search.configurations[index].slot] = 0
    search.found = search.slides_tried = search.stage_count = 0
    for piece in range(search.pieces):
        for axis in range(3):
            search.origins[piece, axis] = 0
    cut_into_rods(search, block)
    return (1 << search.pieces) - 1


@kernel
def finish(search: LockSearch) -> int:
    """After the first split, split both its parts, and theirs in turn, as far as they go."""
    waiting, outcome = _stack_parts(search, 0), APART
    while waiting:
        waiting -= 1
        result = split(search, search.parts[waiting])
        if result == OUT_OF_BUDGET:
            return OUT_OF_BUDGET
        if result == STUCK:
            outcome = STUCK
        else:
            waiting = _stack_parts(search, waiting)
    return outcome


@kernel
def _stack_parts(search: LockSearch, waiting: int) -> int:
    stage = search.stages[search.stage_count - 1]
    for part in (stage.removal.group, stage.part & ~stage.removal.group):
        if size_of(part) > 1:
            search.parts[waiting] = part
            waiting += 1
    return waiting


@kernel
def split(search: LockSearch, part: int) -> int:
    """Add the stage that splits a part in the fewest moves, if there is one."""
    start = current = search.found
    if start == search.budget:
        return OUT_OF_BUDGET
    for column in range(3 * search.pieces):
        search.offsets[start, column] = 0
    keep_if_new(search, start, NONE)
    while current < search.found:
        for piece in range(search.pieces):
            for axis in range(3):
                offset = search.offsets[current, 3 * piece + axis]
                search.shifts[piece, axis] = search.origins[piece, axis] + offset
        for axis in range(3):
            measure_gap_matrix(search, part, axis)
        if _find_removal(search, part, search.stages[search.stage_count].removal):
            _end_stage(search, part, current)
            return APART
        for axis in range(3):
            if not try_every_group(search, part, axis, start, current):
                return OUT_OF_BUDGET
        current += 1
    return STUCK


@kernel
def _find_removal(search: LockSearch, part: int, best: Slide) -> bool:
    """Choose the smallest group that can leave, and among such the one with least far to go."""
    first, least = part & -part, ENDLESS
    for axis in range(3):
        matrix = search.matrices[axis]
        if closure(matrix.ahead, first) & closure(matrix.behind, first) == part:
            continue
        for piece in range(search.pieces):
            for sign in (1, -1):
                group = closure(matrix.ahead if sign > 0 else matrix.behind, 1 << piece)
                cost = size_of(group) << 16
                if has(part, piece) and group != part and cost < least:
                    distance = _way_out(search, group, part & ~group, axis, sign)
                    if cost + distance < least:
                        least = cost + distance
                        best.group, best.axis, best.distance = group, axis, sign * distance
    return least != ENDLESS


@kernel
def _way_out(search: LockSearch, group: int, rest: int, axis: int, sign: int) -> int:
    start, end = extent(search, group, axis)
    rest_start, rest_end = extent(search, rest, axis)
    return max(1, rest_end - start if sign > 0 else end - rest_start)


@kernel
def _end_stage(search: LockSearch, part: int, last: int) -> None:
    stage = search.stages[search.stage_count]
    search.stage_count += 1
    stage.part, stage.last, stage.moves = part, last, 0
    while last != NONE:
        stage.moves += 1
        last = search.configurations[last].parent
    for piece in range(search.pieces):
        for axis in range(3):
            search.origins[piece, axis] = search.shifts[piece, axis]
