"""Polycubes: their 24 rotations, canonical forms and signatures."""

import functools
import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

Cell = tuple[int, int, int]
Piece = tuple[Cell, ...]

DIRECTIONS: dict[str, Cell] = {
    "+x": (1, 0, 0),
    "-x": (-1, 0, 0),
    "+y": (0, 1, 0),
    "-y": (0, -1, 0),
    "+z": (0, 0, 1),
    "-z": (0, 0, -1),
}
QUARTER_TURNS = {  # by the right-hand rule
    "x": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "y": np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
    "z": np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]),
}
# In the original's order, on which the `rotation` of its replies depends.
ROTATIONS = np.array(
    [
        np.linalg.matrix_power(QUARTER_TURNS[axis], turns)
        @ np.linalg.matrix_power(QUARTER_TURNS["z"], spins)
        for axis, turns in (("x", 0), ("x", 1), ("x", 2), ("x", 3), ("y", 1), ("y", 3))
        for spins in range(4)
    ]
)
_SHAPES_KEPT = 20_000


def corner(cells: Iterable[Sequence[int]]) -> Cell:
    """The least coordinate along each axis."""
    x, y, z = map(min, zip(*cells, strict=True))
    return x, y, z


def extent(cells: Iterable[Sequence[int]]) -> Cell:
    """One past the greatest coordinate along each axis."""
    x, y, z = map(max, zip(*cells, strict=True))
    return x + 1, y + 1, z + 1


def shifted(cells: Iterable[Sequence[int]], offset: Sequence[int]) -> Piece:
    dx, dy, dz = offset
    return tuple((x + dx, y + dy, z + dz) for x, y, z in cells)


def at_origin(cells: Sequence[Sequence[int]]) -> Piece:
    """The cells, sorted, with their corner at the origin."""
    return tuple(sorted(shifted(cells, [-least for least in corner(cells)])))


def together_at_origin(pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    """The pieces, shifted as one so that their common corner is at the origin."""
    offset = [-least for least in corner(map(corner, pieces))]
    return tuple(shifted(piece, offset) for piece in pieces)


@functools.lru_cache(_SHAPES_KEPT)
def orientations(piece: Piece) -> tuple[Piece, ...]:
    """The distinct rotations of a piece, each at the origin. It is never mirrored."""
    turned = np.array(piece) @ ROTATIONS.transpose(0, 2, 1)
    turned -= turned.min(axis=1, keepdims=True)
    return tuple(dict.fromkeys(tuple(sorted(map(tuple, cells))) for cells in turned.tolist()))


@functools.lru_cache(_SHAPES_KEPT)
def canonical(piece: Piece) -> Piece:
    return min(orientations(at_origin(piece)))


def signature(pieces: Iterable[Piece]) -> str:
    """The original's name for a set of shapes, however they are turned, placed or numbered."""
    forms = tuple(sorted(map(canonical, pieces)))
    return hashlib.sha1(repr(forms).encode(), usedforsecurity=False).hexdigest()


def neighbours(cell: Cell) -> Piece:
    return shifted(DIRECTIONS.values(), cell)


def is_connected(piece: Piece) -> bool:
    """Whether the cells hang together by faces."""
    unreached, frontier = set(piece[1:]), [piece[0]]
    while frontier:
        found = unreached.intersection(neighbours(frontier.pop()))
        unreached -= found
        frontier += found
    return not unreached
