"""A triangle mesh, made ready for drawing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError
from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.vectors import Matrix, Vector, cross, dot, minus

Floats = NDArray[np.float64]
Faces = NDArray[np.int32]
Indices = NDArray[np.int64]

_NO_VOLUME = 1e-12  # of a shell, in a mesh of unit size


class Mesh:
    """Holds copies of its arrays, which must not be changed.

    `smooth` averages the normals of the triangles that share a vertex; otherwise they are flat.
    `winding` is 1 if every shell is closed and wound outwards, -1 if all are inside out, or else 0.
    """

    __slots__ = ("faces", "normals", "smooth", "vertices", "winding")

    def __init__(self, vertices: ArrayLike, faces: ArrayLike, smooth: bool = False) -> None:
        self.vertices, self.faces = _checked(vertices, faces)
        self.smooth = bool(smooth)
        self.normals = np.zeros((len(self.vertices if smooth else self.faces), 3))
        volumes = np.empty(len(self.faces))
        _measure(_of_unit_size(self.vertices), self.faces, self.smooth, self.normals, volumes)
        self.winding = _winding(self.faces, volumes)

    @property
    def closed(self) -> bool:
        return self.winding != 0


def _checked(vertices: ArrayLike, faces: ArrayLike) -> tuple[Floats, Faces]:
    points, corners = np.array(vertices, float, order="C"), np.asarray(faces)
    if points.shape[1:] != (3,) or not np.isfinite(points).all():
        raise InputError("A mesh's vertices must be rows of 3 finite numbers.")
    if corners.shape[1:] != (3,) or corners.dtype.kind not in "iu":
        raise InputError("A mesh's faces must be rows of 3 whole numbers.")
    if corners.size and not 0 <= corners.min() <= corners.max() < len(points):
        raise InputError(f"A mesh's faces must count its {len(points):,} vertices from 0.")
    return points, np.array(corners, np.int32, order="C")


def _of_unit_size(vertices: Floats) -> Floats:
    """So that areas and volumes neither overflow nor vanish."""
    offsets: Floats = vertices / 2 - vertices[:1] / 2
    return offsets / (np.abs(offsets).max(initial=0) or 1)


def _winding(faces: Faces, volumes: Floats) -> int:
    starts, ends = faces.astype(np.int64).ravel(), faces[:, [1, 2, 0]].astype(np.int64).ravel()
    forth, back = starts << 32 | ends, ends << 32 | starts
    edges, twins = forth.argsort(), back.argsort()
    forth, back = forth[edges], back[twins]
    if not len(faces) or (forth != back).any() or (forth[1:] == forth[:-1]).any():
        return 0
    shell = np.arange(len(faces))
    _find_shells(edges // 3, twins // 3, shell)
    enclosed = np.bincount(shell, volumes, len(faces))[shell]
    return int(enclosed.min() > _NO_VOLUME) - int(enclosed.max() < -_NO_VOLUME)


@kernel
def row_of(table: Floats, index: int) -> Vector:
    row = np.uint64(index)  # numba would test a signed index for counting from the end
    return table[row, 0], table[row, 1], table[row, 2]


@kernel
def corners_of(table: Floats, faces: Faces, face: int) -> Matrix:
    a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
    return row_of(table, a), row_of(table, b), row_of(table, c)


@entry_point
def _measure(
    vertices: Floats, faces: Faces, smooth: bool, normals: Floats, volumes: Floats
) -> None:
    """Fill in unit normals, and six times the signed volume between each face and the origin."""
    for face in range(len(faces)):
        a, b, c = corners_of(vertices, faces, face)
        normal = cross(minus(b, a), minus(c, a))
        volumes[face] = dot(a, normal)
        for corner in range(3):
            for axis in range(3):
                normals[faces[face, corner] if smooth else face, axis] += normal[axis]
    for index in range(len(normals)):
        normal = row_of(normals, index)
        length = np.sqrt(dot(normal, normal))
        for axis in range(3):
            normals[index, axis] = normal[axis] / length if length > 0 else 0.0


@entry_point
def _find_shells(faces: Indices, neighbours: Indices, shell: Indices) -> None:
    """Union-find: give all the faces that hang together the lowest index among them."""
    for pair in range(len(faces)):
        a, b = _root(shell, faces[pair]), _root(shell, neighbours[pair])
        shell[max(a, b)] = min(a, b)
    for face in range(len(shell)):
        shell[face] = shell[shell[face]]


@kernel
def _root(shell: Indices, face: int) -> int:
    while shell[face] != face:
        shell[face] = shell[shell[face]]
        face = shell[face]
    return face
