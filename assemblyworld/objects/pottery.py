"""Things to break, about 100 units across: vessels and figures."""

from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.outlines import circle, curve
from assemblyworld.objects.patterns import FRONT_AND_BACK, LEFT_AND_RIGHT, repeated
from assemblyworld.objects.solids import Y, at_y, column, egg, rod, sweep, turned, union

Knots = Sequence[tuple[float, float]]  # (radius or x, z)
_SIDES = 22


def vase(dice: Dice) -> Manifold:
    belly, at, neck = dice.between(26, 38), dice.between(28, 62), dice.between(10, 17)
    knots = [(0.5 * belly, 0), (belly, at), (neck, 86), (neck + dice.between(2, 10), 102)]
    outside, inside = _walls(dice, knots)
    if dice.chance():
        handle = _tube([(neck - 2, 88), (belly, 90), (belly + 7, 76), (belly - 5, at + 2)], 3)
        outside += repeated(handle, LEFT_AND_RIGHT) if dice.chance() else handle
    return outside - inside


def bottle(dice: Dice) -> Manifold:
    body, shoulder, neck = dice.between(17, 26), dice.between(45, 68), dice.between(7, 9)
    knots = [
        (body - 2, 0),
        (body, 8),
        (body, shoulder),
        (neck, shoulder + 22),
        (neck, 104),
        (neck + 2, 110),
    ]
    outside, inside = _walls(dice, knots, 2)
    return (outside - inside).scale((1, dice.pick(1, 0.75), 1))


def bowl(dice: Dice) -> Manifold:
    """Shallow, it is a dish."""
    height, foot = dice.between(14, 48), dice.between(18, 27)
    knots = [(foot, 0), (foot + 2, 4), (dice.between(38, 46), 0.5 * height + 2), (52, height)]
    outside, inside = _walls(dice, knots)
    return (outside - inside).scale((dice.pick(1, 1, 1.3), 1, 1))


def mug(dice: Dice) -> Manifold:
    radius, height = dice.between(28, 38), dice.between(55, 90)
    foot = radius * dice.between(0.6, 0.95)
    outside, inside = _walls(
        dice, [(foot, 0), (radius, 0.4 * height), (radius + dice.between(-3, 5), height)]
    )
    reach = radius + dice.between(18, 26)
    knots = [
        (radius - 8, 0.78),
        (reach - 6, 0.84),
        (reach, 0.6),
        (reach - 9, 0.33),
        (foot - 6, 0.22),
    ]
    return outside + _tube([(x, z * height) for x, z in knots], 4.2) - inside


def goblet(dice: Dice) -> Manifold:
    stem, cup = dice.between(28, 48), dice.between(24, 34)
    outside, inside = _walls(
        dice,
        [(8, stem), (0.85 * cup, stem + 15), (cup, stem + 32), (cup + dice.between(-5, 5), 100)],
    )
    knots = [(cup - 3, 2), (6, 11), (dice.between(5, 10), 0.65 * stem), (5, stem + 1)]
    return outside + turned([(cup - 3, 0), *curve(knots, 2)], _SIDES) - inside


def teapot(dice: Dice) -> Manifold:
    belly, height = dice.between(32, 40), dice.between(48, 68)
    knots = [
        (0.65 * belly, 0),
        (belly, 0.4 * height),
        (0.6 * belly, 0.92 * height),
        (0.55 * belly, height),
    ]
    outside, inside = _walls(dice, knots)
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


def chessman(dice: Dice) -> Manifold:
    base, neck, head = dice.between(22, 29), dice.between(55, 72), dice.between(13, 18)
    knots = [
        (base, 7),
        (0.7 * base, 14),
        (0.4 * base, 0.6 * neck),
        (8, neck - 6),
        (head, neck),
        (7, neck + 5),
    ]
    body = turned([(base, 0), *curve(knots, 2)], _SIDES)
    if dice.chance():
        return body + egg((head, head, head * dice.between(1, 1.4)), (0, 0, neck + head))
    crown = turned(
        [(6, neck + 2), (head + 2, neck + 26), (head - 3, neck + 26), (head - 6, neck + 17)], 12
    )
    return body + crown + egg((5, 5, 10), (0, 0, neck + 24), 8)


def duck(dice: Dice) -> Manifold:
    length, girth, neck = dice.between(36, 46), dice.between(22, 28), dice.between(52, 78)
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


def animal(dice: Dice) -> Manifold:
    """A sitting cat or rabbit."""
    girth, head, ears = dice.between(21, 28), dice.between(60, 72), dice.pick(13, 32)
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


def bone(dice: Dice) -> Manifold:
    half, bow, shaft = dice.between(42, 56), dice.between(0, 7), dice.between(7, 10)
    path = at_y(0, curve([(-half, 0), (0, bow), (half, 0)], 4))
    shapes = [
        sweep(circle(shaft, 14), path, Y, 1 + 0.5 * np.linspace(-1, 1, len(path)) ** 4),
        repeated(egg((15, 11, 14), (-half, 8, -1)), FRONT_AND_BACK),
        egg(13, (half + 7, 13, 3)),
        egg((14, 11, 12), (half, -5, 0)),
    ]
    return union(shapes)


def _walls(dice: Dice, knots: Knots, between: int = 3) -> tuple[Manifold, Manifold]:
    """A vessel's outside, and the hollow that is to be taken from it."""
    profile, wall = curve(knots, between), dice.between(3.2, 4.8)
    tangents = np.gradient(profile, axis=0)
    inner = profile + wall * tangents[:, ::-1] * (-1, 1) / np.linalg.norm(tangents, axis=1)[:, None]
    inner = inner[(inner[:, 1] > profile[0, 1] + wall) & (inner[:, 0] > 1)]
    return turned(profile, _SIDES), turned([*inner, inner[-1] + (0, 12)], _SIDES)


def _tube(knots: Knots, radius: float, last: float | None = None) -> Manifold:
    path = at_y(0, curve(knots))
    return sweep(circle(1, 8), path, Y, np.linspace(radius, last or radius, len(path)))


MODELS = vase, bottle, bowl, mug, goblet, teapot, chessman, duck, animal, bone
