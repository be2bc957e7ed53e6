"""A turn at the board: make a move if it is allowed, keep the account, and show the result."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.stacking.board import NOBODY, NOWHERE, Board, covers, empty, open_board, put
from chain_env.stacking.rules import ALLOWED, contacts, judge

Memory = NDArray[np.uint8]
SKIP = -1  # as an action: leave that board alone
SOLVING_BONUS = 1.0


@entry_point
def start(memory: Memory, index: int) -> None:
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
    for index in range(len(actions)):
        if actions[index] != SKIP:
            _play(open_board(memory, index), actions[index])


@entry_point
def pass_turn(memory: Memory, index: int, refused: bool) -> None:
    _account(open_board(memory, index), refused, 0.0)


@entry_point
def verdict(memory: Memory, index: int, piece: int, row: int) -> int:
    return judge(open_board(memory, index), piece, row)


@entry_point
def suppose(memory: Memory, index: int, piece: int, row: int) -> None:
    """Change the position alone, for a search that will change it back."""
    put(open_board(memory, index), piece, row)


@kernel
def _play(board: Board, action: int) -> None:
    before, allowed = _score(board), board.action_mask[action]
    if allowed:
        piece, row = _decode(board, action)
        put(board, piece, row)
        _show_piece(board, piece)
        _show_position(board)
    _account(board, not allowed, _score(board) - before)


@kernel
def _score(board: Board) -> float:
    """Rewards are changes in this, so picking a piece up takes back what placing it paid."""
    return board.occupied / board.volume + SOLVING_BONUS * board.solved


@kernel
def _account(board: Board, refused: bool, reward: float) -> None:
    board.steps += 1
    board.refused += refused
    board.reward = reward
    board.truncated = board.steps >= board.max_steps and not board.solved
    board.steps_left[0] = max(0, board.max_steps - board.steps) / board.max_steps


@kernel
def _decode(board: Board, action: int) -> tuple[int, int]:
    """The piece and the row of an allowed action."""
    piece, slot = divmod(action, board.slots_per_piece)
    if piece >= len(board.lies):
        return action - len(board.lies) * board.slots_per_piece, NOWHERE
    row = board.first_row[piece]
    while board.row_slot[row] != slot:
        row += 1
    return piece, row


@kernel
def _show_piece(board: Board, piece: int) -> None:
    """A loose piece is shown in the first rotation that fits, at the origin."""
    exists, row = piece < board.piece_count, board.lies[piece]
    board.loose[piece], board.placed[piece] = exists and row == NOWHERE, row != NOWHERE
    shown = board.first_row[piece] if row == NOWHERE else row
    for cell in range(len(board.owner)):
        board.pieces[piece, cell] = covers(board, shown, cell) if exists else 0
    if row != NOWHERE:
        for other in range(board.first_row[piece], board.first_row[piece + 1]):
            board.action_mask[piece * board.slots_per_piece + board.row_slot[other]] = 0


@kernel
def _show_position(board: Board) -> None:
    for cell in range(len(board.owner)):
        board.filled[cell] = board.owner[cell] != NOBODY
    first_pickup = len(board.lies) * board.slots_per_piece
    for piece in range(board.piece_count):
        placed = board.lies[piece] != NOWHERE
        board.action_mask[first_pickup + piece] = placed and judge(board, piece, NOWHERE) == ALLOWED
        if not placed:
            _mask_placements(board, piece)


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
