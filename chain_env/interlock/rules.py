"""The state of an interlock episode, and its slides: how far, with what, and when a part splits."""

from assembly_suite.jit import Arena, Array, Array2D, Float32, Int8, Int16, kernel, opener

ENDLESS = 2**40  # the gap between pieces that never meet


class LockState(Arena):
    """The state of one interlock episode.

    A way is 2 × axis, plus 1 if it is the negative one. Sets of pieces are bit masks.
    """

    # Fixed with the environment.
    side: int  # no piece is longer; nor is an action's slide
    assemble: bool
    collision_mask: bool  # whether the mask leaves out blocked pushes

    # The pieces, each with its corner at the origin.
    count: int
    sizes: Array[int]
    cells: Array2D[Int8]  # by piece: x, y and z of each cell in turn
    lines: Array2D[int]  # by piece, then axis and place across it: the set of cells along the axis
    upright: Array[bool]  # not turned from the way it lies in the lock
    goal: Array2D[Int16]  # (piece, axis): the corners as assembled

    # The position.
    corners: Array2D[int]
    part: Array[int]  # by piece: the set that it has not yet split from
    gaps: Array2D[int]  # (way, piece × capacity + other)
    reach: Array2D[int]  # scratch, (piece, other): the longest slide that does not push the other

    # The counters and the last step's result.
    max_steps: int
    steps: int
    refused: int
    parts: int
    progress: float
    solved: bool
    truncated: bool
    reward: float

    # What the agent is shown.
    pieces: Array2D[Int8]
    positions: Array2D[Int16]
    together: Array2D[Int8]
    steps_left: Array[Float32]
    action_mask: Array[Int8]


open_state = opener(LockState)


@kernel
def gap(state: LockState, way: int, piece: int, other: int) -> int:
    """How far `piece` can slide in this way before it meets `other`."""
    return state.gaps[way, piece * len(state.part) + other]


@kernel
def index_cells(state: LockState, piece: int) -> None:
    """Fill a piece's lines and its picture from its cells."""
    side, lines, picture = state.side, state.lines, state.pieces
    for place in range(lines.shape[1]):
        lines[piece, place] = 0
    for place in range(picture.shape[1]):
        picture[piece, place] = 0
    for cell in range(state.sizes[piece]):
        for axis in range(3):
            along, u, v = _seen_along(state, piece, cell, axis)
            lines[piece, (axis * side + u) * side + v] |= 1 << along
        x, y, z = _seen_along(state, piece, cell, 0)
        picture[piece, (x * side + y) * side + z] = 1


@kernel
def _seen_along(state: LockState, piece: int, cell: int, axis: int) -> tuple[int, int, int]:
    cells, first = state.cells, 3 * cell
    along = int(cells[piece, first + axis])
    return (
        along,
        int(cells[piece, first + (axis + 1) % 3]),
        int(cells[piece, first + (axis + 2) % 3]),
    )


@kernel
def measure_gaps(state: LockState, changed: int, rigid: bool) -> None:
    """Bring the gaps up to date after a set of pieces has changed, perhaps as one body."""
    capacity = len(state.part)
    for piece in range(state.count):
        for other in range(piece):
            involved = (changed >> piece & 1) + (changed >> other & 1)
            if involved == 0 or (rigid and involved == 2) or not state.part[piece] >> other & 1:
                continue
            there, back = piece * capacity + other, other * capacity + piece
            for axis in range(3):
                ahead, behind = _gaps_along(state, piece, other, axis)
                state.gaps[2 * axis, there] = state.gaps[2 * axis + 1, back] = ahead
                state.gaps[2 * axis + 1, there] = state.gaps[2 * axis, back] = behind


