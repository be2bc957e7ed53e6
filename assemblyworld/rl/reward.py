"""Progress: how nearly each pair of parts lies as some pair of the same kinds does in the target.

A pair is described by a few lengths that no rigid motion changes. They come from the parts' moments
alone, so a symmetry of a part changes none of them. Nothing is registered, so the pairs that are
right keep their credit when another part strays.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.mesh import row_of
from assembly_suite.raster.vectors import Matrix, Vector, apply, cross, dot, minus
from assemblyworld.assembly import Floats
from assemblyworld.geometry import rotation_matrix
from assemblyworld.scene.memo import per_task
from assemblyworld.scene.shapes import Shapes, shapes_of
from assemblyworld.scene.state import Scene
from assemblyworld.task import Task

Indices = NDArray[np.int64]

HALF_CREDIT = 0.25  # the mismatch, in scene units, at which a pair earns a half
WORST_SHARE = 0.2  # of the worst pair, without which two legs in one corner would cost little
_ALIKE = 1e-3  # the relative difference within which parts are of one kind
_CLEAR_SKEW = 0.05  # parts with much more than this lean fully
_LENGTHS = 9

# The rows of a part's table. The first three are its axes.
_CENTROID, _LEAN, _LONG, _THIN = 3, 4, 5, 6


class _Goal(NamedTuple):
    parts: Floats  # (parts, 7, 3)
    levers: Floats  # (parts,), which turn an angle into a length
    pairs: Indices  # (pairs, 2), sorted by the kinds of their parts
    bounds: Indices  # where each run of pairs of the same kinds starts, and where the last ends
    relations: Floats  # (pairs, _LENGTHS), as assembled


def progress(scene: Scene) -> float:
    """Above 0, and 1 for a perfect assembly wherever it stands."""
    goal = _goal(scene.task)
    if not len(goal.pairs):
        return 1.0
    relations = _relations(goal, scene.rotations, scene.poses)
    return min(_agreement(relations, goal.relations, goal.bounds), 1.0)


@per_task
def _goal(task: Task) -> _Goal:
    shapes, scored = shapes_of(task), task.scored
    kinds = _kinds(shapes)
    pairs = np.array([(i, j) for i in scored for j in scored if i != j], np.int64).reshape(-1, 2)
    keys = kinds[pairs] @ (len(kinds), 1)
    bounds = np.append(0, np.unique(keys, return_counts=True)[1].cumsum())
    pairs = pairs[keys.argsort(kind="stable")]
    goal = _Goal(_tabulate(shapes), 2 * shapes.spreads[:, 0], pairs, bounds, np.empty(0))
    rotations = rotation_matrix(task.gt_poses[:, 3:])
    return goal._replace(relations=_relations(goal, rotations, task.gt_poses))


def _kinds(shapes: Shapes) -> Indices:
    """For each part, the first one that has the same area and moments."""
    skews = np.linalg.norm(shapes.skews, axis=1) * shapes.spreads[:, 0]
    traits = np.column_stack([np.sqrt(shapes.areas), shapes.spreads, skews])
    gaps = np.abs(traits[:, None] - traits).max(axis=-1)
    kinds: Indices = (gaps <= _ALIKE * shapes.spreads[:, :1]).argmax(axis=1)
    return kinds


def _tabulate(shapes: Shapes) -> Floats:
    """Axes of equal spread get equal weights, so it does not matter how they were chosen."""
    spreads = shapes.spreads / shapes.spreads[:, :1]
    skews = np.einsum("nij,nj->ni", shapes.axes, shapes.skews)
    leans = skews / np.hypot(np.linalg.norm(skews, axis=1, keepdims=True), _CLEAR_SKEW)
    axes = shapes.axes.transpose(2, 0, 1)
    return np.stack([*axes, shapes.centroids, leans, spreads - spreads[:, 2:], 1 - spreads], axis=1)


def _relations(goal: _Goal, rotations: Floats, poses: Floats) -> Floats:
    parts = goal.parts.copy()
    parts[:, :_LONG] = parts[:, :_LONG] @ rotations.swapaxes(1, 2)
    parts[:, _CENTROID] += poses[:, :3]
    relations = np.empty((len(goal.pairs), _LENGTHS))
    _relate(parts, goal.levers, goal.pairs, relations)
    return relations


@entry_point
def _relate(parts: Floats, levers: Floats, pairs: Indices, relations: Floats) -> None:
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        lengths = _relation(parts[i], parts[j], min(levers[i], levers[j]))
        for k in range(_LENGTHS):
            relations[pair, k] = lengths[k]


@kernel
def _relation(part: Floats, other: Floats, lever: float) -> tuple[float, ...]:
    """Where `other` lies and which way it points, as `part` sees it."""
    offset = minus(row_of(other, _CENTROID), row_of(part, _CENTROID))
    lean, other_lean = row_of(part, _LEAN), row_of(other, _LEAN)
    return (
        math.sqrt(dot(offset, offset)),
        _reach(part, _LONG, offset),
        _reach(part, _THIN, offset),
        dot(lean, offset),
        dot(cross(lean, other_lean), offset),
        lever * dot(lean, other_lean),
        lever * _reach(part, _LONG, other_lean),
        lever * _overlap(part, _LONG, other),
        lever * _overlap(part, _THIN, other),
    )


@kernel
def _reach(part: Floats, weights: int, vector: Vector) -> float:
    """The length of a vector along the part's long axes, or along its thin ones."""
    x, y, z = apply(_axes(part), vector)
    weighted = x * part[weights, 0], y * part[weights, 1], z * part[weights, 2]
    return math.sqrt(dot(weighted, weighted))


@kernel
def _overlap(part: Floats, weights: int, other: Floats) -> float:
    """The same for the long axes of the other part. Its last axis is never long."""
    first = other[_LONG, 0] * _reach(part, weights, row_of(other, 0))
    second = other[_LONG, 1] * _reach(part, weights, row_of(other, 1))
    return math.sqrt(first * first + second * second)


@kernel
def _axes(part: Floats) -> Matrix:
    return row_of(part, 0), row_of(part, 1), row_of(part, 2)


@entry_point
def _agreement(actual: Floats, wanted: Floats, bounds: Indices) -> float:
    """Both ways, as in a Chamfer distance: repeating one good pair does not make up for another."""
    total, worst = 0.0, 1.0
    for run in range(len(bounds) - 1):
        start, end = bounds[run], bounds[run + 1]
        for pair in range(start, end):
            there = _credit(actual, pair, wanted, start, end)
            back = _credit(wanted, pair, actual, start, end)
            total, worst = total + (there + back) / 2, min(worst, there, back)
    return (1 - WORST_SHARE) * total / len(actual) + WORST_SHARE * worst


@kernel
def _credit(these: Floats, pair: int, those: Floats, start: int, end: int) -> float:
    least = math.inf
    for candidate in range(start, end):
        squares = 0.0
        for k in range(_LENGTHS):
            squares += (these[pair, k] - those[candidate, k]) ** 2
            if squares >= least:
                break
        least = min(least, squares)
    return HALF_CREDIT / (HALF_CREDIT + math.sqrt(least))
