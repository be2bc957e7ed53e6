"""The memory that a search works in. A set of pieces is an integer with one bit a piece."""

import functools
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import Arena, Array, Array2D, Int16, Int32, Struct, opener

MAX_PIECES = 62
MAX_SIDE = 256  # with MAX_PIECES, this keeps the offsets within a part under 2**15
NONE = -1


class Rod(Struct):
    """A longest straight row of one piece's cells along an axis."""

    piece: Int32
    start: Int32
    length: Int32
    u: Int32  # its place along the next axis ...
    v: Int32  # ... and the one after


class Sighting(Struct):
    """A rod where it now lies."""

    line: int
    start: Int32
    end: Int32
    piece: Int32
    earlier: Int32  # the previous sighting in the same slot of `Search.lines`


class Survey(Struct):
    """By piece, whom it would run into along one axis."""

    ahead: Annotated[Array[int], MAX_PIECES]  # at any distance
    behind: Annotated[Array[int], MAX_PIECES]
    pushes: Annotated[Array[int], MAX_PIECES]  # at once
    pushed_by: Annotated[Array[int], MAX_PIECES]
    gaps: Annotated[Array[Int32], MAX_PIECES**2]  # free cells from i to a piece j ahead of it


class Slide(Struct):
    group: int
    axis: Int32
    distance: Int32  # negative against the axis


class Configuration(Struct):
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


class Search(Arena):
    pieces: int
    budget: int  # of configurations, and no more than there is room for
    found: int  # configurations, over all stages
    slides_tried: int
    stage_count: int
    stages: Annotated[Array[Stage], MAX_PIECES]
    parts: Annotated[Array[int], MAX_PIECES]  # a stack of those still to split
    surveys: Annotated[Array[Survey], 3]
    rod_counts: Annotated[Array[int], 3]
    movers: Annotated[Array[int], MAX_PIECES + 1]  # a stack of half-made choices of a group ...
    stayers: Annotated[Array[int], MAX_PIECES + 1]  # ... and of the pieces left out of it
    origins: Array2D[int]  # (pieces, 3): each piece's offset when its stage began
    shifts: Array2D[int]  # (pieces, 3): its offset in the configuration being surveyed
    rods: Array2D[Rod]  # (3, cells)
    sightings: Array[Sighting]  # (cells,)
    lines: Array[Int32]  # hash table of the latest sighting on a line
    configurations: Array[Configuration]
    offsets: Array2D[Int16]  # (configurations, 3 * pieces): from the origins
    index: Array[Int32]  # hash table of configurations, counted from 1 so that 0 is a free slot


open_search = opener(Search)


def allocate_search(pieces: int, cells: int, budget: int) -> NDArray[Any]:
    """An array of one search, which serves any number of locks of up to so many cells in turn."""
    searches = Search.allocate(1, _layout(pieces, _power_of_two(cells), budget))
    searches["pieces"], searches["budget"] = pieces, budget
    return searches


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


@functools.lru_cache(256)
def _layout(pieces: int, cells: int, budget: int) -> np.dtype[Any]:
    return Search.layout(
        origins=(pieces, 3),
        shifts=(pieces, 3),
        rods=(3, cells),
        sightings=cells,
        lines=cells,
        configurations=budget,
        offsets=(budget + 1, 3 * pieces),  # the last row is for a candidate that finds no room
        index=_power_of_two(budget),
    )