@kernel
def _gaps_along(state: LockState, piece: int, other: int, axis: int) -> tuple[int, int]:
    side, corners = state.side, state.corners
    shift_u = corners[piece, (axis + 1) % 3] - corners[other, (axis + 1) % 3]
    shift_v = corners[piece, (axis + 2) % 3] - corners[other, (axis + 2) % 3]
    meetings = 0  # bit b is set if a slide of `first + b` would have the two overlap
    first = corners[other, axis] - corners[piece, axis] - (side - 1)
    for cell in range(state.sizes[piece]):
        along, u, v = _seen_along(state, piece, cell, axis)
        u, v = u + shift_u, v + shift_v
        if 0 <= u < side and 0 <= v < side:
            meetings |= state.lines[other, (axis * side + u) * side + v] << side - 1 - along
    ahead = behind = ENDLESS
    for slide in range(first, first + 2 * side - 1):
        if meetings >> slide - first & 1:
            ahead = min(ahead, slide - 1) if slide > 0 else ahead
            behind = -slide - 1 if slide < 0 else behind
    return ahead, behind


@kernel
def room(state: LockState, group: int, way: int) -> int:
    """How far a group can slide. Only pieces of their own part are in its members' way."""
    least = ENDLESS
    for piece in range(state.count):
        obstacles = state.part[piece] & ~group if group >> piece & 1 else 0
        for other in range(state.count if obstacles else 0):
            if obstacles >> other & 1:
                least = min(least, gap(state, way, piece, other))
    return least


@kernel
def slide(state: LockState, group: int, way: int, distance: int) -> None:
    """Move a group that has the room. Wherever it could go on for ever, it splits off."""
    for piece in range(state.count):
        part = state.part[piece]
        may_split = not state.assemble and group >> piece & 1 and part & ~group
        if may_split and room(state, part & group, way) == ENDLESS:
            _split(state, part & group, part & ~group)
    for piece in range(state.count):
        if group >> piece & 1:
            state.corners[piece, way // 2] += -distance if way % 2 else distance
    measure_gaps(state, group, True)


@kernel
def _split(state: LockState, leaving: int, staying: int) -> None:
    state.parts += 1
    for piece in range(state.count):
        if (leaving | staying) >> piece & 1:
            state.part[piece] = leaving if leaving >> piece & 1 else staying


@kernel
def measure_reach(state: LockState, way: int) -> None:
    """A slide pushes all to which a chain of shorter gaps leads (Floyd's closure, for minimax)."""
    count, reach = state.count, state.reach
    for piece in range(count):
        for other in range(count):
            apart = not state.part[piece] >> other & 1
            reach[piece, other] = ENDLESS if apart else gap(state, way, piece, other)
        reach[piece, piece] = 0
    for middle in range(count):
        for piece in range(count):
            to_middle = reach[piece, middle]
            for other in range(count if to_middle < state.side else 0):
                reach[piece, other] = min(reach[piece, other], max(to_middle, reach[middle, other]))


@kernel
def longest_push(state: LockState, piece: int) -> int:
    """How far a push can go, in the way just measured, and take at most half of its part along.

    The larger side is held still. Moving it would only repeat the opposite moves of the smaller
    side, and would let nearly any piece stand in for the one that is loose.
    """
    part, reach = state.part[piece], state.reach
    size = 0
    for other in range(state.count):
        size += part >> other & 1
    longest = ENDLESS if part else 0
    for last in range(state.count if part else 0):
        taken = 0
        for other in range(state.count):
            taken += reach[piece, other] <= reach[piece, last]
        if 2 * taken > size:
            longest = min(longest, reach[piece, last])
    return longest


@kernel
def pushed(state: LockState, piece: int, way: int, distance: int) -> int:
    """The smallest group with this piece that can slide so far. A blocked push has none."""
    measure_reach(state, way)
    if distance > longest_push(state, piece):
        return 0
    group = 0
    for other in range(state.count):
        if state.reach[piece, other] < distance:
            group |= 1 << other
    return group


@kernel
def measure_progress(state: LockState) -> float:
    """From 0 to 1: the parts split off or, in assembly, the most pieces that fit together."""
    if not state.assemble:
        return (state.parts - 1) / (state.count - 1)
    most = 1
    for piece in range(state.count):
        fitting = 0
        for other in range(state.count):
            fitting += _fit_together(state, piece, other)
        most = max(most, fitting)
    return (most - 1) / (state.count - 1)


@kernel
def _fit_together(state: LockState, piece: int, other: int) -> bool:
    corners, goal = state.corners, state.goal
    for axis in range(3):
        if corners[piece, axis] - goal[piece, axis] != corners[other, axis] - goal[other, axis]:
            return False
    return state.upright[piece] and state.upright[other]
