"""Breadth-first search of a part's configurations, up to its first removal.

The slides that lead from one configuration to the next come from Cutler's matrix of gaps.
"""

from typing import Any

from numpy.typing import NDArray

from assembly_suite.jit import Array, entry_point, kernel
from chain_env.interlock.solver.state import (
    EMPTY,
    MAX_PIECES,
    NONE,
    Block,
    GapMatrix,
    LockSearch,
    PlacedRod,
    Slide,
    open_search,
)

APART, STUCK, OUT_OF_BUDGET = range(3)
ENDLESS = 1 << 30
# Many loose pieces give far more slides than configurations, so these are limited too.
SLIDES_PER_CONFIGURATION = 256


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


@kernel
def has(group: int, piece: int) -> bool:
    """Whether a piece is in a set."""
    return (group >> piece) & 1 == 1


@kernel
def size_of(group: int) -> int:
    """The number of pieces in a set."""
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
def cut_into_rods(search: LockSearch, block: Block) -> None:
    """List the lock's rods along each axis."""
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
def measure_gap_matrix(search: LockSearch, part: int, axis: int) -> None:
    """Measure the gaps between the rods of a part that `search.shifts` puts on a common line."""
    matrix, shifts, rods = search.matrices[axis], search.shifts, search.rods
    lines, placed_rods = search.lines, search.placed_rods
    for piece in range(search.pieces):
        matrix.ahead[piece] = matrix.behind[piece] = 0
        matrix.pushes[piece] = matrix.pushed_by[piece] = 0
    for slot in range(len(lines)):
        lines[slot] = NONE
    u_axis, v_axis = (axis + 1) % 3, (axis + 2) % 3
    for index in range(search.rod_counts[axis]):
        rod, new = rods[axis, index], placed_rods[index]
        if not has(part, rod.piece):
            continue
        new.line = ((rod.u + shifts[rod.piece, u_axis]) << 16) + rod.v + shifts[rod.piece, v_axis]
        new.start = rod.start + shifts[rod.piece, axis]
        new.end, new.piece = new.start + rod.length, rod.piece
        slot = slot_of(new.line, len(lines))
        new.earlier, lines[slot] = lines[slot], index
        earlier = new.earlier
        while earlier != NONE:
            old = placed_rods[earlier]
            if old.line == new.line and old.piece != new.piece:
                if old.start < new.start:
                    _note_gap(matrix, old, new)
                else:
                    _note_gap(matrix, new, old)
            earlier = old.earlier


@kernel
def _note_gap(matrix: GapMatrix, rear: PlacedRod, front: PlacedRod) -> None:
    gap, pair = front.start - rear.end, rear.piece * MAX_PIECES + front.piece
    if not has(matrix.ahead[rear.piece], front.piece) or gap < matrix.gaps[pair]:
        matrix.gaps[pair] = gap
        matrix.ahead[rear.piece] |= 1 << front.piece
        matrix.behind[front.piece] |= 1 << rear.piece
        if gap == 0:
            matrix.pushes[rear.piece] |= 1 << front.piece
            matrix.pushed_by[front.piece] |= 1 << rear.piece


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
def travel(matrix: GapMatrix, group: int) -> int:
    """How far the group can slide along the axis."""
    least, mover = ENDLESS, 0
    while group >> mover:
        obstacles, other = matrix.ahead[mover] & ~group if has(group, mover) else 0, 0
        while obstacles >> other:
            if has(obstacles, other):
                least = min(least, matrix.gaps[mover * MAX_PIECES + other])
            other += 1
        mover += 1
    return least


@kernel
def extent(search: LockSearch, group: int, axis: int) -> tuple[int, int]:
    """Where the group's bounding box starts and ends along an axis."""
    start, end = ENDLESS, -ENDLESS
    for index in range(search.rod_counts[axis]):
        rod = search.rods[axis, index]
        if has(group, rod.piece):
            first = rod.start + search.shifts[rod.piece, axis]
            start, end = min(start, first), max(end, first + rod.length)
    return start, end


@kernel
def try_every_group(search: LockSearch, part: int, axis: int, start: int, current: int) -> bool:
    """Slide each group that pushes nobody else up the axis; false if the budget runs out.

    A slide down the axis is one of these too, made by the other pieces.
    """
    matrix, movers, stayers = search.matrices[axis], search.movers, search.stayers
    movers[0], stayers[0], depth = 0, 0, 0
    while depth >= 0:
        moving, staying = movers[depth], stayers[depth]
        undecided = part & ~(moving | staying)
        if undecided:
            piece = undecided & -undecided
            movers[depth] = moving | closure(matrix.pushes, piece)
            depth += 1
            movers[depth], stayers[depth] = moving, staying | closure(matrix.pushed_by, piece)
            continue
        depth -= 1
        if moving and staying:
            # The part's first piece never moves, so that a configuration has one form.
            group, sign = (staying, -1) if moving & part & -part else (moving, 1)
            for distance in range(1, travel(matrix, moving) + 1):
                if not _try_slide(search, group, axis, sign * distance, start, current):
                    return False
    return True


@kernel
def _try_slide(
    search: LockSearch, group: int, axis: int, distance: int, start: int, current: int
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
def keep_if_new(search: LockSearch, start: int, parent: int) -> bool:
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
