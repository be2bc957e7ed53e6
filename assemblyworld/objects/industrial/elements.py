"""Fasteners, gears and wheels. All lie about the Z axis."""

import numpy as np
from manifold3d import CrossSection, Manifold

from assemblyworld.objects.kit import Random
from assemblyworld.objects.modelling import (
    about,
    around,
    block,
    circle,
    cylinder,
    disc,
    region,
    repeated,
    ring,
    slab,
    turned,
)

LYING = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])  # lays Z along X, and stands Y up

# A tooth: shares of the pitch along the pitch circle, and modules above it.
_TOOTH = np.array([(-0.3, -1.25), (-0.22, 0), (-0.08, 0.9), (0.08, 0.9), (0.22, 0), (0.3, -1.25)])


def bolt(rng: Random, radius: float, tip: float, seat: float) -> Manifold:
    """A bolt whose head, hexagonal or with a socket or slot, rests on z = `seat`."""
    style, top = rng.pick("hexagon", "socket", "slot"), seat + 1.5 * radius
    shank = turned(
        [(0.8 * radius, tip), (radius, tip + radius / 4), (radius, seat + radius / 2)], 10
    )
    if style == "hexagon":
        return shank + slab(circle(1.85 * radius, 6), seat, top, radius / 5)
    head = turned(
        [(1.65 * radius, seat), (1.65 * radius, top - radius / 3), (1.3 * radius, top)], 10
    )
    depth = (top - 0.7 * radius, top + 1)
    if style == "socket":
        return shank + head - cylinder(0.9 * radius, *depth, 6)
    return shank + head - block(about(2 * radius), about(radius / 4), depth)


def nut(radius: float, bottom: float) -> Manifold:
    """A nut's blank, 1.5 radii thick, to be fitted to a bolt of that radius."""
    return slab(circle(1.85 * radius, 6), bottom, bottom + 1.5 * radius, radius / 5)


def teeth(count: int, module: float, internal: bool = False) -> CrossSection:
    """A gear's outline, with its first tooth along +X.

    `internal` gives the gap that a ring gear encloses.
    """
    shares, heights = _TOOTH.T
    if internal:
        shares, heights = np.array(
            [(-0.44, -0.6), (-0.3, 0), (-0.14, 1.2), (0.14, 1.2), (0.3, 0), (0.44, -0.6)]
        ).T
    angles = 2 * np.pi * (np.arange(count)[:, None] + shares) / count
    radii = module * (count / 2 + heights)
    return region(np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1).reshape(-1, 2))


def gear(rng: Random, count: int, module: float, bore: float, width: float) -> Manifold:
    """A gear's blank on z = 0, with lightening holes if there is room outside `bore`."""
    face, inner, outer = teeth(count, module), 1.6 * bore, module * (count / 2 - 2.2)
    if outer - inner > 0.3 * outer and rng.chance(0.7):
        middle = (inner + outer) / 2
        for x, y in circle(middle, rng.whole(3, 6)):
            face -= disc(0.4 * min(outer - inner, middle), x, y, 10)
    return face.extrude(width)


def pulley(rng: Random, radius: float, width: float) -> Manifold:
    """A pulley's blank on z = 0, grooved for belts."""
    grooves = rng.whole(1, 2)
    pitch, depth = width / grooves, min(0.6 * width / grooves, 0.25 * radius)
    groove = np.array([(0, 0.15), (-1, 0.4), (-1, 0.6), (0, 0.85)]) * (depth, pitch)
    rim = np.vstack([groove + np.array([radius, k * pitch]) for k in range(grooves)])
    return dished(radius, width, rim)


def dished(radius: float, width: float, tread: np.typing.ArrayLike) -> Manifold:
    """A wheel's blank on z = 0, with a thin web between its hub and its tread."""
    face = np.array([(0.42, 0), (0.46, 0.25), (0.64, 0.25), (0.68, 0), (0.94, 0)]) * (radius, width)
    return turned([*face, *np.asarray(tread), *(face[::-1] * (1, -1) + (0, width))], 20)


def handwheel(rng: Random, radius: float, hub: float) -> Manifold:
    """A handwheel's blank, whose rim lies in z = 0."""
    tube = 0.11 * radius
    spoke = block((0, radius), about(0.6 * tube), about(0.45 * tube))
    rim = ring(circle(tube, 8) + np.array([radius, 0]), 20)
    return rim + repeated(spoke, around(rng.whole(3, 6))) + cylinder(hub, *about(1.5 * tube), 12)
