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
    slot_of,
    take_survey,
    travel,
)
from chain_env.interlock.solver.memory import NONE, Search, Slide, open_search

APART, STUCK, OUT_OF_BUDGET = range(3)
# Many loose pieces give far more slides than configurations, so these are limited too.
SLIDES_PER_CONFIGURATION = 256


@entry_point
def solve(memory: NDArray[Any], block: Block) -> int:
    search = open_search(memory, 0)
    return take_apart(search, begin(search, block))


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
def take_apart(search: Search, whole: int) -> int:
    """Split a part, and its parts in turn, as far as they go."""
    search.parts[0], waiting, outcome = whole, 1, APART
    while waiting:
        waiting -= 1
        part = search.parts[waiting]
        if size_of(part) == 1:
            continue
        result = split(search, part)
        if result == OUT_OF_BUDGET:
            return OUT_OF_BUDGET
        if result == STUCK:
            outcome = STUCK
        else:
            group = search.stages[search.stage_count - 1].removal.group
            search.parts[waiting], search.parts[waiting + 1] = group, part & ~group
            waiting += 2
    return outcome


@kernel
def split(search: Search, part: int) -> int:
    """Add the stage that splits a part in the fewest moves, if there is one."""
    start = current = search.found
    if start == search.budget:
        return OUT_OF_BUDGET
    for column in range(3 * search.pieces):
        search.offsets[start, column] = 0
    _keep_if_new(search, start, NONE)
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
            if not _try_every_group(search, part, axis, start, current):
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


@kernel
def _try_every_group(search: Search, part: int, axis: int, start: int, current: int) -> bool:
    """Slide each group that pushes nobody else up the axis; false if the budget runs out.

    A slide down the axis is one of these too, made by the other pieces.
    """
    survey, movers, stayers = search.surveys[axis], search.movers, search.stayers
    movers[0], stayers[0], depth = 0, 0, 0
    while depth >= 0:
        moving, staying = movers[depth], stayers[depth]
        undecided = part & ~(moving | staying)
        if undecided:
            piece = undecided & -undecided
            movers[depth] = moving | closure(survey.pushes, piece)
            depth += 1
            movers[depth], stayers[depth] = moving, staying | closure(survey.pushed_by, piece)
            continue
        depth -= 1
        if moving and staying:
            # The part's first piece never moves, so that a configuration has one form.
            group, sign = (staying, -1) if moving & part & -part else (moving, 1)
            for distance in range(1, travel(survey, moving) + 1):
                if not _try_slide(search, group, axis, sign * distance, start, current):
                    return False
    return True


@kernel
def _try_slide(
    search: Search, group: int, axis: int, distance: int, start: int, current: int
) -> bool:
    offsets, new = search.offsets, search.found
    for column in range(3 * search.pieces):
        offsets[new, column] = offsets[current, column]
    for piece in range(search.pieces):
        if has(group, piece):
            offsets[new, 3 * piece + axis] += distance
    if not _keep_if_new(search, start, current):
        return False
    if search.found > new:
        slide = search.configurations[new].slide
        slide.group, slide.axis, slide.distance = group, axis, distance
    search.slides_tried += 1
    return search.slides_tried <= SLIDES_PER_CONFIGURATION * search.budget


@kernel
def _keep_if_new(search: Search, start: int, parent: int) -> bool:
    """Keep the next row of offsets unless this stage has met it; false if there is no room."""
    offsets, new, columns, key = search.offsets, search.found, 3 * search.pieces, 0
    for column in range(columns):
        key = (key * 1_000_003 + offsets[new, column]) & 0xFFFFFFFF
    slot = slot_of(key, len(search.index))
    latest = other = search.index[slot] - 1
    while other >= start:
        alike = 0
        while alike < columns and offsets[other, alike] == offsets[new, alike]:
            alike += 1
        if alike == columns:
            return True
        other = search.configurations[other].earlier
    if new == search.budget:
        return False
    configuration = search.configurations[new]
    configuration.parent, configuration.slot, configuration.earlier = parent, slot, latest
    search.found = search.index[slot] = new + 1
    return True
