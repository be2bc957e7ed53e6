"""Breadth-first search of a part's configurations, up to its first removal."""

from typing import Any

from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.interlock.solver.block import Block
from chain_env.interlock.solver.contacts import (
    ENDLESS,
    closure,
    cut_into_rods,
    extent,
    has,
    size_of,
    take_survey,
)
from chain_env.interlock.solver.memory import NONE, Search, Slide, open_search
from chain_env.interlock.solver.slides import keep_if_new, try_every_group

APART, STUCK, OUT_OF_BUDGET = range(3)


@entry_point
def solve(memory: NDArray[Any], block: Block) -> int:
    search = open_search(memory, 0)
    outcome = split(search, begin(search, block))
    return finish(search) if outcome == APART else outcome


@kernel
def begin(search: Search, block: Block) -> int:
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
def finish(search: Search) -> int:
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
def _stack_parts(search: Search, waiting: int) -> int:
    stage = search.stages[search.stage_count - 1]
    for part in (stage.removal.group, stage.part & ~stage.removal.group):
        if size_of(part) > 1:
            search.parts[waiting] = part
            waiting += 1
    return waiting


@kernel
def split(search: Search, part: int) -> int:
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
            take_survey(search, part, axis)
        if _find_removal(search, part, search.stages[search.stage_count].removal):
            _end_stage(search, part, current)
            return APART
        for axis in range(3):
            if not try_every_group(search, part, axis, start, current):
                return OUT_OF_BUDGET
        current += 1
    return STUCK


@kernel
def _find_removal(search: Search, part: int, best: Slide) -> bool:
    """Choose the smallest group that can leave, and among such the one with least far to go."""
    first, least = part & -part, ENDLESS
    for axis in range(3):
        survey = search.surveys[axis]
        if closure(survey.ahead, first) & closure(survey.behind, first) == part:
            continue
        for piece in range(search.pieces):
            for sign in (1, -1):
                group = closure(survey.ahead if sign > 0 else survey.behind, 1 << piece)
                cost = size_of(group) << 16
                if has(part, piece) and group != part and cost < least:
                    distance = _way_out(search, group, part & ~group, axis, sign)
                    if cost + distance < least:
                        least = cost + distance
                        best.group, best.axis, best.distance = group, axis, sign * distance
    return least != ENDLESS


@kernel
def _way_out(search: Search, group: int, rest: int, axis: int, sign: int) -> int:
    start, end = extent(search, group, axis)
    rest_start, rest_end = extent(search, rest, axis)
    return max(1, rest_end - start if sign > 0 else end - rest_start)


@kernel
def _end_stage(search: Search, part: int, last: int) -> None:
    stage = search.stages[search.stage_count]
    search.stage_count += 1
    stage.part, stage.last, stage.moves = part, last, 0
    while last != NONE:
        stage.moves += 1
        last = search.configurations[last].parent
    for piece in range(search.pieces):
        for axis in range(3):
            search.origins[piece, axis] = search.shifts[piece, axis]
