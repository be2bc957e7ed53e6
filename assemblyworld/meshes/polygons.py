"""What the readers of meshes give, and the cutting of polygons into triangles, in order."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from manifold3d import triangulate
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError
from assembly_suite.raster.vectors import Doubles, Faces
from assemblyworld.limits import MAX_COORDINATE, MAX_NODES, MAX_TRIANGLES, MAX_VERTICES

Integers = NDArray[np.int64]


class Polygons(NamedTuple):
    """A file's faces, as it lists them."""

    vertices: Doubles
    corners: Integers  # of all the faces, in a row
    sizes: Integers  # the number of each face's corners
    names: tuple[str, ...] = ()  # of the objects in the file, if it tells any apart
    owners: Integers | None = None  # each face's object


class TriangleMesh(NamedTuple):
    """Vertices (vertices, 3) and faces (triangles, 3)."""

    vertices: Doubles
    faces: Faces


class Node(NamedTuple):
    """A mesh in its place. Instances share their mesh."""

    mesh_name: str
    mesh: TriangleMesh
    placement: Doubles  # 4 × 4, into the scene


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Word a library's failure as damage. Parsers raise, and warn of, whatever comes up."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except MemoryError:
        raise InputError("needs more memory than there is. Simplify it.") from None
    except Exception:
        raise InputError(f"is empty, damaged or cut short: it cannot be read as {kind}.") from None


def triangle_mesh(vertices: ArrayLike, faces: ArrayLike) -> TriangleMesh:
    """Check a library's arrays, and make a mesh of them."""
    corners = np.asarray(faces, np.int64)
    return mesh_of(Polygons(np.asarray(vertices, float), corners.ravel(), np.full(len(corners), 3)))


def named_apart(nodes: Iterable[tuple[str, Node]]) -> dict[str, Node]:
    """Give each node its own name. Repeats are numbered as in glTF: leg, leg_1, leg_2."""
    listed, named = list(nodes), dict[str, Node]()
    given, copies = {name for name, _ in listed}, Counter[str]()
    for name, node in listed:
        free = name
        while free in named or (free != name and free in given):
            copies[name] += 1
            free = f"{name}_{copies[name]}"
        named[free] = node
    return named


def mesh_of(polygons: Polygons) -> TriangleMesh:
    """Cut polygons into a mesh.

    The vertices stay in order and unmerged, less any that no face uses.
    """
    vertices, faces = polygons.vertices, triangles_of(*polygons[:3])
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    return TriangleMesh(vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[faces])


def require_size(vertices: int, triangles: int) -> None:
    """Refuse a mesh with too many vertices or triangles."""
    if triangles > MAX_TRIANGLES or vertices > MAX_VERTICES:
        raise InputError(
            f"is over the limit of {MAX_TRIANGLES:,} triangles or {MAX_VERTICES:,} vertices. "
            "Simplify it."
        )


def require_nodes(count: int) -> None:
    """Refuse a file with too many objects or nodes."""
    if count > MAX_NODES:
        raise InputError(f"is over the limit of {MAX_NODES:,} objects or nodes. Join some of them.")


def triangles_of(vertices: Doubles, corners: Integers, sizes: Integers) -> Faces:
    """Check polygons, and cut them into triangles in their order."""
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


def _clip(ring: Doubles, normal: Doubles) -> Integers:
    """Clip the ears of a concave polygon, seen from its front."""
    axis = int(np.abs(normal).argmax())
    plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    return np.asarray(triangulate([np.ascontiguousarray((ring - ring[0])[:, plane])]), np.int64)
