"""Legs, tops, feet, rails, drawers, doors and handles that several designs share."""

from typing import NamedTuple

import numpy as np
from manifold3d import Manifold

from assembly_suite.raster.vectors import Doubles
from assemblyworld.objects.kit import Random
from assemblyworld.objects.modelling import (
    Span,
    Y,
    Z,
    about,
    around,
    at_y,
    bent,
    block,
    chamfered,
    circle,
    column,
    curve,
    cylinder,
    repeated,
    rounded,
    slab,
    sweep,
    turned,
)

# (radius, height), both as shares
_TURNINGS = (
    ((0.55, 0), (0.8, 0.06), (0.5, 0.13), (1, 0.68), (0.55, 0.84), (0.95, 0.92), (0.7, 1)),
    ((0.7, 0), (0.5, 0.1), (1.1, 0.3), (0.5, 0.72), (0.95, 0.83), (0.55, 0.92), (0.8, 1)),
    ((0.6, 0), (0.95, 0.17), (0.55, 0.33), (1, 0.5), (0.55, 0.67), (0.95, 0.83), (0.6, 1)),
    ((0.5, 0), (0.85, 0.55), (0.95, 0.85), (0.6, 0.94), (0.9, 1)),
)

BOARD = 2.2
_PLAY = 0.3  # between fronts


def turning(rng: Random, radius: float, bottom: float, top: float, sides: int = 10) -> Manifold:
    """A piece turned on a lathe, to one of several profiles."""
    profile = curve(rng.pick(*_TURNINGS), 2)
    return turned(profile * (radius, top - bottom) + (0, bottom), sides)


def leg(rng: Random, side: float, height: float, shoulder: float) -> Manifold:
    """A tapered, round or turned leg.

    Its top `shoulder` keeps the full section, for rails to enter.
    """
    square, knee = chamfered(side, side), height - shoulder
    style = rng.pick("square", "round", "turned")
    if style == "turned":
        head = column(square, [(0.8, knee - 1), (1, knee), (1, height)])
        return head + turning(rng, 0.5 * side, 0, knee - 0.5)
    outline = square if style == "square" else circle(side / 2, 12)
    return column(outline, [(rng.between(0.55, 0.9), 0), (1, knee), (1, height)])


def spindle_radii(rng: Random, radius: float) -> Doubles:
    """The radii of a spindle, from the tenon to the far end."""
    shapes = (0.8, 1, 0.85, 0.6), (0.7, 0.8, 1.2, 0.7, 1.15, 0.95, 0.75, 0.6), (0.9, 0.9)
    return np.array([radius * share for share in rng.pick(*shapes)])


def top(rng: Random, width: float, depth: float, underside: float) -> tuple[Manifold, float]:
    """An oblong board, and the height of its upper face."""
    thickness = rng.between(2.4, 4.5)
    outline = rounded(width, depth, rng.pick(1.5, 4, 8), 5)
    return slab(outline, underside, underside + thickness, 0.7), underside + thickness


def cushion(width: float, depth: float, thickness: float) -> Manifold:
    """A cushion that lies on z = 0."""
    outline, bulge = rounded(width, depth, 0.14 * min(width, depth)), thickness / min(width, depth)
    profile = np.array([(0.6, 0), (0.15, 0.15), (0, 0.5), (0.2, 0.85), (1, 1)])
    return column(outline, profile * (-bulge, thickness) + (1, 0))


def bowed_rail(half: float, y: float, z: float, bow: float, section: Doubles) -> Manifold:
    """A rail that spans X and bulges towards +Y. The section is (height, thickness)."""
    share = np.linspace(-1, 1, 9)
    return sweep(
        section, np.column_stack([half * share, y + bow * (1 - share**2), np.full(9, z)]), Z
    )


def foot(rng: Random, inner: float, reach: float, height: float) -> Manifold:
    """One of a pedestal's feet, which arches along +X from radius `inner` down to the floor."""
    knee = rng.between(0.55, 0.95) * height
    path = curve([(inner, height), (0.45 * reach, knee), (0.8 * reach, 0.3 * height), (reach, 1)])
    swept = sweep(chamfered(3.2, 5), at_y(0, path), Y, np.linspace(1, 0.7, len(path)))
    return swept.trim_by_plane((0, 0, 1), 0)


def base(rng: Random, reach: float, height: float) -> Manifold:
    """A pedestal's base in one piece: a trumpet, or a star of feet."""
    if rng.chance():
        profile = [(0.8 * reach, 1.5), (0.35 * reach, 0.4 * height), (6, height)]
        return turned([(0.8 * reach, 0), *curve(profile)], 24)
    feet = repeated(foot(rng, 2, reach, height - 4), around(rng.whole(3, 5)))
    return feet + cylinder(6, height - 9, height)


class Opening(NamedTuple):
    """The space in a case that a drawer or a pair of doors closes."""

    x: float  # half the width
    y: float  # half the depth
    z: Span


def drawer(rng: Random, opening: Opening) -> Manifold:
    """A drawer with its front and handle."""
    x, y, (bottom, top) = opening
    tray = block(about(x - _PLAY), (-y - 0.5, y - 3), (bottom, top - 3))
    tray -= block(about(x - 1.5), (1 - y, y - 4.2), (bottom + 1.2, top))
    front = block(about(x - _PLAY), (-y - 1.2, 0.3 - y), (bottom, top - _PLAY))
    return tray + front + _handle(rng).translate((0, -y - 0.7, (bottom + top) / 2))


def door(rng: Random, opening: Opening) -> Manifold:
    """The right-hand door of a pair, which is set into the case."""
    x, y, (bottom, top) = opening
    leaf = block((_PLAY, x), (-y - 1.6, 0.4 - y), (bottom, top))
    if rng.chance(0.7):
        leaf -= block((7, x - 5), (-y - 2, -y - 0.6), (bottom + 5, top - 5))
    return leaf + _handle(rng).rotate((0, 90, 0)).translate((3.8, -y - 1, (bottom + top) / 2))


def _handle(rng: Random) -> Manifold:
    """It stands out towards -Y."""
    if rng.chance():
        return bow_handle(rng.between(9, 14), 4, 0.8)
    return turned([(0.9, 0), (0.9, 2), (2.2, 3), (1.6, 4.2)], 10).rotate((90, 0, 0))


def bow_handle(length: float, reach: float, radius: float) -> Manifold:
    """A bent bar that stands out towards -Y."""
    half = length / 2
    path = bent([(-half, 0, 0), (-half, -reach, 0), (half, -reach, 0), (half, 0, 0)], 0.6 * reach)
    return sweep(circle(radius, 6), path, Z)
