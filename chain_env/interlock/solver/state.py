"""A lock as the solver's kernels see it, and the memory that they work in.

A set of pieces is an integer with one bit a piece.
"""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import (
    Arena,
    Array,
    Array2D,
    Int16,
    Int32,
    Struct,
    entry_point,
    kernel,
    opener,
)
from chain_env.polycubes import Piece

EMPTY = -1
FACES, FACES_AND_EDGES = 6, 18  # how many of `Block.steps` count as joints

_STEPS = np.array(
    [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    + [step for a in (1, -1) for b in (1, -1) for step in ((a, b, 0), (a, 0, b), (0, a, b))]
)

MAX_PIECES = 62
MAX_SIDE = 256  # with MAX_PIECES, this keeps the offsets within a part under 2**15
NONE = -1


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


class Rod(Struct):
    """A longest straight row of one piece's cells along an axis."""

    piece: Int32
    start: Int32
    length: Int32
    u: Int32  # its place along the next axis ...
    v: Int32  # ... and the one after


class PlacedRod(Struct):
    """A rod where it now lies."""

    line: int
    start: Int32
    end: Int32
    piece: Int32
    earlier: Int32  # the previous rod in the same slot of `LockSearch.lines`


class GapMatrix(Struct):
    """By piece, whom it would run into along one axis."""

    ahead: Annotated[Array[int], MAX_PIECES]  # at any distance
    behind: Annotated[Array[int], MAX_PIECES]
    pushes: Annotated[Array[int], MAX_PIECES]  # at once
    pushed_by: Annotated[Array[int], MAX_PIECES]
    gaps: Annotated[Array[Int32], MAX_PIECES**2]  # free cells from i to a piece j ahead of it


class Slide(Struct):
    """A move of a group of pieces along an axis."""

    group: int
    axis: Int32
    distance: Int32  # negative against the axis


class Configuration(Struct):
    """An arrangement that the search has reached, and how it got there."""

    slide: Slide  # that led here
    parent: Int32  # NONE at the start of a stage
    slot: Int32  # of `Search.index`
    earlier: Int32  # the previous configuration in the same slot


class Stage(Struct):
    """The shortest way to split one part."""

    part: int
    removal: Slide
    last: Int32  # the configuration in which the removal is possible
    moves: Int32  # with the removal


class LockSearch(Arena):
    """The memory of the breadth-first search."""

    pieces: int
    budget: int  # of configurations, and no more than there is room for
    found: int  # configurations, over all stages
    slides_tried: int
    stage_count: int
    stages: Annotated[Array[Stage], MAX_PIECES]
    parts: Annotated[Array[int], MAX_PIECES]  # a stack of those still to split
    matrices: Annotated[Array[GapMatrix], 3]
    rod_counts: Annotated[Array[int], 3]
    movers: Annotated[Array[int], MAX_PIECES + 1]  # a stack of half-made choices of a group ...
    stayers: Annotated[Array[int], MAX_PIECES + 1]  # ... and of the pieces left out of it
    origins: Array2D[int]  # (pieces, 3): each piece's offset when its stage began
    shifts: Array2D[int]  # (pieces, 3): its offset in the configuration being measured
    rods: Array2D[Rod]  # (3, cells)
    placed_rods: Array[PlacedRod]  # (cells,)
    lines: Array[Int32]  # hash table of the latest rod on a line
    configurations: Array[Configuration]
    offsets: Array2D[Int16]  # (configurations, 3 * pieces): from the origins
    index: Array[Int32]  # hash table of configurations, counted from 1 so that 0 is a free slot


open_search = opener(LockSearch)


def allocate_search(pieces: int, cells: int, budget: int) -> NDArray[Any]:
    """An array of one search, which serves any number of locks of up to so many cells in turn."""
    searches = LockSearch.allocate(1, _layout(pieces, _power_of_two(cells), budget))
    searches["pieces"], searches["budget"] = pieces, budget
    return searches


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


@functools.lru_cache(256)
def _layout(pieces: int, cells: int, budget: int) -> np.dtype[Any]:
    return LockSearch.layout(
        origins=(pieces, 3),
        shifts=(pieces, 3),
        rods=(3, cells),
        placed_rods=cells,
        lines=cells,
        configurations=budget,
        offsets=(budget + 1, 3 * pieces),  # the last row is for a candidate that finds no room
        index=_power_of_two(budget),
    )
