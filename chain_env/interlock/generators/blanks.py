"""Uncut stock. A blank is a grid that holds, for each cell, the set of pieces that may own it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from assembly_suite.pools import derive_seed
from chain_env.interlock.generators.climbing import HOLLOW

Blank = NDArray[np.int64]
_THICKNESS = 2  # of every bar and stick


def cross_blank(size: int, pieces: int, seed: int) -> Blank:
    """Bars along x, y and z that meet in the middle. A fourth lies beside the first."""
    blank = np.zeros((size, size, size), np.int64)
    for axis in range(min(pieces, 3)):
        sides = [_THICKNESS] * 3
        sides[axis] = size
        sides[1 if axis == 0 else 0] = size // 2 + derive_seed(seed, "width", axis) % 2
        if pieces == 4 and axis == 0:
            _add_pair(blank, (0, 3), axis)
        else:
            blank[_centred(size, sides)] |= 1 << axis
    return _hollow_where_shared(blank)


def burr_blank(size: int) -> Blank:
    """Three pairs of sticks, which share the 32 hidden cells of a six-piece burr."""
    blank = np.zeros((size, size, size), np.int64)
    for axis in range(3):
        _add_pair(blank, (2 * axis, 2 * axis + 1), axis)
    return _hollow_where_shared(blank)


def cube_blank(size: int, pieces: int) -> Blank:
    """Any piece may own any cell, and holes are hidden."""
    blank = np.full((size, size, size), (1 << pieces) - 1, np.int64)
    blank[1:-1, 1:-1, 1:-1] |= 1 << HOLLOW
    return blank


def _centred(size: int, sides: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice((size - side) // 2, (size + side) // 2) for side in sides)


def _add_pair(blank: Blank, pieces: tuple[int, int], axis: int) -> None:
    lengthwise = blank.transpose(axis, (axis + 1) % 3, (axis + 2) % 3)
    pair = lengthwise[_centred(len(blank), (len(blank), 2 * _THICKNESS, _THICKNESS))]
    pair[:, :_THICKNESS] |= 1 << pieces[0]
    pair[:, _THICKNESS:] |= 1 << pieces[1]


def _hollow_where_shared(blank: Blank) -> Blank:
    blank[is_shared(blank)] |= 1 << HOLLOW
    return blank


def is_shared(blank: Blank) -> NDArray[np.bool_]:
    shared: NDArray[np.bool_] = blank & (blank - 1) != 0
    return shared
