"""Each part as a thin shell: its centroid, principal axes and moments.

They are exact integrals, so congruent parts agree however they are triangulated.
"""

from typing import NamedTuple

import numpy as np

from assembly_suite.raster.vectors import Doubles
from assemblyworld.assembly import Part
from assemblyworld.task import Task, per_task

_TIED = 1e-5  # the relative gap under which two spreads count as equal
_BALANCED = 1e-4  # the skew under which a part counts as leaning neither way

# Strang and Fix's rule, which integrates cubics over a triangle exactly.
_NODES = np.array([[5, 5, 5], [9, 3, 3], [3, 9, 3], [3, 3, 9]]) / 15
_WEIGHTS = np.array([-27, 25, 25, 25]) / 48


class Shapes(NamedTuple):
    """The moments of each part at the identity pose. Axes run from the longest to the thinnest."""

    areas: Doubles  # (parts,)
    centroids: Doubles  # (parts, 3)
    axes: Doubles  # (parts, 3, 3), a right-handed basis in columns
    spreads: Doubles  # (parts, 3), the standard deviation along each axis
    skews: Doubles  # (parts, 3), the mean of x |x|² along each axis, free of scale
    extents: Doubles  # (parts, 3), how far the vertices reach from the centroid along each axis


@per_task
def shapes_of(task: Task) -> Shapes:
    """Measure each of the task's parts."""
    return Shapes(*map(np.array, zip(*map(_measure, task.parts), strict=True)))


def _measure(part: Part) -> tuple[float, Doubles, Doubles, Doubles, Doubles, Doubles]:
    corners = part.vertices[part.faces.T]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    areas = np.linalg.norm(normals, axis=1) / 2
    nodes = (_NODES @ corners.reshape(3, -1)).reshape(-1, 3)
    weights = np.outer(_WEIGHTS, areas / areas.sum()).ravel()
    centroid = weights @ nodes
    nodes -= centroid
    second = (nodes.T * weights) @ nodes
    third = (weights * np.einsum("ij,ij->i", nodes, nodes)) @ nodes / second.trace() ** 1.5

    variances, axes = np.linalg.eigh(second)
    largest = np.argmax(areas > areas.max() * (1 - _TIED))
    _break_ties(variances, axes, corners[:, largest], normals[largest])
    axes = _point_along_skew(axes[:, ::-1], third)
    extents = np.abs((part.vertices - centroid) @ axes).max(axis=0)
    return areas.sum(), centroid, axes, np.sqrt(variances[::-1].clip(0)), third @ axes, extents


def _break_ties(variances: Doubles, axes: Doubles, triangle: Doubles, normal: Doubles) -> None:
    """Where any axes would do, as across a square leg, square them up with a large triangle."""
    low, high = np.diff(variances) < _TIED * variances[1:]
    if low or high:
        edge = min(triangle - triangle[[1, 2, 0]], key=lambda side: side @ side)
        guide = 2 * np.outer(edge, edge) / (edge @ edge)
        guide += np.outer(normal, normal) / (normal @ normal)
        tied = axes[:, 0 if low else 1 : 3 if high else 2]
        tied[:] = tied @ np.linalg.eigh(tied.T @ guide @ tied)[1]


def _point_along_skew(axes: Doubles, third: Doubles) -> Doubles:
    """Two axes point the way that the part leans; the least telling one makes them right-handed."""
    skew = third @ axes
    skew[np.abs(skew) < _BALANCED] = 0
    # Where the part does not lean, the solver's choice of sign must not show.
    fallback = axes[np.abs(axes).argmax(axis=0), range(3)]
    signed: Doubles = axes * np.sign(np.where(skew == 0, fallback, skew))
    signed[:, np.abs(skew).argmin()] *= np.sign(np.linalg.det(signed))
    return signed
