"""Legs, tops, feet and rails that several designs share."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.assembly import Floats
from assemblyworld.objects.dice import Dice
from assemblyworld.objects.outlines import chamfered, circle, curve, rounded
from assemblyworld.objects.patterns import around, repeated
from assemblyworld.objects.solids import Y, Z, at_y, column, cylinder, slab, sweep, turned

# (radius, height), both as shares
_TURNINGS = (
    ((0.55, 0), (0.8, 0.06), (0.5, 0.13), (1, 0.68), (0.55, 0.84), (0.95, 0.92), (0.7, 1)),
    ((0.7, 0), (0.5, 0.1), (1.1, 0.3), (0.5, 0.72), (0.95, 0.83), (0.55, 0.92), (0.8, 1)),
    ((0.6, 0), (0.95, 0.17), (0.55, 0.33), (1, 0.5), (0.55, 0.67), (0.95, 0.83), (0.6, 1)),
    ((0.5, 0), (0.85, 0.55), (0.95, 0.85), (0.6, 0.94), (0.9, 1)),
)


def turning(dice: Dice, radius: float, bottom: float, top: float, sides: int = 10) -> Manifold:
    profile = curve(dice.pick(*_TURNINGS), 2)
    return turned(profile * (radius, top - bottom) + (0, bottom), sides)


def leg(dice: Dice, side: float, height: float, shoulder: float) -> Manifold:
    """Tapered, round or turned. Its top `shoulder` keeps the full section, for rails to enter."""
    square, knee = chamfered(side, side), height - shoulder
    style = dice.pick("square", "round", "turned")
    if style == "turned":
        head = column(square, [(0.8, knee - 1), (1, knee), (1, height)])
        return head + turning(dice, 0.5 * side, 0, knee - 0.5)
    outline = square if style == "square" else circle(side / 2, 12)
    return column(outline, [(dice.between(0.55, 0.9), 0), (1, knee), (1, height)])


def spindle_radii(dice: Dice, radius: float) -> Floats:
    """From the tenon to the far end."""
    shapes = (0.8, 1, 0.85, 0.6), (0.7, 0.8, 1.2, 0.7, 1.15, 0.95, 0.75, 0.6), (0.9, 0.9)
    return np.array([radius * share for share in dice.pick(*shapes)])


def top(dice: Dice, width: float, depth: float, underside: float) -> tuple[Manifold, float]:
    """An oblong board, and the height of its upper face."""
    thickness = dice.between(2.4, 4.5)
    outline = rounded(width, depth, dice.pick(1.5, 4, 8), 5)
    return slab(outline, underside, underside + thickness, 0.7), underside + thickness


def cushion(width: float, depth: float, thickness: float) -> Manifold:
    """It lies on z = 0."""
    outline, bulge = rounded(width, depth, 0.14 * min(width, depth)), thickness / min(width, depth)
    profile = np.array([(0.6, 0), (0.15, 0.15), (0, 0.5), (0.2, 0.85), (1, 1)])
    return column(outline, profile * (-bulge, thickness) + (1, 0))


def bowed_rail(half: float, y: float, z: float, bow: float, section: Floats) -> Manifold:
    """It spans X and bulges towards +Y. The section is (height, thickness)."""
    share = np.linspace(-1, 1, 9)
    return sweep(
        section, np.column_stack([half * share, y + bow * (1 - share**2), np.full(9, z)]), Z
    )


def foot(dice: Dice, inner: float, reach: float, height: float) -> Manifold:
    """One of a pedestal's feet, which arches along +X from radius `inner` down to the floor."""
    knee = dice.between(0.55, 0.95) * height
    path = curve([(inner, height), (0.45 * reach, knee), (0.8 * reach, 0.3 * height), (reach, 1)])
    swept = sweep(chamfered(3.2, 5), at_y(0, path), Y, np.linspace(1, 0.7, len(path)))
    return swept.trim_by_plane((0, 0, 1), 0)


def base(dice: Dice, reach: float, height: float) -> Manifold:
    """A pedestal's base in one piece: a trumpet, or a star of feet."""
    if dice.chance():
        profile = [(0.8 * reach, 1.5), (0.35 * reach, 0.4 * height), (6, height)]
        return turned([(0.8 * reach, 0), *curve(profile)], 24)
    feet = repeated(foot(dice, 2, reach, height - 4), around(dice.whole(3, 5)))
    return feet + cylinder(6, height - 9, height)
