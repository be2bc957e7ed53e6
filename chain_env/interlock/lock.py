"""Interlocking puzzles, the slides that take them apart, and quarter turns of one piece."""

import functools
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chain_env.polycubes import QUARTER_TURNS, Cell, Piece

_DEPTH = 1e-6  # an overlap shallower than this is a touch
_SAMPLES = 720  # angles of a quarter turn


@dataclass(frozen=True)
class Lock:
    """An interlocking puzzle."""

    name: str
    pieces: tuple[Piece, ...]  # the cells of each piece as assembled, 0-based


@dataclass(frozen=True)
class Move:
    """A slide of some pieces as one body."""

    among: tuple[int, ...]  # the part that they belong to; no other piece is in their way
    pieces: tuple[int, ...]
    direction: str  # a key of `DIRECTIONS`
    distance: int  # for a removal, the least that parts the two bounding boxes, and at least 1
    removal: bool  # whether it could go on for ever, and so splits the part


def members(group: int) -> tuple[int, ...]:
    """The pieces of a set that is written as a bit mask."""
    return tuple(piece for piece in range(group.bit_length()) if group >> piece & 1)


@functools.lru_cache(256)
def pivot_of(cells: Piece) -> int:
    """The first of the cells nearest the centre of mass. Turning the piece does not change it."""
    scaled = len(cells) * np.array(cells) - np.sum(cells, axis=0)
    return int((scaled**2).sum(1).argmin())


def turn_matrix(axis: int, sign: int) -> NDArray[np.int64]:
    """The matrix of a quarter turn about an axis, by the right-hand rule if `sign` is positive."""
    matrix = QUARTER_TURNS["xyz"[axis]]
    return matrix if sign > 0 else matrix.T


def turned(cells: Piece, axis: int, sign: int) -> Piece:
    """The cells, in the same order, after a turn by the right-hand rule."""
    pivot = cells[pivot_of(cells)]
    moved = np.subtract(cells, pivot) @ turn_matrix(axis, sign).T + pivot
    return tuple(map(tuple, moved.tolist()))


def swing_is_clear(cells: Piece, axis: int, sign: int, obstacles: Collection[Cell]) -> bool:
    """Whether a piece can make a quarter turn without entering an obstacle on the way."""
    pivot, u, v = cells[pivot_of(cells)], (axis + 1) % 3, (axis + 2) % 3
    for cell in cells:
        met = list(cell)
        for swept_u, swept_v in _swept(cell[u] - pivot[u], sign * (cell[v] - pivot[v])):
            met[u], met[v] = pivot[u] + swept_u, pivot[v] + sign * swept_v
            if tuple(met) in obstacles:
                return False
    return True


@functools.cache
def _swept(u: int, v: int) -> list[list[int]]:
    """The squares that the square at (u, v) enters as it turns anticlockwise about (0, 0).

    Two squares overlap unless a side of one of them separates them.
    """
    radius = math.hypot(u, v)
    span = np.arange(-int(radius) - 2, int(radius) + 3)
    squares = np.stack(np.meshgrid(span, span), -1).reshape(-1, 2) @ (1, 1j)
    squares = squares[abs(abs(squares) - radius) < 1.5]
    spins = np.exp(1j * np.linspace(0, math.pi / 2, _SAMPLES + 1))[:, None]
    limit = (1 + spins.real + spins.imag) / 2 - _DEPTH
    offsets = squares - complex(u, v) * spins
    overlap = np.ones(offsets.shape, bool)
    for seen in (offsets, offsets / spins):
        overlap &= np.maximum(abs(seen.real), abs(seen.imag)) < limit
    return [[int(square.real), int(square.imag)] for square in squares[overlap.any(0)]]
