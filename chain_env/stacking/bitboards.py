"""Sets of cells as rows of 64-bit words. Cells are numbered with z running fastest."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chain_env.polycubes import Cell, Piece, orientations, shifted

Words = NDArray[np.int64]

_TABLES_KEPT = 2048


def word_count(bits: int) -> int:
    """The number of words that hold so many bits."""
    return -(-bits // 64)


def pack(members: NDArray[np.integer], bits: int) -> Words:
    """For each row of distinct numbers under `bits`, the words that have those bits set."""
    powers = np.left_shift(1, members % 64, dtype=np.int64)
    words = [np.where(members // 64 == word, powers, 0).sum(-1) for word in range(word_count(bits))]
    return np.stack(words, -1)


def numbered(cells: Piece | NDArray[np.integer], grid: Cell) -> NDArray[np.int64]:
    """The number of each cell within a grid."""
    return np.reshape(cells, (-1, 3)).astype(np.int64) @ (grid[1] * grid[2], grid[2], 1)


class Placements(NamedTuple):
    """Every way in which a piece lies within a box, by rotation and then by corner."""

    piece: Piece
    rotations: NDArray[np.int64]  # indices into the piece's orientations
    corners: NDArray[np.int64]  # (placements, 3)
    cells: NDArray[np.int16]  # (placements, volume), by number
    words: Words
    slots: NDArray[np.int32]  # rotation × cells of the grid + corner: its share of an action

    def at(self, row: int) -> Piece:
        """The cells that one placement fills."""
        return shifted(orientations(self.piece)[self.rotations[row]], self.corners[row].tolist())


@functools.lru_cache(_TABLES_KEPT)
def placements(piece: Piece, box: Cell, grid: Cell) -> Placements:
    """The placements in `box`, whose cells are numbered as in a `grid` that may be larger."""
    turned = np.array(orientations(piece))
    everywhere = np.indices(box).reshape(3, -1).T
    rotations, places = np.nonzero((turned.max(1)[:, None] + everywhere < box).all(-1))
    corners = everywhere[places]
    offsets = numbered(turned, grid).reshape(len(turned), -1)
    cells = (offsets[rotations] + numbered(corners, grid)[:, None]).astype(np.int16)
    slots = (rotations * math.prod(grid) + numbered(corners, grid)).astype(np.int32)
    return Placements(piece, rotations, corners, cells, pack(cells, math.prod(grid)), slots)
