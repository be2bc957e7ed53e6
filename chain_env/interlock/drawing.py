"""Pictures and animations of locks."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from chain_env.drawing import (
    BENEATH,
    FILM_SIZE,
    FRONT,
    Card,
    Pixels,
    Size,
    aim,
    divide,
    draw_view,
    glide,
    new_sheet,
    render_solids,
    solid,
)
from chain_env.interlock.lock import Move
from chain_env.interlock.planning import vector_of
from chain_env.interlock.simulator import LockSimulator
from chain_env.polycubes import Piece, corner, extent

_SIDES = (FRONT, BENEATH)  # between them they see all six faces


def draw_lock(simulator: LockSimulator, size: Size) -> Pixels:
    """Each part that still holds together from two opposite corners, over every piece."""
    shapes = [simulator.shape_of(piece) for piece in range(len(simulator.lock.pieces))]
    parts = [part for part in simulator.parts() if len(part) > 1]
    held = {piece for part in parts for piece in part}
    cards = [Card(k, shape, _SIDES, "" if k in held else "free") for k, shape in enumerate(shapes)]
    sheet, upper = new_sheet(size, cards)
    panels, corners = (
        iter(divide(upper, max(1, 2 * len(parts)))),
        simulator.fields["corners"].tolist(),
    )
    for part in parts:
        solids = [mesh for piece in part for mesh in solid(shapes[piece], piece, corners[piece])]
        low = corner(corners[piece] for piece in part)
        x, y, z = np.max([np.add(extent(shapes[k]), corners[k]) for k in part], axis=0).tolist()
        for side in _SIDES:
            draw_view(next(panels), solids, low, (x, y, z), side)
    return sheet


def film(pieces: Sequence[Piece], plan: Sequence[Move]) -> Iterator[Pixels]:
    """Play a plan that is valid for solid pieces. The camera keeps them all in sight."""
    offsets = np.zeros((len(pieces), 3), np.int64)
    yield _frame(pieces, offsets)
    for move in plan:
        end = offsets.copy()
        end[list(move.pieces)] += vector_of(move)
        yield from (_frame(pieces, between) for between in glide(offsets, end))
        offsets = end


def _frame(pieces: Sequence[Piece], offsets: NDArray[np.number]) -> Pixels:
    bounds = np.array([(corner(piece), extent(piece)) for piece in pieces]) + offsets[:, None]
    camera = aim(tuple(bounds.min((0, 1))), tuple(bounds.max((0, 1))), FRONT, FILM_SIZE, margin=12)
    solids = [
        mesh for k, piece in enumerate(pieces) for mesh in solid(piece, k, offsets[k].tolist())
    ]
    return render_solids(solids, camera, FRONT, FILM_SIZE)
