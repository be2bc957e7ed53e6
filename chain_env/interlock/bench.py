"""The state of one interlock episode, and how far each piece can go before it meets another."""

from assembly_suite.jit import Arena, Array, Array2D, Float32, Int8, Int16, kernel, opener

ENDLESS = 2**40  # the gap between pieces that never meet


class Bench(Arena):
    """A way is 2 × axis, plus 1 if it is the negative one. Sets of pieces are bit masks."""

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

    # The account.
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


open_bench = opener(Bench)


@kernel
def gap(bench: Bench, way: int, piece: int, other: int) -> int:
    return bench.gaps[way, piece * len(bench.part) + other]


@kernel
def index_cells(bench: Bench, piece: int) -> None:
    """Fill a piece's lines and its picture from its cells."""
    side, lines, picture = bench.side, bench.lines, bench.pieces
    for place in range(lines.shape[1]):
        lines[piece, place] = 0
    for place in range(picture.shape[1]):
        picture[piece, place] = 0
    for cell in range(bench.sizes[piece]):
        for axis in range(3):
            along, u, v = _seen_along(bench, piece, cell, axis)
            lines[piece, (axis * side + u) * side + v] |= 1 << along
        x, y, z = _seen_along(bench, piece, cell, 0)
        picture[piece, (x * side + y) * side + z] = 1


@kernel
def _seen_along(bench: Bench, piece: int, cell: int, axis: int) -> tuple[int, int, int]:
    cells, first = bench.cells, 3 * cell
    along = int(cells[piece, first + axis])
    return (
        along,
        int(cells[piece, first + (axis + 1) % 3]),
        int(cells[piece, first + (axis + 2) % 3]),
    )


@kernel
def measure_gaps(bench: Bench, changed: int, rigid: bool) -> None:
    """Bring the gaps up to date after a set of pieces has changed, perhaps as one body."""
    capacity = len(bench.part)
    for piece in range(bench.count):
        for other in range(piece):
            involved = (changed >> piece & 1) + (changed >> other & 1)
            if involved == 0 or (rigid and involved == 2) or not bench.part[piece] >> other & 1:
                continue
            there, back = piece * capacity + other, other * capacity + piece
            for axis in range(3):
                ahead, behind = _gaps_along(bench, piece, other, axis)
                bench.gaps[2 * axis, there] = bench.gaps[2 * axis + 1, back] = ahead
                bench.gaps[2 * axis + 1, there] = bench.gaps[2 * axis, back] = behind


@kernel
def _gaps_along(bench: Bench, piece: int, other: int, axis: int) -> tuple[int, int]:
    side, corners = bench.side, bench.corners
    shift_u = corners[piece, (axis + 1) % 3] - corners[other, (axis + 1) % 3]
    shift_v = corners[piece, (axis + 2) % 3] - corners[other, (axis + 2) % 3]
    meetings = 0  # bit b is set if a slide of `first + b` would have the two overlap
    first = corners[other, axis] - corners[piece, axis] - (side - 1)
    for cell in range(bench.sizes[piece]):
        along, u, v = _seen_along(bench, piece, cell, axis)
        u, v = u + shift_u, v + shift_v
        if 0 <= u < side and 0 <= v < side:
            meetings |= bench.lines[other, (axis * side + u) * side + v] << side - 1 - along
    ahead = behind = ENDLESS
    for slide in range(first, first + 2 * side - 1):
        if meetings >> slide - first & 1:
            ahead = min(ahead, slide - 1) if slide > 0 else ahead
            behind = -slide - 1 if slide < 0 else behind
    return ahead, behind
