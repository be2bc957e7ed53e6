"""A lock as kernels see it: a grid that names the owner of each cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.polycubes import Piece

EMPTY = -1
FACES, FACES_AND_EDGES = 6, 18  # how many of `Block.steps` count as joints

_STEPS = np.array(
    [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    + [step for a in (1, -1) for b in (1, -1) for step in ((a, b, 0), (a, 0, b), (0, a, b))]
)


class Block(NamedTuple):
    """A cell is an index into the flattened grid, whose empty rim saves checking bounds."""

    owners: NDArray[np.int8]  # by cell: a piece, or EMPTY
    cells: NDArray[np.int64]  # all that may have an owner, in increasing order
    steps: NDArray[np.int64]  # to a cell's neighbours: first as in `DIRECTIONS`, then by edges
    queue: NDArray[np.int64]  # scratch, as long as `cells`
    seen: NDArray[np.bool_]  # scratch by cell, left all false


def block_from_grid(grid: NDArray[np.int8]) -> Block:
    """The block of a grid of owners by x, y and z."""
    padded = np.full([side + 2 for side in grid.shape], EMPTY, np.int8)
    padded[1:-1, 1:-1, 1:-1] = grid
    owners = padded.ravel()
    cells = np.flatnonzero(owners != EMPTY)
    steps = _STEPS @ padded.strides
    return Block(owners, cells, steps, np.empty_like(cells), np.zeros(len(owners), np.bool_))


def pieces_of(block: Block) -> tuple[Piece, ...]:
    """The pieces in the coordinates of the grid that the block was made from."""
    x, within_layer = np.divmod(block.cells, block.steps[0])
    places = np.stack([x, *np.divmod(within_layer, block.steps[2])], axis=1) - 1
    owners = block.owners[block.cells]
    found = [places[owners == i] for i in range(owners.max() + 1)]
    return tuple(tuple(map(tuple, piece.tolist())) for piece in found)


@kernel
def is_whole(block: Block, piece: int, joints: int) -> bool:
    """Whether the piece has cells, and they hang together."""
    owners, queue, seen = block.owners, block.queue, block.seen
    size = 0
    for cell in block.cells:
        if owners[cell] == piece:
            queue[0] = cell
            size += 1
    if size == 0:
        return False
    seen[queue[0]] = True
    done, reached = 0, 1
    while done < reached < size:
        for joint in range(joints):
            cell = queue[done] + block.steps[joint]
            if owners[cell] == piece and not seen[cell]:
                seen[cell] = True
                queue[reached] = cell
                reached += 1
        done += 1
    for index in range(reached):
        seen[queue[index]] = False
    return reached == size


@entry_point
def first_broken_piece(block: Block, pieces: int, joints: int) -> int:
    """The first piece that is not whole, or EMPTY."""
    for piece in range(pieces):
        if not is_whole(block, piece, joints):
            return piece
    return EMPTY
