"""Break a solid along rough surfaces, which the pieces on both sides share exactly."""

import functools

import numpy as np
from manifold3d import Manifold

from assemblyworld.assembly import Floats
from assemblyworld.objects.dice import Dice
from assemblyworld.objects.kit import solid_pieces
from assemblyworld.objects.solids import loft

_LEAST_SHARE = 0.2  # of the piece that breaks
_TRIES = 12  # for each crack
_WAVES = 7


def shatter(whole: Manifold, count: int, dice: Dice) -> list[Manifold] | None:
    """The largest piece breaks again and again. Each of the result touches one before it."""
    pieces, grid = [whole], 17 if count < 5 else 11
    while len(pieces) < count:
        largest = max(pieces, key=lambda piece: piece.volume())
        halves = _crack(largest, grid, dice)
        if halves is None:
            return None
        pieces = [piece for piece in pieces if piece is not largest] + halves
    return _in_mending_order(pieces)


def _crack(piece: Manifold, grid: int, dice: Dice) -> list[Manifold] | None:
    """Roughly across the piece's length, into exactly two."""
    points = np.array(piece.to_mesh64().vert_properties)[:, :3]
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = np.linalg.norm(points - centre, axis=1).max()
    for _ in range(_TRIES):
        normal = max((dice.noise(3) for _ in range(3)), key=lambda n: np.ptp(points @ _unit(n)))
        first = _unit(np.cross(normal, dice.noise(3)))
        frame = np.column_stack([first, np.cross(_unit(normal), first), _unit(normal)])
        cutter = _rough_half_space(grid, dice).transform(np.column_stack([reach * frame, centre]))
        halves = piece.split(cutter)
        if min(half.volume() for half in halves) > _LEAST_SHARE * piece.volume():
            found = [part for half in halves for part in solid_pieces(half)]
            if len(found) == 2:
                return found
    return None


def _rough_half_space(grid: int, dice: Dice) -> Manifold:
    """All of the unit ball that lies under a surface of slow waves and sharp ridges."""
    plan = np.stack(np.meshgrid(*2 * [np.linspace(-1.1, 1.1, grid)], indexing="ij"), axis=-1)
    plan[1:-1, :, 0] += 0.6 / grid * dice.noise(grid - 2)[:, None]
    heights = dice.between(-0.25, 0.25) + dice.between(-0.3, 0.3) * (plan**2).sum(axis=-1)
    for frequency in np.geomspace(2, grid, _WAVES):
        phases = plan @ (frequency * _unit(dice.noise(2))) + dice.between(0, 2 * np.pi)
        heights += 0.24 / frequency * np.arcsin(np.sin(phases))
    heights += 0.55 / grid * dice.noise(grid * grid).reshape(grid, grid)
    surface = np.dstack([plan, heights])
    floor = surface[:, [-1, 0]] * (1, 1, 0) - (0, 0, 3)
    return loft(np.hstack([surface, floor]))


def _in_mending_order(pieces: list[Manifold]) -> list[Manifold]:
    """From the lowest piece, always on to the lowest that touches those in place."""
    rest = sorted(
        pieces, key=lambda piece: round(piece.bounding_box()[2] + piece.bounding_box()[5], 6)
    )
    mended = [rest.pop(0)]
    corners = functools.cache(_corners)
    reached = set(corners(mended[0]))
    while rest:
        index = next((k for k, piece in enumerate(rest) if reached & corners(piece)), 0)
        mended.append(rest.pop(index))
        reached |= corners(mended[-1])
    return mended


def _corners(piece: Manifold) -> set[tuple[float, ...]]:
    return set(map(tuple, np.array(piece.to_mesh64().vert_properties).round(5).tolist()))


def _unit(vector: Floats) -> Floats:
    return vector / float(np.linalg.norm(vector))
