"""Flat shapes: rings of points for lofting, and regions for cutting out of a sheet."""

from itertools import pairwise

import numpy as np
from manifold3d import CrossSection
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator

from assemblyworld.assembly import Floats


def circle(radius: float, sides: int = 16) -> Floats:
    return arc(radius, 0, 360, sides + 1)[:-1]


def arc(radius: float, start: float, end: float, points: int) -> Floats:
    """Angles are in degrees, here and in all designs."""
    angles = np.radians(np.linspace(start, end, points))
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def rounded(width: float, depth: float, radius: float, points: int = 4) -> Floats:
    """A centred rectangle with `points` to each corner. Two make a chamfer."""
    centre = np.array([width / 2 - radius, depth / 2 - radius])
    quadrants = enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    return np.vstack([centre * q + arc(radius, 90 * k, 90 * k + 90, points) for k, q in quadrants])


def chamfered(width: float, depth: float) -> Floats:
    return rounded(width, depth, 0.15 * min(width, depth), 2)


def curve(knots: ArrayLike, between: int = 3) -> Floats:
    """A smooth line through the knots, which overshoots none of them."""
    points = np.asarray(knots, float)
    stations = np.linspace(0, len(points) - 1, between * (len(points) - 1) + 1)
    return np.asarray(PchipInterpolator(np.arange(len(points)), points)(stations))


def bent(corners: ArrayLike, reach: float) -> Floats:
    """A line through the corners, each rounded off from `reach` before it to `reach` after."""
    points, share = np.asarray(corners, float), np.linspace(0, 1, 5)[:, None]
    line = [points[:1]]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        back, on = (reach * way / np.linalg.norm(way) for way in (before - corner, after - corner))
        line.append(corner + (1 - share) ** 2 * back + share**2 * on)
    return np.vstack([*line, points[-1:]])


def region(outline: ArrayLike) -> CrossSection:
    """The outline may run either way round."""
    points = np.asarray(outline, float)
    x, y = points.T
    anticlockwise = x @ np.roll(y, -1) > y @ np.roll(x, -1)
    return CrossSection([np.array(points if anticlockwise else points[::-1], order="C")])


def symmetric(right_half: ArrayLike) -> CrossSection:
    half = np.asarray(right_half, float)
    return region(np.vstack([half, half[::-1] * (-1, 1)]))


def disc(radius: float, x: float = 0, y: float = 0, sides: int = 24) -> CrossSection:
    return region(circle(radius, sides) + np.array([x, y]))


def rectangle(left: float, right: float, bottom: float, top: float) -> CrossSection:
    return region([(left, bottom), (right, bottom), (right, top), (left, top)])


def strokes(width: float, *lines: ArrayLike) -> CrossSection:
    """What a pen with a square-ish nib covers along the lines."""
    nib, drawn = chamfered(width, width), CrossSection()
    for line in lines:
        for start, end in pairwise(np.asarray(line, float)):
            drawn += CrossSection.hull_points(np.vstack([start + nib, end + nib]))
    return drawn.simplify(width / 1000)
