"""Drawers, doors and handles."""

from typing import NamedTuple

from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.outlines import (
    bent,
    circle,
)
from assemblyworld.objects.solids import (
    Span,
    Z,
    about,
    block,
    sweep,
    turned,
)

BOARD = 2.2
_PLAY = 0.3  # between fronts


class Opening(NamedTuple):
    x: float  # half the width
    y: float  # half the depth
    z: Span


def drawer(dice: Dice, opening: Opening) -> Manifold:
    x, y, (bottom, top) = opening
    tray = block(about(x - _PLAY), (-y - 0.5, y - 3), (bottom, top - 3))
    tray -= block(about(x - 1.5), (1 - y, y - 4.2), (bottom + 1.2, top))
    front = block(about(x - _PLAY), (-y - 1.2, 0.3 - y), (bottom, top - _PLAY))
    return tray + front + _handle(dice).translate((0, -y - 0.7, (bottom + top) / 2))


def door(dice: Dice, opening: Opening) -> Manifold:
    """The right-hand one of a pair, which is set into the case."""
    x, y, (bottom, top) = opening
    leaf = block((_PLAY, x), (-y - 1.6, 0.4 - y), (bottom, top))
    if dice.chance(0.7):
        leaf -= block((7, x - 5), (-y - 2, -y - 0.6), (bottom + 5, top - 5))
    return leaf + _handle(dice).rotate((0, 90, 0)).translate((3.8, -y - 1, (bottom + top) / 2))


def _handle(dice: Dice) -> Manifold:
    """It stands out towards -Y."""
    if dice.chance():
        return bow_handle(dice.between(9, 14), 4, 0.8)
    return turned([(0.9, 0), (0.9, 2), (2.2, 3), (1.6, 4.2)], 10).rotate((90, 0, 0))


def bow_handle(length: float, reach: float, radius: float) -> Manifold:
    half = length / 2
    path = bent([(-half, 0, 0), (-half, -reach, 0), (half, -reach, 0), (half, 0, 0)], 0.6 * reach)
    return sweep(circle(radius, 6), path, Z)
