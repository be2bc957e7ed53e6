"""Closed shapes from which parts are modelled."""

import functools
from collections.abc import Iterable

import numpy as np
from manifold3d import CrossSection, Manifold, Mesh64, OpType, triangulate
from numpy.typing import ArrayLike, NDArray

from assemblyworld.assembly import Floats
from assemblyworld.objects.outlines import chamfered, circle, region

Span = tuple[float, float]
X, Y, Z = np.eye(3)


def union(solids: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(solids), OpType.Add)


def loft(rings: ArrayLike) -> Manifold:
    """Skin over rings (rings, points, 3). The first and last must be flat."""
    points = np.asarray(rings, float)
    vertices, (count, size) = np.array(points.reshape(-1, 3)), points.shape[:2]
    ends = _cap(points[0])[:, ::-1], _cap(points[-1]) + (count - 1) * size
    faces = np.vstack([_skin(count, size), *ends]).astype(np.uint64)
    outwards = np.linalg.det(vertices[faces]).sum() > 0
    return Manifold(Mesh64(vertices, np.array(faces if outwards else faces[:, ::-1], order="C")))


def _cap(ring: Floats) -> NDArray[np.int64]:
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


def column(outline: Floats, profile: ArrayLike) -> Manifold:
    """The outline at each (scale, z) of a profile, which may turn back to make a hollow."""
    scales, heights = np.asarray(profile, float).T
    rings = np.empty((len(scales), len(outline), 3))
    rings[..., :2], rings[..., 2] = scales[:, None, None] * outline, heights[:, None]
    return loft(rings)


def turned(profile: ArrayLike, sides: int = 16) -> Manifold:
    """A profile of (radius, z), about the Z axis."""
    return column(circle(1, sides), profile)


def cylinder(radius: float, bottom: float, top: float, sides: int = 16) -> Manifold:
    return Manifold.cylinder(top - bottom, radius, radius, sides).translate((0, 0, bottom))


def ring(section: ArrayLike, sides: int = 24) -> Manifold:
    """A closed section of (radius, z), about the Z axis."""
    return region(section).revolve(sides)


def slab(outline: Floats, bottom: float, top: float, bevel: float) -> Manifold:
    """A centred outline, with its upper and lower edges eased."""
    inner = outline * (1 - bevel / np.abs(outline).max(axis=0))
    levels = (inner, bottom), (outline, bottom + bevel), (outline, top - bevel), (inner, top)
    return loft([np.column_stack([points, np.full(len(points), z)]) for points, z in levels])


def block(x: Span, y: Span, z: Span) -> Manifold:
    low, high = np.array([x, y, z]).T
    return Manifold.cube(high - low).translate(low)


def about(half: float, centre: float = 0) -> Span:
    return centre - half, centre + half


def egg(radii: ArrayLike, centre: ArrayLike, sides: int = 16) -> Manifold:
    return (
        Manifold.sphere(1, sides)
        .scale(np.full(3, radii, float))
        .translate(np.asarray(centre, float))
    )


def sheet(shape: CrossSection, normal: str, span: Span) -> Manifold:
    """Cut from a sheet that faces an axis. The shape's own axes are the other two, in order."""
    frame = {"x": (Y, Z, X), "y": (X, Z, Y), "z": (X, Y, Z)}[normal]
    return shape.extrude(span[1] - span[0]).transform(np.column_stack([*frame, frame[2] * span[0]]))


def sweep(section: Floats, path: ArrayLike, across: Floats, scales: ArrayLike = 1) -> Manifold:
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


def at_x(x: float, side_view: ArrayLike) -> Floats:
    """Points (y, z) in space."""
    return np.insert(np.asarray(side_view, float), 0, x, axis=1)


def at_y(y: float, front_view: ArrayLike) -> Floats:
    """Points (x, z) in space."""
    return np.insert(np.asarray(front_view, float), 1, y, axis=1)


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths
