"""Who is in whose way: Cutler's matrix of gaps, and the groups that it lets move."""

from assembly_suite.jit import Array, kernel
from chain_env.interlock.solver.block import EMPTY, Block
from chain_env.interlock.solver.memory import MAX_PIECES, NONE, Search, Sighting, Survey

ENDLESS = 1 << 30


@kernel
def has(group: int, piece: int) -> bool:
    return (group >> piece) & 1 == 1


@kernel
def size_of(group: int) -> int:
    size = 0
    while group:
        group &= group - 1
        size += 1
    return size


@kernel
def slot_of(key: int, slots: int) -> int:
    """A place in a hash table whose length is a power of two, for a key under 2**34."""
    return (key * 0x1E35A7BD >> 24) & (slots - 1)


@kernel
def cut_into_rods(search: Search, block: Block) -> None:
    owners, steps = block.owners, block.steps
    for axis in range(3):
        search.rod_counts[axis] = 0
    for cell in block.cells:
        piece = owners[cell]
        place = (cell // steps[0], cell % steps[0] // steps[2], cell % steps[2])
        for axis in range(3):
            step = steps[2 * axis]
            if piece != EMPTY and owners[cell - step] != piece:
                rod = search.rods[axis, search.rod_counts[axis]]
                search.rod_counts[axis] += 1
                rod.piece, rod.start, rod.length = piece, place[axis], 1
                rod.u, rod.v = place[(axis + 1) % 3], place[(axis + 2) % 3]
                while owners[cell + rod.length * step] == piece:
                    rod.length += 1


@kernel
def take_survey(search: Search, part: int, axis: int) -> None:
    """Measure the gaps between the rods of a part that `search.shifts` puts on a common line."""
    survey, shifts, rods = search.surveys[axis], search.shifts, search.rods
    lines, sightings = search.lines, search.sightings
    for piece in range(search.pieces):
        survey.ahead[piece] = survey.behind[piece] = 0
        survey.pushes[piece] = survey.pushed_by[piece] = 0
    for slot in range(len(lines)):
        lines[slot] = NONE
    u_axis, v_axis = (axis + 1) % 3, (axis + 2) % 3
    for index in range(search.rod_counts[axis]):
        rod, new = rods[axis, index], sightings[index]
        if not has(part, rod.piece):
            continue
        new.line = ((rod.u + shifts[rod.piece, u_axis]) << 16) + rod.v + shifts[rod.piece, v_axis]
        new.start = rod.start + shifts[rod.piece, axis]
        new.end, new.piece = new.start + rod.length, rod.piece
        slot = slot_of(new.line, len(lines))
        new.earlier, lines[slot] = lines[slot], index
        earlier = new.earlier
        while earlier != NONE:
            old = sightings[earlier]
            if old.line == new.line and old.piece != new.piece:
                if old.start < new.start:
                    _note_gap(survey, old, new)
                else:
                    _note_gap(survey, new, old)
            earlier = old.earlier


@kernel
def _note_gap(survey: Survey, rear: Sighting, front: Sighting) -> None:
    gap, pair = front.start - rear.end, rear.piece * MAX_PIECES + front.piece
    if not has(survey.ahead[rear.piece], front.piece) or gap < survey.gaps[pair]:
        survey.gaps[pair] = gap
        survey.ahead[rear.piece] |= 1 << front.piece
        survey.behind[front.piece] |= 1 << rear.piece
        if gap == 0:
            survey.pushes[rear.piece] |= 1 << front.piece
            survey.pushed_by[front.piece] |= 1 << rear.piece


@kernel
def closure(edges: Array[int], group: int) -> int:
    """The group, with every piece that edges lead to from it."""
    done = 0
    while group != done:
        piece = 0
        while (group & ~done) >> piece:
            if has(group & ~done, piece):
                done |= 1 << piece
                group |= edges[piece]
            piece += 1
    return group


@kernel
def travel(survey: Survey, group: int) -> int:
    """How far the group can slide along the axis."""
    least, mover = ENDLESS, 0
    while group >> mover:
        obstacles, other = survey.ahead[mover] & ~group if has(group, mover) else 0, 0
        while obstacles >> other:
            if has(obstacles, other):
                least = min(least, survey.gaps[mover * MAX_PIECES + other])
            other += 1
        mover += 1
    return least


@kernel
def extent(search: Search, group: int, axis: int) -> tuple[int, int]:
    """Where the group's bounding box starts and ends along an axis."""
    start, end = ENDLESS, -ENDLESS
    for index in range(search.rod_counts[axis]):
        rod = search.rods[axis, index]
        if has(group, rod.piece):
            first = rod.start + search.shifts[rod.piece, axis]
            start, end = min(start, first), max(end, first + rod.length)
    return start, end
