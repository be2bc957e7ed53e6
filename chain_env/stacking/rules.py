"""When a piece may be placed or picked up: the original's rules, and two stricter ones."""

from assembly_suite.jit import kernel
from chain_env.stacking.board import NOBODY, NOWHERE, Board, covers

ALLOWED, COLLISION, FLOATING, BLOCKED, UNSTABLE, SUPPORTING = range(6)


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
