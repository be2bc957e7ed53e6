"""Cut polygons into triangles, keeping their order and winding."""

import numpy as np
from manifold3d import triangulate
from numpy.typing import NDArray

from assembly_suite.errors import InputError
from assemblyworld.assembly import Faces, Floats
from assemblyworld.limits import MAX_COORDINATE, MAX_TRIANGLES, MAX_VERTICES

Integers = NDArray[np.int64]
Polygons = tuple[Floats, Integers, Integers]  # vertices; all corners in a row; each face's count


def require_size(vertices: int, triangles: int) -> None:
    if triangles > MAX_TRIANGLES or vertices > MAX_VERTICES:
        raise InputError(
            f"is over the limit of {MAX_TRIANGLES:,} triangles or {MAX_VERTICES:,} vertices. "
            "Simplify it."
        )


def triangles_of(vertices: Floats, corners: Integers, sizes: Integers) -> Faces:
    if not len(sizes):
        raise InputError("has no faces. Export it as a surface mesh, not as points or lines.")
    if sizes.min() < 3:
        raise InputError(f"is damaged: face {sizes.argmin() + 1} has fewer than three corners.")
    require_size(len(vertices), int((sizes - 2).sum()))
    if not 0 <= corners.min() <= corners.max() < len(vertices):
        raise InputError(f"is damaged: a face names a vertex beyond its {len(vertices):,}.")
    if not (np.abs(vertices) <= MAX_COORDINATE).all():
        raise InputError(f"has a vertex that is NaN or beyond {MAX_COORDINATE:g}. Repair it.")
    if sizes.max() == 3:
        return corners.reshape(-1, 3).astype(np.int32)

    first_corner, first_triangle = np.cumsum(sizes) - sizes, np.cumsum(sizes - 2) - (sizes - 2)
    face = np.repeat(np.arange(len(sizes)), sizes - 2)
    hub = first_corner[face]
    spoke = hub + 1 + np.arange(len(face)) - first_triangle[face]
    fans: Integers = corners[np.column_stack([hub, spoke, spoke + 1])]
    a, b, c = vertices[fans.T]
    normals = np.cross(b - a, c - a)
    face_normals = np.add.reduceat(normals, first_triangle)
    # A fan covers its polygon unless one of its triangles is folded back.
    for k in np.unique(face[np.einsum("ij,ij->i", normals, face_normals[face]) < 0]):
        ring = corners[first_corner[k] :][: sizes[k]]
        fans[first_triangle[k] :][: sizes[k] - 2] = ring[_clip(vertices[ring], face_normals[k])]
    return fans.astype(np.int32)


def _clip(ring: Floats, normal: Floats) -> Integers:
    """Clip the ears of a concave polygon, seen from its front."""
    axis = int(np.abs(normal).argmax())
    plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    return np.asarray(triangulate([np.ascontiguousarray((ring - ring[0])[:, plane])]), np.int64)
