"""Shapes that parts are modelled from: flat outlines, solids, and patterns of copies.

A pattern is a stack of 4×4 motions. Mirroring makes left and right hands.
"""

import functools
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, Manifold, Mesh64, OpType, triangulate
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import PchipInterpolator

from assembly_suite.raster.vectors import Doubles
from assemblyworld.preparation import yaw_matrix


def circle(radius: float, sides: int = 16) -> Doubles:
    """The points of a circle about the origin."""
    return arc(radius, 0, 360, sides + 1)[:-1]


def arc(radius: float, start: float, end: float, points: int) -> Doubles:
    """The points of an arc about the origin. Angles are in degrees, here and in all designs."""
    angles = np.radians(np.linspace(start, end, points))
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def rounded(width: float, depth: float, radius: float, points: int = 4) -> Doubles:
    """A centred rectangle with `points` to each corner. Two make a chamfer."""
    centre = np.array([width / 2 - radius, depth / 2 - radius])
    quadrants = enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
    return np.vstack([centre * q + arc(radius, 90 * k, 90 * k + 90, points) for k, q in quadrants])


def chamfered(width: float, depth: float) -> Doubles:
    """A centred rectangle with its corners cut off."""
    return rounded(width, depth, 0.15 * min(width, depth), 2)


def curve(knots: ArrayLike, between: int = 3) -> Doubles:
    """A smooth line through the knots, which overshoots none of them."""
    points = np.asarray(knots, float)
    stations = np.linspace(0, len(points) - 1, between * (len(points) - 1) + 1)
    return np.asarray(PchipInterpolator(np.arange(len(points)), points)(stations))


def bent(corners: ArrayLike, reach: float) -> Doubles:
    """A line through the corners, each rounded off from `reach` before it to `reach` after."""
    points, share = np.asarray(corners, float), np.linspace(0, 1, 5)[:, None]
    line = [points[:1]]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        back, on = (reach * way / np.linalg.norm(way) for way in (before - corner, after - corner))
        line.append(corner + (1 - share) ** 2 * back + share**2 * on)
    return np.vstack([*line, points[-1:]])


def region(outline: ArrayLike) -> CrossSection:
    """The area within an outline, which may run either way round."""
    points = np.asarray(outline, float)
    x, y = points.T
    anticlockwise = x @ np.roll(y, -1) > y @ np.roll(x, -1)
    return CrossSection([np.array(points if anticlockwise else points[::-1], order="C")])


def symmetric(right_half: ArrayLike) -> CrossSection:
    """The area within half an outline and its mirror image."""
    half = np.asarray(right_half, float)
    return region(np.vstack([half, half[::-1] * (-1, 1)]))


def disc(radius: float, x: float = 0, y: float = 0, sides: int = 24) -> CrossSection:
    """The area within a circle."""
    return region(circle(radius, sides) + np.array([x, y]))


def rectangle(left: float, right: float, bottom: float, top: float) -> CrossSection:
    """The area within a rectangle."""
    return region([(left, bottom), (right, bottom), (right, top), (left, top)])


def strokes(width: float, *lines: ArrayLike) -> CrossSection:
    """What a pen with a square-ish nib covers along the lines."""
    nib, drawn = chamfered(width, width), CrossSection()
    for line in lines:
        for start, end in pairwise(np.asarray(line, float)):
            drawn += CrossSection.hull_points(np.vstack([start + nib, end + nib]))
    return drawn.simplify(width / 1000)


Span = tuple[float, float]
X, Y, Z = np.eye(3)


def union(solids: Iterable[Manifold]) -> Manifold:
    """The solids joined into one."""
    return Manifold.batch_boolean(list(solids), OpType.Add)


def loft(rings: ArrayLike) -> Manifold:
    """Skin over rings (rings, points, 3). The first and last must be flat."""
    points = np.asarray(rings, float)
    vertices, (count, size) = np.array(points.reshape(-1, 3)), points.shape[:2]
    ends = _cap(points[0])[:, ::-1], _cap(points[-1]) + (count - 1) * size
    faces = np.vstack([_skin(count, size), *ends]).astype(np.uint64)
    outwards = np.linalg.det(vertices[faces]).sum() > 0
    return Manifold(Mesh64(vertices, np.array(faces if outwards else faces[:, ::-1], order="C")))


def _cap(ring: Doubles) -> NDArray[np.int64]:
    """Triangles that run the way that the ring does."""
    centred = ring - ring.mean(axis=0)
    moments = centred.T @ np.vstack([centred[1:], centred[:1]])
    areas = (moments - moments.T).round(6)  # as seen along each axis, signed
    axes = divmod(int(areas.argmax()), 3)
    return np.array(triangulate([np.array(centred[:, axes], order="C")]), np.int64)


@functools.cache
def _skin(rings: int, points: int) -> NDArray[np.int64]:
    here = np.arange(rings * points).reshape(rings, points)
    beside = np.roll(here, -1, axis=1)
    triangles = (
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
    )
    return np.vstack([np.stack(t, axis=-1).reshape(-1, 3) for t in triangles])


def column(outline: Doubles, profile: ArrayLike) -> Manifold:
    """The outline at each (scale, z) of a profile, which may turn back to make a hollow."""
    scales, heights = np.asarray(profile, float).T
    rings = np.empty((len(scales), len(outline), 3))
    rings[..., :2], rings[..., 2] = scales[:, None, None] * outline, heights[:, None]
    return loft(rings)


