"""Polycubes as meshes: a dark body and a bright tile on each face, so cubes can be counted."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from assembly_suite.raster import Mesh, Placed, part_colour
from chain_env.polycubes import DIRECTIONS, Piece

_TILE_SIDE, _TILE_LIFT = 0.86, 0.004
_BODY_SHADE = 0.22
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def solid(shape: Piece, piece: int, offset: Sequence[float] = (0, 0, 0)) -> list[Placed]:
    """A piece in its own colour. The cell (x, y, z) reaches from there to one more each way."""
    body, tiles = _meshes(shape)
    red, green, blue = colour = part_colour(piece)
    shade = red * _BODY_SHADE, green * _BODY_SHADE, blue * _BODY_SHADE
    return [Placed(tiles, colour, piece, None, offset), Placed(body, shade, piece, None, offset)]


@functools.lru_cache(4096)
def _meshes(shape: Piece) -> tuple[Mesh, Mesh]:
    cells = set(shape)
    exposed = np.array(
        [
            ((x, y, z), (dx, dy, dz))
            for x, y, z in shape
            for dx, dy, dz in DIRECTIONS.values()
            if (x + dx, y + dy, z + dz) not in cells
        ]
    )
    centres, normals = exposed[:, 0] + 0.5, exposed[:, 1]
    body = _squares(centres + normals / 2, normals, 1.0)
    return body, _squares(centres + normals * (0.5 + _TILE_LIFT), normals, _TILE_SIDE)


def _squares(centres: NDArray[np.float64], normals: NDArray[np.int64], side: float) -> Mesh:
    across = np.roll(normals, 1, axis=1)
    spans = np.stack([across, np.cross(normals, across)], axis=1)
    vertices = centres[:, None] + side * _CORNERS @ spans
    faces = 4 * np.arange(len(centres))[:, None, None] + [(0, 1, 2), (0, 2, 3)]
    return Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 3))
