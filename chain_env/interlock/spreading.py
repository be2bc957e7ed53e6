"""Make a plan valid for solid pieces, which go on blocking each other after they have split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chain_env.interlock.lock import Move
from chain_env.polycubes import DIRECTIONS, Piece, corner, extent

Bounds = NDArray[np.int64]  # (piece, low or high, axis)


def spread(pieces: Sequence[Piece], plan: Sequence[Move]) -> list[Move]:
    """The same moves, with each removal so long that its two sides never meet again.

    Going backwards through the plan, each piece gathers the bounds of all its later motion.
    """
    now = np.array([(corner(piece), extent(piece)) for piece in pieces])
    for move in plan:
        now[list(move.pieces)] += vector_of(move)
    later, moves = now.copy(), []
    for move in reversed(plan):
        group = list(move.pieces)
        now[group] -= vector_of(move)
        lengthened = _lengthened(move, later) if move.removal else move
        later[group] += vector_of(lengthened) - vector_of(move)
        later[:, 0], later[:, 1] = np.minimum(later, now)[:, 0], np.maximum(later, now)[:, 1]
        moves.append(lengthened)
    return moves[::-1]


def _lengthened(move: Move, later: Bounds) -> Move:
    along = later @ DIRECTIONS[move.direction]
    staying = [piece for piece in move.among if piece not in move.pieces]
    overlap = int(along[staying].max() - along[list(move.pieces)].min())
    return replace(move, distance=max(1, move.distance + overlap + 1))


def vector_of(move: Move) -> NDArray[np.int64]:
    return np.array([move.distance * step for step in DIRECTIONS[move.direction]])


def reversed_plan(plan: Sequence[Move]) -> list[Move]:
    """The moves that undo a spread plan, and so put the lock together."""
    opposite = str.maketrans("+-", "-+")
    return [
        replace(move, direction=move.direction.translate(opposite), removal=False)
        for move in reversed(plan)
    ]
