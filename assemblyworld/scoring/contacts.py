"""Parts as solids, and what they do to each other: sink in, touch, or float free.

Lengths are in units of the task's scale divisor.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.vectors import (
    Doubles,
    Faces,
    Vector,
    corners_of,
    cross,
    dot,
    minus,
    row_of,
)
from assemblyworld.assembly import Part, sample_surface, triangle_areas
from assemblyworld.geometry import pca_frame
from assemblyworld.preparation import stream
from assemblyworld.registration import Motion
from assemblyworld.symmetry import tolerance_of

SURFACE_SAMPLES = 30_000

CONTACT_GAP, _CONTACT_POINTS = 0.02, 6000
PROBES, PROBE_DEPTH = 500, 0.005


class Shape:
    """A part in the principal frame of its surface."""

    def __init__(self, part: Part, points: Doubles, divisor: float) -> None:
        samples = sample_surface(part.vertices, part.faces, SURFACE_SAMPLES, stream(0, "robust"))
        origin, basis = pca_frame(samples)
        self.frame = Motion(basis, origin / divisor)  # into the task's coordinates
        self.faces = np.ascontiguousarray(part.faces, np.int32)
        self.vertices: Doubles = (part.vertices - origin) @ basis / divisor
        self.points: Doubles = (points - origin) @ basis / divisor  # any first few are well spread
        self.surface: Doubles = np.vstack([self.points, (samples - origin) @ basis / divisor])
        self.spreads: Doubles = self.surface[len(points) :].std(axis=0)
        self.low, self.high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        self.tolerance = tolerance_of(self.vertices)
        self.tree = cKDTree(self.surface)

    def in_box(self, points: Doubles, margin: float) -> NDArray[np.bool_]:
        """Whether each point lies within `margin` of the shape's box."""
        within: NDArray[np.bool_] = (points >= self.low - margin) & (points <= self.high + margin)
        return within[:, 0] & within[:, 1] & within[:, 2]


class Solid(NamedTuple):
    """A shape in a place."""

    shape: Shape
    place: Motion

    def moved(self, motion: Motion) -> "Solid":
        """The solid after a motion."""
        return Solid(self.shape, motion.after(self.place))

    def points(self, count: int | None = None) -> Doubles:
        """The first `count` of its samples, or all of them, in their places."""
        return self.place.apply(self.shape.points[:count])

    def nearest(self, points: Doubles) -> tuple[Doubles, Doubles]:
        """The distance of each point from this surface, and the place on it that is nearest."""
        gaps, found = self.shape.tree.query(self.place.inverse().apply(points))
        return gaps, self.place.apply(self.shape.surface[found])


def hausdorff(a: Solid, b: Solid, count: int | None = None) -> float:
    """The farthest that a sample of either surface lies from the other."""
    return float(max(a.nearest(b.points(count))[0].max(), b.nearest(a.points(count))[0].max()))


class Contacts(NamedTuple):
    """How the parts of an assembly meet."""

    sunk: Doubles  # the share of each part's surface that lies inside others
    loose: set[int]  # the parts outside the largest set of those that touch


def contacts_of(solids: Sequence[Solid], local_probes: Sequence[Doubles]) -> Contacts:
    """Find how deep each solid lies in the others, and which touch nothing of the main body."""
    inside = _burial(solids, local_probes)
    return Contacts(inside.any(axis=1).mean(axis=1), _loose_parts(solids, inside.max(axis=2)))


def probes(shape: Shape) -> Doubles:
    """Points just under the surface, so that parts which only touch do not count as sunk."""
    rng, areas = stream(0, "probes"), triangle_areas(shape.vertices, shape.faces)
    a, b, c = shape.vertices[shape.faces.T]
    normals = np.cross(b - a, c - a)
    volume = np.einsum("ij,ij->", a, normals) / 6  # negative if the faces are wound inwards
    depth = math.copysign(min(PROBE_DEPTH, abs(volume) / areas.sum() / 2), volume)
    drawn = rng.choice(len(areas), PROBES, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), PROBES)
    on_surface = np.einsum("ik,ikj->ij", weights, shape.vertices[shape.faces[drawn]])
    below: Doubles = on_surface - depth * normals[drawn] / (2 * areas[drawn, None])
    return below


def _burial(solids: Sequence[Solid], local_probes: Sequence[Doubles]) -> NDArray[np.bool_]:
    """Whether each probe of each solid lies inside each other one: (solids, others, probes)."""
    inside = np.zeros((len(solids), len(solids), PROBES), bool)
    for i, j in _neighbours(solids):
        shape, place = solids[j]
        points = place.inverse().after(solids[i].place).apply(local_probes[i])
        boxed = shape.in_box(points, 0.0)
        turns = np.empty(np.count_nonzero(boxed))
        _winding_numbers(shape.vertices, shape.faces, points[boxed], turns)
        inside[i, j, boxed] = np.abs(turns) > 0.5
    return inside


def _loose_parts(solids: Sequence[Solid], overlapping: NDArray[np.bool_]) -> set[int]:
    touching = overlapping.copy()
    for i, j in _neighbours(solids):
        if not (touching[i, j] or touching[j, i]):
            (shape, place), surface = solids[j], solids[i].shape.surface[:_CONTACT_POINTS]
            points = place.inverse().after(solids[i].place).apply(surface)
            near = points[shape.in_box(points, CONTACT_GAP)]
            gaps, _ = shape.tree.query(near, distance_upper_bound=CONTACT_GAP)
            touching[i, j] = np.isfinite(gaps).any()
    _, labels = connected_components(touching, directed=False)
    sizes = [1 + solid.shape.spreads.sum() / (2 * len(solids)) for solid in solids]  # to break ties
    return set(np.flatnonzero(labels != np.bincount(labels, sizes).argmax()).tolist())


def _neighbours(solids: Sequence[Solid]) -> list[tuple[int, int]]:
    """The ordered pairs whose bounding spheres are close enough for a contact."""
    centres = [solid.place.translation for solid in solids]
    radii = np.array([np.linalg.norm(solid.shape.vertices, axis=1).max() for solid in solids])
    close = cdist(centres, centres) <= radii[:, None] + radii + CONTACT_GAP
    return [(i, j) for i, j in np.argwhere(close).tolist() if i != j]


@entry_point
def _winding_numbers(vertices: Doubles, faces: Faces, points: Doubles, turns: Doubles) -> None:
    """How often the mesh wraps each point. Unlike counting crossings, it forgives holes."""
    for k in range(len(points)):
        total, point = 0.0, row_of(points, k)
        for face in range(len(faces)):
            a, b, c = corners_of(vertices, faces, face)
            total += _solid_angle(minus(a, point), minus(b, point), minus(c, point))
        turns[k] = total / (4 * math.pi)


@kernel
def _solid_angle(a: Vector, b: Vector, c: Vector) -> float:
    """Van Oosterom and Strackee's formula."""
    x, y, z = math.sqrt(dot(a, a)), math.sqrt(dot(b, b)), math.sqrt(dot(c, c))
    spread = x * y * z + dot(a, b) * z + dot(b, c) * x + dot(c, a) * y
    return 2 * math.atan2(dot(a, cross(b, c)), spread)
