"""Points on a mesh: drawn evenly by area, then thinned to those farthest apart."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from assemblyworld.assembly import Faces, Floats

Indices = NDArray[np.int64]

_SLICE = 32  # points that are passed over together


def triangle_areas(vertices: Floats, faces: Faces) -> Floats:
    corner = vertices[faces[:, 0]]
    normals = np.cross(vertices[faces[:, 1]] - corner, vertices[faces[:, 2]] - corner)
    areas: Floats = np.linalg.norm(normals, axis=1) / 2
    return areas


def sample_surface(vertices: Floats, faces: Faces, count: int, rng: np.random.Generator) -> Floats:
    areas = triangle_areas(vertices, faces)
    a, b, c = vertices[faces[rng.choice(len(faces), count, p=areas / areas.sum())].T]
    u, v = rng.random((count, 2)).T[:, :, None]
    root = np.sqrt(u)
    samples: Floats = (1 - root) * a + root * (1 - v) * b + root * v * c
    return samples


def farthest_points(points: Floats, count: int, first: int) -> Indices:
    """From `first` on, each index is that of the point farthest from all chosen before it.

    The lowest index wins a tie. It is quickest where the points spread most along X.
    """
    order = np.argsort(points[:, 0])
    slices = -(-len(points) // _SLICE)
    chosen = np.empty(count, np.int64)
    chosen[0] = np.flatnonzero(order == first)[0]
    gaps, widest = np.full(len(points), np.inf), np.arange(slices) * _SLICE
    _choose(points[order], order, gaps, widest, chosen)
    return order[chosen]


@entry_point
def _choose(points: Floats, rank: Indices, gaps: Floats, widest: Indices, chosen: Indices) -> None:
    """`points` ascend in X, so a new choice narrows the gaps of only the slices near it."""
    for turn in range(1, len(chosen)):
        last = chosen[turn - 1]
        x, reach, best = points[last, 0], gaps[last], last
        gaps[last] = -1.0
        for index in range(len(widest)):
            start, stop = index * _SLICE, min((index + 1) * _SLICE, len(points))
            if max(points[start, 0] - x, x - points[stop - 1, 0], 0.0) ** 2 <= reach:
                widest[index] = _narrow(points, rank, gaps, start, stop, last)
            if _is_farther(gaps, rank, widest[index], best):
                best = widest[index]
        chosen[turn] = best


@kernel
def _narrow(points: Floats, rank: Indices, gaps: Floats, start: int, stop: int, last: int) -> int:
    """Update a slice for the choice of `last`, and return its point with the widest gap."""
    x, y, z = points[last, 0], points[last, 1], points[last, 2]
    widest = start
    for i in range(start, stop):
        gap = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
        gaps[i] = min(gaps[i], gap)
        if _is_farther(gaps, rank, i, widest):
            widest = i
    return widest


@kernel
def _is_farther(gaps: Floats, rank: Indices, i: int, j: int) -> bool:
    return bool(gaps[i] > gaps[j] or (gaps[i] == gaps[j] and rank[i] < rank[j]))
