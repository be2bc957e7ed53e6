"""Check the pieces that users give."""

import reprlib
from collections import Counter
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from assembly_suite.errors import InputError
from chain_env.polycubes import Cell, Piece, is_connected

MAX_PIECES = 256
MAX_CELLS = 100_000  # of all pieces together
MAX_COORDINATE = 1_000_000


def check_pieces(pieces: Any, connected: bool = True) -> tuple[Piece, ...]:
    """Return `pieces` as tuples, if each is a list of distinct whole cells."""
    if not _is_list(pieces) or not 1 <= len(pieces) <= MAX_PIECES:
        raise InputError(f"pieces must be a list of 1 to {MAX_PIECES} lists of [x, y, z] cells.")
    if sum(len(piece) for piece in pieces if _is_list(piece)) > MAX_CELLS:
        raise InputError(f"The pieces are over the limit of {MAX_CELLS:,} cells in all.")
    return tuple(_check_piece(index, piece, connected) for index, piece in enumerate(pieces))


def check_disjoint(pieces: Sequence[Piece]) -> None:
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
