"""The state of one stacking episode, with the tables of its puzzle."""

from assembly_suite.jit import Arena, Array, Array2D, Float32, Int8, Int16, Int32, kernel, opener

NOWHERE = NOBODY = -1


class Board(Arena):
    """Cells are numbered within a grid that pads the box. A row is one placement of one piece."""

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

    # The account.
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
    board.steps = board.refused = board.occupied = board.placed_pieces = 0
    board.solved = board.truncated = False
    board.reward = 0.0
    for piece in range(len(board.lies)):
        board.lies[piece] = NOWHERE
    for cell in range(len(board.owner)):
        board.owner[cell] = NOBODY
    for word in range(len(board.taken)):
        board.taken[word], board.touching[word] = 0, board.floor[word]
