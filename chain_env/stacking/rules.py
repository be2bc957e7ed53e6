"""The state of a stacking episode, and when a piece may be placed or picked up.

The rules are the original's, and two stricter ones: `stable` and `clear_path`.
"""

from assembly_suite.jit import Arena, Array, Array2D, Float32, Int8, Int16, Int32, kernel, opener

NOWHERE = NOBODY = -1
ALLOWED, COLLISION, FLOATING, BLOCKED, UNSTABLE, SUPPORTING = range(6)


class Board(Arena):
    """The state of one stacking episode, with the tables of its puzzle.

    Cells are numbered within a grid that pads the box. A row is one placement of one piece.
    """

    # Fixed with the environment.
    stable: bool
    clear_path: bool
    first_gap: bool
    max_steps: int
    grid_depth: int
    grid_height: int
    slots_per_piece: int
    floor: Array[int]  # a set of cells
    around: Array2D[int]  # by cell: the set of its neighbours

    # Fixed with the puzzle.
    piece_count: int
    volume: int
    first_row: Array[int]  # by piece, and then the end
    row_cells: Array2D[int]
    row_slot: Array[Int32]

    # The position.
    lies: Array[int]  # by piece: its row, or NOWHERE
    owner: Array[Int16]  # by cell: a piece, or NOBODY
    taken: Array[int]  # the set of owned cells
    touching: Array[int]  # the set of cells on the floor or beside an owned one
    feet: Array2D[int]  # scratch for the test of stability

    # The counters and the last step's result.
    steps: int
    refused: int
    occupied: int
    placed_pieces: int
    solved: bool
    truncated: bool
    reward: float

    # What the agent is shown.
    box: Array[Int8]
    filled: Array[Int8]
    pieces: Array2D[Int8]
    loose: Array[Int8]
    placed: Array[Int8]
    steps_left: Array[Float32]
    action_mask: Array[Int8]


open_board = opener(Board)


@kernel
def covers(board: Board, row: int, cell: int) -> int:
    """1 if the placement in `row` fills this cell, and otherwise 0."""
    return board.row_cells[row, cell >> 6] >> (cell & 63) & 1


@kernel
def put(board: Board, piece: int, row: int) -> None:
    """Lay a loose piece on `row`, or lift a placed one to NOWHERE, whatever the rules say."""
    laying = row != NOWHERE
    changed = row if laying else board.lies[piece]
    board.lies[piece] = row
    board.placed_pieces += 1 if laying else -1
    for word in range(len(board.taken)):
        board.taken[word] ^= board.row_cells[changed, word]
        board.touching[word] = board.floor[word]
    for cell in range(len(board.owner)):
        if covers(board, changed, cell):
            board.owner[cell] = piece if laying else NOBODY
            board.occupied += 1 if laying else -1
        if board.owner[cell] != NOBODY:
            for word in range(len(board.taken)):
                board.touching[word] |= board.around[cell, word]
    board.solved = board.occupied == board.volume


@kernel
def empty(board: Board) -> None:
    """Take every piece out of the box, and set the counters to zero."""
    board.steps = board.refused = board.occupied = board.placed_pieces = 0
    board.solved = board.truncated = False
    board.reward = 0.0
    for piece in range(len(board.lies)):
        board.lies[piece] = NOWHERE
    for cell in range(len(board.owner)):
        board.owner[cell] = NOBODY
    for word in range(len(board.taken)):
        board.taken[word], board.touching[word] = 0, board.floor[word]


@kernel
def judge(board: Board, piece: int, row: int) -> int:
    """The verdict on laying a loose piece on `row`, or on lifting a placed one to NOWHERE."""
    if row == NOWHERE:
        return _judge_pickup(board, piece)
    hit, touch = contacts(board, row)
    if hit:
        return COLLISION
    if not touch:
        return FLOATING
    if board.clear_path and _is_covered(board, piece, row):
        return BLOCKED
    if board.stable and not _is_stable(board, piece, row, NOBODY):
        return UNSTABLE
    return ALLOWED


@kernel
def contacts(board: Board, row: int) -> tuple[bool, bool]:
    """Whether a placement hits a piece, and whether it touches the floor or a piece by a face."""
    hit = touch = 0
    for word in range(len(board.taken)):
        hit |= board.row_cells[row, word] & board.taken[word]
        touch |= board.row_cells[row, word] & board.touching[word]
    return hit != 0, touch != 0


@kernel
def _judge_pickup(board: Board, piece: int) -> int:
    if board.clear_path and _is_covered(board, piece, board.lies[piece]):
        return BLOCKED
    for other in range(board.piece_count if board.stable else 0):
        row = board.lies[other]
        if other != piece and row != NOWHERE and not _is_stable(board, other, row, piece):
            return SUPPORTING
    return ALLOWED


@kernel
def _is_covered(board: Board, piece: int, row: int) -> bool:
    """The box is open at the top only, so nothing may lie above any cell of the piece."""
    for bottom in range(0, len(board.owner), board.grid_height):
        met = 0
        for cell in range(bottom, bottom + board.grid_height):
            met |= covers(board, row, cell)
            if met and board.owner[cell] != NOBODY and board.owner[cell] != piece:
                return True
    return False


@kernel
def _is_stable(board: Board, piece: int, row: int, lifted: int) -> bool:
    """Whether the centre of mass lies strictly within the hull of the faces that are borne.

    It does unless some line through it has all their corners on one side.
    """
    feet, count = board.feet, _find_feet(board, piece, row, lifted)
    for first in range(count):
        surrounded = feet[first, 0] == 0 and feet[first, 1] == 0
        for second in range(count):
            surrounded |= feet[first, 0] * feet[second, 1] > feet[first, 1] * feet[second, 0]
        if not surrounded:
            return False
    return count > 0


@kernel
def _find_feet(board: Board, piece: int, row: int, lifted: int) -> int:
    """List the corners of the borne faces from the centre of mass, scaled to whole numbers."""
    volume = sum_x = sum_y = count = 0
    for cell in range(len(board.owner)):
        if covers(board, row, cell):
            x, y = divmod(cell // board.grid_height, board.grid_depth)
            volume, sum_x, sum_y = volume + 1, sum_x + 2 * x + 1, sum_y + 2 * y + 1
            for corner in range(4 if _is_borne(board, piece, cell, lifted) else 0):
                board.feet[count, 0], board.feet[count, 1] = x + corner % 2, y + corner // 2
                count += 1
    for foot in range(count):
        board.feet[foot, 0] = 2 * volume * board.feet[foot, 0] - sum_x
        board.feet[foot, 1] = 2 * volume * board.feet[foot, 1] - sum_y
    return count


@kernel
def _is_borne(board: Board, piece: int, cell: int, lifted: int) -> bool:
    if cell % board.grid_height == 0:
        return True
    below = board.owner[cell - 1]
    return below != NOBODY and below != piece and below != lifted
