"""Notice parts that were saved each about its own origin, and so lie in a heap."""

from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType

from assemblyworld.assembly import Floats, Part
from assemblyworld.sampling import triangle_areas

# Distances from the origin, as shares of a part's extent.
_AT, _NEAR = 0.02, 0.2
# Of the volume of all parts but the largest, the share that lies inside others.
_TIGHT_FIT, _DEEP_OVERLAP = 0.02, 0.25


@np.errstate(all="ignore")  # a sheet has no volume, and preparation refuses what overflows
def is_heap(parts: Sequence[Part]) -> bool:
    """Whether all parts lie about the origin, and inside each other as no assembly's do.

    A bearing's rings share a centre too, so the overlap decides. Little is needed if the origin
    has the same place in every part.
    """
    low = np.array([part.vertices.min(axis=0) for part in parts])
    high = np.array([part.vertices.max(axis=0) for part in parts])
    extents = np.maximum(high - low, 1e-6 * (high - low).max(axis=1, keepdims=True))
    if not ((low <= _AT * extents) & (high >= -_AT * extents)).all():
        return False

    def at_origin(points: Floats, share: float = _AT) -> list[bool]:
        """On each axis, whether every part's point is."""
        return list((np.abs(points) <= share * extents).all(axis=0))

    middles, centres = (low + high) / 2, np.array([_centres(part) for part in parts]).swapaxes(0, 1)
    is_alike = np.any(
        [at_origin(points) for points in (low, high, middles, *centres)], axis=0
    ).all()
    if not (is_alike or len(parts) > 2 or all(at_origin(middles, _NEAR))):
        return False
    closed = [solid for solid in map(_solid, parts) if solid.volume() > 0]
    if is_alike:
        return len(closed) < len(parts) or _overlap(closed) > _TIGHT_FIT
    return len(closed) > 1 and _overlap(closed) > _DEEP_OVERLAP


def _centres(part: Part) -> list[Floats]:
    """The centres of its vertices, its surface and its volume."""
    corners = part.vertices[part.faces]
    areas, volumes = triangle_areas(part.vertices, part.faces), np.linalg.det(corners)
    sums = corners.sum(axis=1)
    centres = [areas @ sums / areas.sum() / 3, volumes @ sums / volumes.sum() / 4]
    return [part.vertices.mean(axis=0), *centres]


def _solid(part: Part) -> Manifold:
    """It is empty unless the part is a closed surface."""
    vertices, merged = np.unique(part.vertices, axis=0, return_inverse=True)
    faces = merged.ravel()[part.faces]
    if np.linalg.det(vertices[faces]).sum() < 0:
        faces = faces[:, ::-1]
    try:
        return Manifold(Mesh64(vertices, np.ascontiguousarray(faces, np.uint64)))
    except ManifoldError:
        return Manifold()


def _overlap(solids: list[Manifold]) -> float:
    volumes = sorted(solid.volume() for solid in solids)
    shared = sum(volumes) - Manifold.batch_boolean(solids, OpType.Add).volume()
    return float(shared / sum(volumes[:-1]))
