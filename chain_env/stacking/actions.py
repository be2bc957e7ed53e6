"""Actions as numbers: each piece's slots in turn, and then a pickup for each piece.

A slot is a rotation and a corner. With `first_gap` it is a rotation alone, and the piece must fill
the lowest empty cell. All cells before that one are taken, so at most one placement does.
"""

from assembly_suite.jit import kernel
from chain_env.stacking.board import NOBODY, NOWHERE, Board, covers
from chain_env.stacking.rules import ALLOWED, contacts, judge


@kernel
def decode(board: Board, action: int) -> tuple[int, int]:
    """The piece and the row of an allowed action."""
    piece, slot = divmod(action, board.slots_per_piece)
    if piece >= len(board.lies):
        return action - len(board.lies) * board.slots_per_piece, NOWHERE
    row, gap = board.first_row[piece], _first_gap(board)
    while board.row_slot[row] != slot or (board.first_gap and not _fills(board, row, gap)):
        row += 1
    return piece, row


@kernel
def mask_actions(board: Board) -> None:
    """The slots of placed pieces are left as `forbid_placing` set them."""
    first_pickup, gap = len(board.lies) * board.slots_per_piece, _first_gap(board)
    for piece in range(board.piece_count):
        placed = board.lies[piece] != NOWHERE
        board.action_mask[first_pickup + piece] = placed and judge(board, piece, NOWHERE) == ALLOWED
        if not placed and board.first_gap:
            _mask_rotations(board, piece, gap)
        elif not placed:
            _mask_placements(board, piece)


@kernel
def forbid_placing(board: Board, piece: int) -> None:
    mask = board.action_mask
    for action in range(piece * board.slots_per_piece, (piece + 1) * board.slots_per_piece):
        mask[action] = 0


@kernel
def _mask_rotations(board: Board, piece: int, gap: int) -> None:
    forbid_placing(board, piece)
    for row in range(board.first_row[piece], board.first_row[piece + 1]):
        if _fills(board, row, gap):
            board.action_mask[piece * board.slots_per_piece + board.row_slot[row]] = 1


@kernel
def _mask_placements(board: Board, piece: int) -> None:
    mask, first_action = board.action_mask, piece * board.slots_per_piece
    rows = range(board.first_row[piece], board.first_row[piece + 1])
    if board.stable or board.clear_path:
        for row in rows:
            mask[first_action + board.row_slot[row]] = judge(board, piece, row) == ALLOWED
    else:  # the same, without a branch
        for row in rows:
            hit, touch = contacts(board, row)
            mask[first_action + board.row_slot[row]] = touch > hit


@kernel
def _fills(board: Board, row: int, gap: int) -> bool:
    """The gap lies on the floor or on a piece, so a placement that fills it has support."""
    return covers(board, row, gap) == 1 and not contacts(board, row)[0]


@kernel
def _first_gap(board: Board) -> int:
    """The empty cell with the least z, then x, then y."""
    for z in range(board.grid_height if board.first_gap else 0):
        for cell in range(z, len(board.owner), board.grid_height):
            if board.box[cell] and board.owner[cell] == NOBODY:
                return cell
    return 0
