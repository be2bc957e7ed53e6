"""A turn at the board: make a move if it is allowed, keep the account, and show the result."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.reward import score
from chain_env.stacking.actions import decode, forbid_placing, mask_actions
from chain_env.stacking.board import NOBODY, NOWHERE, Board, covers, empty, open_board, put
from chain_env.stacking.rules import judge

Memory = NDArray[np.uint8]
SKIP = -1  # as an action: leave that board alone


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
def move(memory: Memory, index: int, piece: int, row: int) -> None:
    """Make a move that has been judged."""
    _move(open_board(memory, index), piece, row)


@entry_point
def meaning(memory: Memory, index: int, action: int) -> tuple[int, int]:
    return decode(open_board(memory, index), action)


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
    if board.action_mask[action] and board.steps < board.max_steps:
        piece, row = decode(board, action)
        _move(board, piece, row)
    else:
        _account(board, True, 0.0)


@kernel
def _move(board: Board, piece: int, row: int) -> None:
    before = _score(board)
    put(board, piece, row)
    _show_piece(board, piece)
    _show_position(board)
    _account(board, False, _score(board) - before)


@kernel
def _score(board: Board) -> float:
    return score(board.occupied / board.volume, board.solved)


@kernel
def _account(board: Board, refused: bool, reward: float) -> None:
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
