"""The slides that lead from a configuration to new ones. They are numbered as they are found."""

from assembly_suite.jit import kernel
from chain_env.interlock.solver.contacts import closure, has, slot_of, travel
from chain_env.interlock.solver.memory import Search

# Many loose pieces give far more slides than configurations, so these are limited too.
SLIDES_PER_CONFIGURATION = 256


@kernel
def try_every_group(search: Search, part: int, axis: int, start: int, current: int) -> bool:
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
    if not keep_if_new(search, start, current):
        return False
    if search.found > new:
        slide = search.configurations[new].slide
        slide.group, slide.axis, slide.distance = group, axis, distance
    search.slides_tried += 1
    return search.slides_tried <= SLIDES_PER_CONFIGURATION * search.budget


@kernel
def keep_if_new(search: Search, start: int, parent: int) -> bool:
    """Keep the next row of offsets unless this stage has met it; false if there is no room."""
    offsets, new, columns, key = search.offsets, search.found, 3 * search.pieces, 0
    for column in range(columns):
        key = (key * 1_000_003 + int(offsets[new, column])) & 0xFFFFFFFF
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
