"""Polycubes: their 24 rotations, canonical forms and signatures, and checks of users' pieces."""

import functools
import hashlib
import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from assembly_suite.errors import InputError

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
MAX_PIECES = 256
MAX_CELLS = 100_000  # of all pieces together
MAX_COORDINATE = 1_000_000


def corner(cells: Iterable[Sequence[int]]) -> Cell:
    """The least coordinate along each axis."""
    x, y, z = map(min, zip(*cells, strict=True))
    return x, y, z


def extent(cells: Iterable[Sequence[int]]) -> Cell:
    """One past the greatest coordinate along each axis."""
    x, y, z = map(max, zip(*cells, strict=True))
    return x + 1, y + 1, z + 1


def shifted(cells: Iterable[Sequence[int]], offset: Sequence[int]) -> Piece:
    """The cells, each moved by `offset`."""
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
    """The one form that all rotations and shifts of a piece share."""
    return min(orientations(at_origin(piece)))


def signature(pieces: Iterable[Piece]) -> str:
    """The original's name for a set of shapes, however they are turned, placed or numbered."""
    forms = tuple(sorted(map(canonical, pieces)))
    return hashlib.sha1(repr(forms).encode(), usedforsecurity=False).hexdigest()


def neighbours(cell: Cell) -> Piece:
    """The six cells that share a face with this one."""
    return shifted(DIRECTIONS.values(), cell)


def is_connected(piece: Piece) -> bool:
    """Whether the cells hang together by faces."""
    unreached, frontier = set(piece[1:]), [piece[0]]
    while frontier:
        found = unreached.intersection(neighbours(frontier.pop()))
        unreached -= found
        frontier += found
    return not unreached


def check_pieces(pieces: Any, connected: bool = True) -> tuple[Piece, ...]:
    """Return `pieces` as tuples, if each is a list of distinct whole cells."""
    if not _is_list(pieces) or not 1 <= len(pieces) <= MAX_PIECES:
        raise InputError(f"pieces must be a list of 1 to {MAX_PIECES} lists of [x, y, z] cells.")
    if sum(len(piece) for piece in pieces if _is_list(piece)) > MAX_CELLS:
        raise InputError(f"The pieces are over the limit of {MAX_CELLS:,} cells in all.")
    return tuple(_check_piece(index, piece, connected) for index, piece in enumerate(pieces))


def check_disjoint(pieces: Sequence[Piece]) -> None:
    """Refuse pieces that share a cell."""
    owners: dict[Cell, int] = {}
    for index, piece in enumerate(pieces):
        for cell in piece:
            if owners.setdefault(cell, index) != index:
                raise InputError(f"Pieces {owners[cell]} and {index} overlap at {list(cell)}.")


def _check_piece(index: int, cells: Any, connected: bool) -> Piece:
    if not _is_list(cells) or len(cells) == 0:
        raise InputError(f"Piece {index} must be a list of cells, not {reprlib.repr(cells)}.")
    piece = tuple(_check_cell(index, cell) for cell in cells)
    if len(set(piece)) < len(piece):
        repeated = Counter(piece).most_common(1)[0][0]
        raise InputError(f"Piece {index} overlaps itself: it lists {list(repeated)} twice.")
    if connected and not is_connected(piece):
        raise InputError(f"Piece {index} is disconnected. Its cells must be joined by faces.")
    return piece


def _check_cell(index: int, cell: Any) -> Cell:
    if _is_list(cell) and len(cell) == 3:
        x, y, z = cell
        if _is_coordinate(x) and _is_coordinate(y) and _is_coordinate(z):
            return int(x), int(y), int(z)
    raise InputError(
        f"Piece {index}: a cell must be three whole numbers within ±{MAX_COORDINATE:,}, "
        f"not {reprlib.repr(cell)}."
    )


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _is_coordinate(value: Any) -> bool:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Real)):
        return False
    number: Any = value
    return bool(abs(number) <= MAX_COORDINATE and number % 1 == 0)
