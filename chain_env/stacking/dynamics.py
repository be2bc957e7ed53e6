"""One step of stacking: decode the action, move, count, and write the observation and the mask.

A slot is a rotation and a corner. With `first_gap` it is a rotation alone, and the piece must fill
the lowest empty cell. All cells before that one are taken, so at most one placement does.
"""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.reward import score
from chain_env.stacking.rules import (
    ALLOWED,
    NOBODY,
    NOWHERE,
    Board,
    contacts,
    covers,
    empty,
    judge,
    open_board,
    put,
)

Memory = NDArray[np.uint8]
SKIP = -1  # as an action: leave that board alone


@entry_point
def start(memory: Memory, index: int) -> None:
    """Begin an episode on a board whose puzzle has been loaded."""
    board = open_board(memory, index)
    empty(board)
    board.steps_left[0] = 1.0
    mask = board.action_mask
    for action in range(len(mask)):
        mask[action] = 0
    for piece in range(len(board.lies)):
        _show_piece(board, piece)
    _show_position(board)


@entry_point
def play(memory: Memory, actions: NDArray[np.int64]) -> None:
    """Step every board with its action."""
    for index in range(len(actions)):
        if actions[index] != SKIP:
            _play(open_board(memory, index), actions[index])


@entry_point
def move(memory: Memory, index: int, piece: int, row: int) -> None:
    """Make a move that has been judged."""
    _move(open_board(memory, index), piece, row)


@entry_point
def decode_action(memory: Memory, index: int, action: int) -> tuple[int, int]:
    """The piece and the row of an allowed action."""
    return decode(open_board(memory, index), action)


@entry_point
def count_step(memory: Memory, index: int, refused: bool) -> None:
    """Count a step in which nothing moves."""
    _count_step(open_board(memory, index), refused, 0.0)


@entry_point
def verdict(memory: Memory, index: int, piece: int, row: int) -> int:
    """Judge a move without making it, as `rules.judge` does."""
    return judge(open_board(memory, index), piece, row)


@entry_point
def put_unchecked(memory: Memory, index: int, piece: int, row: int) -> None:
    """Change the position alone, for a search that will change it back."""
    put(open_board(memory, index), piece, row)


@kernel
def _play(board: Board, action: int) -> None:
    if board.action_mask[action] and board.steps < board.max_steps:
        piece, row = decode(board, action)
        _move(board, piece, row)
    else:
        _count_step(board, True, 0.0)


@kernel
def _move(board: Board, piece: int, row: int) -> None:
    before = _score(board)
    put(board, piece, row)
    _show_piece(board, piece)
    _show_position(board)
    _count_step(board, False, _score(board) - before)


@kernel
def _score(board: Board) -> float:
    return score(board.occupied / board.volume, board.solved)


@kernel
def _count_step(board: Board, refused: bool, reward: float) -> None:
    board.steps = min(board.steps + 1, board.max_steps)
    board.refused += refused
    board.reward = reward
    board.truncated = board.steps >= board.max_steps and not board.solved
    board.steps_left[0] = (board.max_steps - board.steps) / board.max_steps


@kernel
def _show_piece(board: Board, piece: int) -> None:
    """A loose piece is shown in the first rotation that fits, at the origin."""
    exists, row = piece < board.piece_count, board.lies[piece]
    board.loose[piece], board.placed[piece] = exists and row == NOWHERE, row != NOWHERE
    shown = board.first_row[piece] if row == NOWHERE else row
    for cell in range(len(board.owner)):
        board.pieces[piece, cell] = covers(board, shown, cell) if exists else 0
    if row != NOWHERE:
        forbid_placing(board, piece)


@kernel
def _show_position(board: Board) -> None:
    for cell in range(len(board.owner)):
        board.filled[cell] = board.owner[cell] != NOBODY
    mask_actions(board)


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
    """Write the action mask. The slots of placed pieces stay as `forbid_placing` set them."""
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
    """Mask every action that places this piece."""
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