def turned(profile: ArrayLike, sides: int = 16) -> Manifold:
    """A profile of (radius, z), about the Z axis."""
    return column(circle(1, sides), profile)


def cylinder(radius: float, bottom: float, top: float, sides: int = 16) -> Manifold:
    """A cylinder about the Z axis."""
    return Manifold.cylinder(top - bottom, radius, radius, sides).translate((0, 0, bottom))


def ring(section: ArrayLike, sides: int = 24) -> Manifold:
    """A closed section of (radius, z), about the Z axis."""
    return region(section).revolve(sides)


def slab(outline: Doubles, bottom: float, top: float, bevel: float) -> Manifold:
    """A centred outline, with its upper and lower edges eased."""
    inner = outline * (1 - bevel / np.abs(outline).max(axis=0))
    levels = (inner, bottom), (outline, bottom + bevel), (outline, top - bevel), (inner, top)
    return loft([np.column_stack([points, np.full(len(points), z)]) for points, z in levels])


def block(x: Span, y: Span, z: Span) -> Manifold:
    """A box that spans these ranges."""
    low, high = np.array([x, y, z]).T
    return Manifold.cube(high - low).translate(low)


def about(half: float, centre: float = 0) -> Span:
    """The range that reaches `half` to each side of `centre`."""
    return centre - half, centre + half


def egg(radii: ArrayLike, centre: ArrayLike, sides: int = 16) -> Manifold:
    """An ellipsoid."""
    return (
        Manifold.sphere(1, sides)
        .scale(np.full(3, radii, float))
        .translate(np.asarray(centre, float))
    )


def sheet(shape: CrossSection, normal: str, span: Span) -> Manifold:
    """Cut from a sheet that faces an axis. The shape's own axes are the other two, in order."""
    frame = {"x": (Y, Z, X), "y": (X, Z, Y), "z": (X, Y, Z)}[normal]
    return shape.extrude(span[1] - span[0]).transform(np.column_stack([*frame, frame[2] * span[0]]))


def sweep(section: Doubles, path: ArrayLike, across: Doubles, scales: ArrayLike = 1) -> Manifold:
    """Carry a section along a path, keeping its first axis as near to `across` as may be."""
    points = np.asarray(path, float)
    steps = _unit(np.diff(points, axis=0))
    ahead = _unit(np.vstack([steps[:1], steps[:-1] + steps[1:], steps[-1:]]))
    second = _unit(np.cross(ahead, across))
    axes = np.stack([np.cross(second, ahead), second], axis=1)
    return loft(points[:, None] + np.reshape(scales, (-1, 1, 1)) * (section @ axes))


def beam(start: ArrayLike, end: ArrayLike, width: float, height: float) -> Manifold:
    """A level bar with chamfered edges."""
    return sweep(chamfered(height, width), np.array([start, end]), Z)


def rod(start: ArrayLike, end: ArrayLike, radii: ArrayLike, sides: int = 10) -> Manifold:
    """A round bar. Its radii are evenly spaced along it, or one for all."""
    path = np.linspace(np.asarray(start, float), np.asarray(end, float), max(np.size(radii), 2))
    across = np.eye(3)[np.abs(path[-1] - path[0]).round(9).argmin()]
    return sweep(circle(1, sides), path, across, radii)


def at_x(x: float, side_view: ArrayLike) -> Doubles:
    """Points (y, z) in space."""
    return np.insert(np.asarray(side_view, float), 0, x, axis=1)


def at_y(y: float, front_view: ArrayLike) -> Doubles:
    """Points (x, z) in space."""
    return np.insert(np.asarray(front_view, float), 1, y, axis=1)


def _unit(vectors: Doubles) -> Doubles:
    lengths: Doubles = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths


Pattern = Doubles  # (copies, 4, 4)


def combined(outer: Pattern, inner: Pattern) -> Pattern:
    """The whole of `inner`, at each place of `outer`."""
    return np.reshape(outer[:, None] @ inner, (-1, 4, 4))


ALONE: Pattern = np.eye(4)[None]
LEFT_AND_RIGHT: Pattern = np.array([np.eye(4), np.diag([-1, 1, 1, 1])])
FRONT_AND_BACK: Pattern = np.array([np.eye(4), np.diag([1, -1, 1, 1])])
CORNERS = combined(LEFT_AND_RIGHT, FRONT_AND_BACK)


def around(count: int, start: float = 0) -> Pattern:
    """A pattern of copies spaced evenly about the Z axis."""
    pattern = ALONE.repeat(count, axis=0)
    pattern[:, :3, :3] = [yaw_matrix(np.radians(start + 360 * k / count)) for k in range(count)]
    return pattern


def along(direction: ArrayLike, distances: ArrayLike) -> Pattern:
    """A pattern of copies at these multiples of `direction`."""
    return shifted(np.outer(np.asarray(distances, float), np.asarray(direction, float)))


def shifted(offsets: ArrayLike) -> Pattern:
    """A pattern of copies at these offsets."""
    steps = np.asarray(offsets, float)
    pattern = ALONE.repeat(len(steps), axis=0)
    pattern[:, :3, 3] = steps
    return pattern


def repeated(shape: Manifold, pattern: Pattern) -> Manifold:
    """All the copies as one solid."""
    return union(shape.transform(place[:3]) for place in pattern)
