"""Pictures and animations of stacking."""

import functools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from assembly_suite.raster import Placed, render
from chain_env.drawing import (
    BACK,
    BENEATH,
    FILM_SIZE,
    FRONT,
    Card,
    Direction,
    Pixels,
    Size,
    aim,
    divide,
    draw_view,
    glide,
    new_sheet,
    solid,
)
from chain_env.polycubes import DIRECTIONS, Piece, at_origin, canonical, extent, orientations
from chain_env.stacking.planning import StackingMove
from chain_env.stacking.puzzle import Puzzle, way_is_clear

_ORIGIN = (0, 0, 0)
_WAYS = ("+z", "+x", "-y", "-x", "+y", "-z")  # by preference


def draw_position(
    puzzle: Puzzle, position: Mapping[int, Piece], size: Size, fade: bool = True
) -> Pixels:
    """The box from two opposite corners, over every piece. Solid pieces need two views too."""
    sides = (FRONT,) if all(1 in extent(piece) for piece in puzzle.pieces) else (FRONT, BENEATH)
    cards = [
        Card(
            piece,
            clearest_rotation(canonical(shape)),
            sides,
            "placed" * (fade and piece in position),
        )
        for piece, shape in enumerate(puzzle.pieces)
    ]
    sheet, upper = new_sheet(size, cards)
    solids = _solids(position)
    for panel, side in zip(divide(upper, 2), (FRONT, BACK), strict=True):
        draw_view(panel, solids, _ORIGIN, puzzle.box, side)
    return sheet


def _solids(position: Mapping[int, Piece]) -> list[Placed]:
    return [mesh for piece, cells in position.items() for mesh in _lying(piece, cells)]


@functools.lru_cache(1024)
def _lying(piece: int, cells: Piece) -> list[Placed]:
    return solid(at_origin(cells), piece, np.min(cells, axis=0).tolist())


@functools.lru_cache(4096)
def clearest_rotation(shape: Piece) -> Piece:
    """The rotation in which the most hidden cube shows most."""
    return max(orientations(shape), key=lambda turned: shares_shown(turned, FRONT).min())


def shares_shown(shape: Piece, side: Direction) -> NDArray[np.float64]:
    """The pixels of each cube, over those of the plainest."""
    size, cube = (64, 64), solid((_ORIGIN,), 0)[1]
    cubes = [cube._replace(part=index, translation=cell) for index, cell in enumerate(shape)]
    parts = render(cubes, aim(_ORIGIN, extent(shape), side, size, 0), size).part
    shown = np.bincount(parts[parts >= 0], minlength=len(shape))
    return np.asarray(shown / shown.max())


def film(puzzle: Puzzle, steps: Sequence[StackingMove]) -> Iterator[Pixels]:
    """Each piece slides in or out along a clear line. One that has none just appears or goes."""
    position: dict[int, Piece] = {}
    for piece, placed in steps:
        cells = placed or position.pop(piece)
        obstacles = [cell for other in position.values() for cell in other]
        way = next((way for way in _WAYS if way_is_clear(cells, way, obstacles)), None)
        if way is not None:
            axis = "xyz".index(way[1])
            away = np.multiply(DIRECTIONS[way], puzzle.box[axis])
            for offset in glide(away, 0 * away) if placed else glide(0 * away, away):
                yield _frame(puzzle, _solids(position) + solid(cells, piece, offset.tolist()))
        if placed:
            position[piece] = placed
        yield _frame(puzzle, _solids(position))
    if not steps:
        yield _frame(puzzle, [])


def _frame(puzzle: Puzzle, solids: list[Placed]) -> Pixels:
    frame = np.empty((*FILM_SIZE, 3), np.uint8)
    draw_view(frame, solids, _ORIGIN, puzzle.box, FRONT, headroom=True)
    return frame
