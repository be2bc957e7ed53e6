"""A part's surface in its principal frame, and exact distances from points to it."""

import math

import numpy as np
from scipy.spatial import cKDTree

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.mesh import corners_of, row_of
from assembly_suite.raster.vectors import Matrix, Vector, apply, cross, dot, minus, times
from assemblyworld.assembly import Faces, Floats, Part
from assemblyworld.sampling import triangle_areas

TOLERANCE_SHARE, LEAST_TOLERANCE, MOST_TOLERANCE = 0.1, 0.01, 0.05
EXACT = 2e-5  # a gap that the rounding of stored vertices explains

_MOST_CORNERS = 500


def tolerance_of(vertices: Floats) -> float:
    """How far a part may lie from its target, given its vertices in its principal frame."""
    diagonal = np.linalg.norm(np.ptp(vertices, axis=0))
    return float(np.clip(TOLERANCE_SHARE * diagonal, LEAST_TOLERANCE, MOST_TOLERANCE))


class Surface:
    """Lengths are divided by the task's scale. Moments are integrals, which no sampling blurs."""

    def __init__(self, part: Part, samples: Floats, divisor: float) -> None:
        vertices = part.vertices / divisor
        areas = triangle_areas(vertices, part.faces)
        self.area = float(areas.sum())
        self.centroid, covariance = _moments(vertices, part.faces, areas / self.area)
        variances, axes = np.linalg.eigh(covariance)
        self.spreads: Floats = np.sqrt(variances[::-1].clip(0))
        self.axes: Floats = axes[:, ::-1] * np.sign(np.linalg.det(axes[:, ::-1]))

        self._vertices = (vertices - self.centroid) @ self.axes
        used = np.bincount(part.faces.ravel(), minlength=len(vertices)) > 0
        self.vertices: Floats = self._vertices[used]
        self.tolerance = tolerance_of(self.vertices)
        self._faces, self._boxes = _boxed(self._vertices, part.faces)
        # Samples cover the faces, and corners the details that are too small for a sample.
        corners = self.vertices[:: math.ceil(len(self.vertices) / _MOST_CORNERS)]
        probes = np.vstack([(samples / divisor - self.centroid) @ self.axes, corners])
        self._probes = probes[cKDTree(probes).indices]

    def gap_to(self, other: "Surface", rotation: Floats, limit: float) -> float:
        """How far this surface, once turned, strays from the other; infinite if beyond `limit`."""
        rotation = np.ascontiguousarray(rotation)
        return _farthest(self._probes, rotation, other._vertices, other._faces, other._boxes, limit)


def _moments(vertices: Floats, faces: Faces, shares: Floats) -> tuple[Floats, Floats]:
    """The centroid and the covariance of a thin shell."""
    sums = sum(vertices[corner] for corner in faces.T)
    centroid = shares @ sums / 3
    sums, centred = sums - 3 * centroid, vertices - centroid
    weights = np.bincount(faces.ravel(), np.repeat(shares, 3), len(vertices))
    return centroid, ((centred.T * weights) @ centred + (sums.T * shares) @ sums) / 12


def _boxed(vertices: Floats, faces: Faces) -> tuple[Faces, Floats]:
    """The faces in equal runs of neighbours, and the lowest and highest corner of each run."""
    middles = sum(vertices[corner] for corner in faces.T)
    length = math.isqrt(len(faces) // 4) + 1
    order = cKDTree(middles, leafsize=length).indices
    runs = faces[np.pad(order, (0, -len(order) % length), "edge")].reshape(-1, length, 3)
    columns = [column[runs.reshape(len(runs), -1)] for column in vertices.T]
    bounds = [bound(column, axis=1) for bound in (np.min, np.max) for column in columns]
    return runs.astype(np.int32), np.column_stack(bounds)


@entry_point
def _farthest(
    probes: Floats, rotation: Floats, vertices: Floats, runs: Faces, boxes: Floats, limit: float
) -> float:
    """A probe's search starts where the last one ended, and stops once it cannot be the worst."""
    turn = row_of(rotation, 0), row_of(rotation, 1), row_of(rotation, 2)
    worst, run = EXACT**2, 0
    for probe in range(len(probes)):
        point, least = apply(turn, row_of(probes, probe)), limit**2
        for _ in range(len(runs)):
            if _squared_gap_to_box(point, boxes, run) < least:
                least = _nearest_of(point, vertices, runs[run], least, worst)
                if least <= worst:
                    break
            run = run + 1 if run + 1 < len(runs) else 0
        if least >= limit**2:
            for axis in range(3):  # it will probably refute the next rotation too
                probes[0, axis], probes[probe, axis] = probes[probe, axis], probes[0, axis]
            return math.inf
        worst = max(worst, least)
    return math.sqrt(worst)


@kernel
def _squared_gap_to_box(point: Vector, boxes: Floats, box: int) -> float:
    x = max(boxes[box, 0] - point[0], point[0] - boxes[box, 3], 0.0)
    y = max(boxes[box, 1] - point[1], point[1] - boxes[box, 4], 0.0)
    z = max(boxes[box, 2] - point[2], point[2] - boxes[box, 5], 0.0)
    return float(x * x + y * y + z * z)


@kernel
def _nearest_of(
    point: Vector, vertices: Floats, faces: Faces, least: float, enough: float
) -> float:
    for face in range(len(faces)):
        least = _squared_gap_below(least, point, corners_of(vertices, faces, face))
        if least <= enough:
            break
    return least


@kernel
def _squared_gap_below(least: float, point: Vector, triangle: Matrix) -> float:
    """The squared distance to the triangle, or `least` if that is less."""
    a, b, c = minus(triangle[0], point), minus(triangle[1], point), minus(triangle[2], point)
    normal = cross(minus(b, a), minus(c, a))
    to_plane = dot(normal, a) ** 2 / (dot(normal, normal) + 1e-300)
    if to_plane >= least:
        return least
    if min(dot(cross(a, b), normal), dot(cross(b, c), normal), dot(cross(c, a), normal)) > 0:
        return to_plane
    return min(least, _to_edge(a, b), _to_edge(b, c), _to_edge(c, a))


@kernel
def _to_edge(a: Vector, b: Vector) -> float:
    """The squared distance from the origin."""
    back = minus(a, b)
    share = min(max(dot(a, back) / (dot(back, back) + 1e-300), 0.0), 1.0)
    nearest = minus(a, times(back, share))
    return dot(nearest, nearest)
