"""Vessels and figures, about 100 units across, and their breaking into pieces.

A solid breaks along rough surfaces, which the pieces on both sides share exactly.
"""

import functools
from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold

from assembly_suite.raster.vectors import Doubles
from assemblyworld.objects.kit import Random, solid_pieces
from assemblyworld.objects.modelling import (
    FRONT_AND_BACK,
    LEFT_AND_RIGHT,
    Y,
    at_y,
    circle,
    column,
    curve,
    egg,
    loft,
    repeated,
    rod,
    sweep,
    turned,
    union,
)

Knots = Sequence[tuple[float, float]]  # (radius or x, z)
_SIDES = 22

_LEAST_SHARE = 0.2  # of the piece that breaks
_TRIES = 12  # for each crack
_WAVES = 7


def vase(rng: Random) -> Manifold:
    """A vase, with up to two handles."""
    belly, at, neck = rng.between(26, 38), rng.between(28, 62), rng.between(10, 17)
    knots = [(0.5 * belly, 0), (belly, at), (neck, 86), (neck + rng.between(2, 10), 102)]
    outside, inside = _walls(rng, knots)
    if rng.chance():
        handle = _tube([(neck - 2, 88), (belly, 90), (belly + 7, 76), (belly - 5, at + 2)], 3)
        outside += repeated(handle, LEFT_AND_RIGHT) if rng.chance() else handle
    return outside - inside


def bottle(rng: Random) -> Manifold:
    """A bottle, round or flattened."""
    body, shoulder, neck = rng.between(17, 26), rng.between(45, 68), rng.between(7, 9)
    knots = [
        (body - 2, 0),
        (body, 8),
        (body, shoulder),
        (neck, shoulder + 22),
        (neck, 104),
        (neck + 2, 110),
    ]
    outside, inside = _walls(rng, knots, 2)
    return (outside - inside).scale((1, rng.pick(1, 0.75), 1))


def bowl(rng: Random) -> Manifold:
    """A bowl. Shallow, it is a dish."""
    height, foot = rng.between(14, 48), rng.between(18, 27)
    knots = [(foot, 0), (foot + 2, 4), (rng.between(38, 46), 0.5 * height + 2), (52, height)]
    outside, inside = _walls(rng, knots)
    return (outside - inside).scale((rng.pick(1, 1, 1.3), 1, 1))


def mug(rng: Random) -> Manifold:
    """A mug with a handle."""
    radius, height = rng.between(28, 38), rng.between(55, 90)
    foot = radius * rng.between(0.6, 0.95)
    outside, inside = _walls(
        rng, [(foot, 0), (radius, 0.4 * height), (radius + rng.between(-3, 5), height)]
    )
    reach = radius + rng.between(18, 26)
    knots = [
        (radius - 8, 0.78),
        (reach - 6, 0.84),
        (reach, 0.6),
        (reach - 9, 0.33),
        (foot - 6, 0.22),
    ]
    return outside + _tube([(x, z * height) for x, z in knots], 4.2) - inside


def goblet(rng: Random) -> Manifold:
    """A cup on a stem."""
    stem, cup = rng.between(28, 48), rng.between(24, 34)
    outside, inside = _walls(
        rng,
        [(8, stem), (0.85 * cup, stem + 15), (cup, stem + 32), (cup + rng.between(-5, 5), 100)],
    )
    knots = [(cup - 3, 2), (6, 11), (rng.between(5, 10), 0.65 * stem), (5, stem + 1)]
    return outside + turned([(cup - 3, 0), *curve(knots, 2)], _SIDES) - inside


def teapot(rng: Random) -> Manifold:
    """A pot with a handle and a spout."""
    belly, height = rng.between(32, 40), rng.between(48, 68)
    knots = [
        (0.65 * belly, 0),
        (belly, 0.4 * height),
        (0.6 * belly, 0.92 * height),
        (0.55 * belly, height),
    ]
    outside, inside = _walls(rng, knots)
    grip = [
        (14 - belly, 0.75),
        (-belly - 12, 0.85),
        (-belly - 20, 0.6),
        (-belly - 10, 0.3),
        (10 - belly, 0.2),
    ]
    spout = [(belly - 10, 0.3), (belly + 9, 0.42), (belly + 16, 0.75), (belly + 26, 0.95)]
    handle = _tube([(x, z * height) for x, z in grip], 3.6)
    return outside + handle + _tube([(x, z * height) for x, z in spout], 9, 4) - inside


def chessman(rng: Random) -> Manifold:
    """A chess piece with a round head or a crown."""
    base, neck, head = rng.between(22, 29), rng.between(55, 72), rng.between(13, 18)
    knots = [
        (base, 7),
        (0.7 * base, 14),
        (0.4 * base, 0.6 * neck),
        (8, neck - 6),
        (head, neck),
        (7, neck + 5),
    ]
    body = turned([(base, 0), *curve(knots, 2)], _SIDES)
    if rng.chance():
        return body + egg((head, head, head * rng.between(1, 1.4)), (0, 0, neck + head))
    crown = turned(
        [(6, neck + 2), (head + 2, neck + 26), (head - 3, neck + 26), (head - 6, neck + 17)], 12
    )
    return body + crown + egg((5, 5, 10), (0, 0, neck + 24), 8)


def duck(rng: Random) -> Manifold:
    """A sitting duck."""
    length, girth, neck = rng.between(36, 46), rng.between(22, 28), rng.between(52, 78)
    x = 0.65 * length
    shapes = [
        egg((length, girth, 22), (0, 0, 17), 24),
        _tube([(x - 8, 20), (x + 3, 0.6 * neck), (x, neck)], 13, 7),
        egg((15, 12, 12), (x + 2, 0, neck)),
        egg((13, 7, 3.2), (x + 19, 0, neck - 3), 12),
        _tube([(-0.5 * length, 20), (-length, 27), (-length - 10, 42)], 15, 2),
        repeated(egg((0.6 * length, 8, 12), (-6, girth - 6, 23), 12), FRONT_AND_BACK),
    ]
    return union(shapes).trim_by_plane((0, 0, 1), 0)


def animal(rng: Random) -> Manifold:
    """A sitting cat or rabbit."""
    girth, head, ears = rng.between(21, 28), rng.between(60, 72), rng.pick(13, 32)
    ear = rod((8, 8, head + 8), (5, 13, head + 12 + ears), (6.5, 6 if ears > 20 else 4, 1.2), 8)
    paws = rod((12, 9, 42), (20, 9, 2), (7, 5.5, 6), 8) + egg((20, 10, 15), (-2, girth - 7, 11), 12)
    tail = _tube([(8 - girth, 8), (-girth - 14, 12), (-girth - 15, 34), (-girth - 22, 46)], 5, 3.5)
    shapes = [
        column(
            circle(girth, 18), curve([(0.8, 0), (1, 16), (0.75, head - 26), (0.4, head - 6)], 2)
        ),
        egg((16, 17, 15), (7, 0, head), 20),
        egg((8, 8, 6), (19, 0, head - 4), 12),
        repeated(ear + paws, FRONT_AND_BACK),
        egg(9, (-girth - 3, 0, 12), 12) if ears > 20 else tail,
    ]
    return union(shapes).trim_by_plane((0, 0, 1), 1)


def bone(rng: Random) -> Manifold:
    """A long bone with knobbed ends."""
    half, bow, shaft = rng.between(42, 56), rng.between(0, 7), rng.between(7, 10)
    path = at_y(0, curve([(-half, 0), (0, bow), (half, 0)], 4))
    shapes = [
        sweep(circle(shaft, 14), path, Y, 1 + 0.5 * np.linspace(-1, 1, len(path)) ** 4),
        repeated(egg((15, 11, 14), (-half, 8, -1)), FRONT_AND_BACK),
        egg(13, (half + 7, 13, 3)),
        egg((14, 11, 12), (half, -5, 0)),
    ]
    return union(shapes)


def _walls(rng: Random, knots: Knots, between: int = 3) -> tuple[Manifold, Manifold]:
    """A vessel's outside, and the hollow that is to be taken from it."""
    profile, wall = curve(knots, between), rng.between(3.2, 4.8)
    tangents = np.gradient(profile, axis=0)
    inner = profile + wall * tangents[:, ::-1] * (-1, 1) / np.linalg.norm(tangents, axis=1)[:, None]
    inner = inner[(inner[:, 1] > profile[0, 1] + wall) & (inner[:, 0] > 1)]
    return turned(profile, _SIDES), turned([*inner, inner[-1] + (0, 12)], _SIDES)


def _tube(knots: Knots, radius: float, last: float | None = None) -> Manifold:
    path = at_y(0, curve(knots))
    return sweep(circle(1, 8), path, Y, np.linspace(radius, last or radius, len(path)))


MODELS = vase, bottle, bowl, mug, goblet, teapot, chessman, duck, animal, bone


def shatter(whole: Manifold, count: int, rng: Random) -> list[Manifold] | None:
    """Break a solid into `count` pieces, or return None if a crack fails.

    The largest piece breaks again and again. Each piece of the result touches one before it.
    """
    pieces, grid = [whole], 17 if count < 5 else 11
    while len(pieces) < count:
        largest = max(pieces, key=lambda piece: piece.volume())
        halves = _crack(largest, grid, rng)
        if halves is None:
            return None
        pieces = [piece for piece in pieces if piece is not largest] + halves
    return _in_mending_order(pieces)


def _crack(piece: Manifold, grid: int, rng: Random) -> list[Manifold] | None:
    """Roughly across the piece's length, into exactly two."""
    points = np.array(piece.to_mesh64().vert_properties)[:, :3]
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = np.linalg.norm(points - centre, axis=1).max()
    for _ in range(_TRIES):
        normal = max((rng.noise(3) for _ in range(3)), key=lambda n: np.ptp(points @ _unit(n)))
        first = _unit(np.cross(normal, rng.noise(3)))
        frame = np.column_stack([first, np.cross(_unit(normal), first), _unit(normal)])
        cutter = _rough_half_space(grid, rng).transform(np.column_stack([reach * frame, centre]))
        halves = piece.split(cutter)
        if min(half.volume() for half in halves) > _LEAST_SHARE * piece.volume():
            found = [part for half in halves for part in solid_pieces(half)]
            if len(found) == 2:
                return found
    return None


def _rough_half_space(grid: int, rng: Random) -> Manifold:
    """All of the unit ball that lies under a surface of slow waves and sharp ridges."""
    plan = np.stack(np.meshgrid(*2 * [np.linspace(-1.1, 1.1, grid)], indexing="ij"), axis=-1)
    plan[1:-1, :, 0] += 0.6 / grid * rng.noise(grid - 2)[:, None]
    heights = rng.between(-0.25, 0.25) + rng.between(-0.3, 0.3) * (plan**2).sum(axis=-1)
    for frequency in np.geomspace(2, grid, _WAVES):
        phases = plan @ (frequency * _unit(rng.noise(2))) + rng.between(0, 2 * np.pi)
        heights += 0.24 / frequency * np.arcsin(np.sin(phases))
    heights += 0.55 / grid * rng.noise(grid * grid).reshape(grid, grid)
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


def _unit(vector: Doubles) -> Doubles:
    return vector / float(np.linalg.norm(vector))
