"""A task's target as the tables that the kernels of progress read."""

import itertools
from typing import NamedTuple

import numpy as np

from assembly_suite.raster.vectors import Doubles, Indices
from assemblyworld.geometry import rotation_matrix
from assemblyworld.symmetry import Surface, Symmetry, kinds_of, symmetry_of
from assemblyworld.task import Task

CENTROID = 3  # the row of a placement that follows the three rows of its rotation
OWN = -1  # in place of a range of parts: the one that is laid on the anchor

_TIP = 0.5  # how far along an axis its landmark lies
_GOOD_LEVER, _LEAST_LEVER = 0.05, 1e-4  # of a triangle's corner about the corners before it
_MOST_ANCHORS, _FEWEST_TRIANGLES, _USUAL_MOTIONS = 8, 3, 64


class Goal(NamedTuple):
    """A task's target, with a row for each scored part, sorted by kind.

    Lengths are divided by the task's scale. A *landmark* is a part's centroid or the tip of one of
    its axes. Each *triangle* joins three landmarks of the target, of which the first is the
    centroid of a large part, its *anchor*.
    """

    parts: Indices  # (rows,): the part's index in the task
    kinds: Indices  # (rows, 2): the range of the rows of its kind
    at_rest: Doubles  # (rows, 4, 3): the placement of its kind's shape at the identity pose
    centroids: Doubles  # (rows, 3), as assembled
    tolerances: Doubles  # (rows,)
    inertias: Doubles  # (rows,): the trace of the matrix that turns an angle into a length
    orientations: Doubles  # (any, 3, 3): each one that is right, times that matrix
    right: Indices  # (rows, 2): the range of the row's `orientations`
    landmarks: Doubles  # (any, 3), in the axes of their kind
    triangles: Doubles  # (triangles, 3, 3): the corners, as assembled
    corners: Indices  # (triangles, 3, 4): the ranges of rows and `landmarks` that may be there
    most_motions: int
    divisor: float


class _Row(NamedTuple):
    part: int
    kind: tuple[int, int]
    at_rest: Doubles
    target: Doubles
    area: float
    tolerance: float
    inertia: Doubles
    symmetry: Symmetry
    landmarks: list[tuple[int, int]]  # ranges: the centroid, then the tips of two axes


_Corner = tuple[int, int]  # a row, and which of its landmarks


def goal_of(task: Task) -> Goal:
    """Tabulate a task's target."""
    rows, landmarks = _rows(task)
    triangles = _triangles(rows)
    orientations = [row.target[:CENTROID] @ row.symmetry.turns @ row.inertia for row in rows]
    ends = np.cumsum([0, *map(len, orientations)])
    return Goal(
        parts=np.array([row.part for row in rows]),
        kinds=np.array([row.kind for row in rows]),
        at_rest=np.array([row.at_rest for row in rows]),
        centroids=np.array([row.target[CENTROID] for row in rows]),
        tolerances=np.array([row.tolerance for row in rows]),
        inertias=np.array([row.inertia.trace() for row in rows]),
        orientations=np.concatenate(orientations),
        right=np.column_stack([ends[:-1], ends[1:]]),
        landmarks=landmarks,
        triangles=np.array([[_position(rows, corner) for corner in each] for each in triangles]),
        corners=np.array([_choices(rows, triangle) for triangle in triangles]),
        most_motions=8 * (len(rows) + sum(_motions(rows, triangle) for triangle in triangles)),
        divisor=task.scale_divisor,
    )


def _rows(task: Task) -> tuple[list[_Row], Doubles]:
    surfaces, scored = task.surfaces(), task.scored
    turns, shifts = rotation_matrix(task.gt_poses[:, 3:]), task.gt_poses[:, :3] / task.scale_divisor
    rows: list[_Row] = []
    landmarks: list[Doubles] = []
    for members, rotations in kinds_of(surfaces):
        shape = surfaces[members[0]]
        symmetry, kind = symmetry_of(shape), (len(rows), len(rows) + len(members))
        ranges = []
        for orbit in _landmarks(symmetry):
            ranges.append((len(landmarks), len(landmarks) + len(orbit)))
            landmarks.extend(orbit)
        traits = shape.area, shape.tolerance, _inertia(shape, symmetry), symmetry, ranges
        for member, rotation in zip(members, rotations, strict=True):
            part, surface = scored[member], surfaces[member]
            axes, centroid = surface.axes @ rotation @ symmetry.frame, surface.centroid
            target = np.vstack([turns[part] @ axes, turns[part] @ centroid + shifts[part]])
            rows.append(_Row(part, kind, np.vstack([axes, centroid]), target, *traits))
    return rows, np.array(landmarks)


def _landmarks(symmetry: Symmetry) -> list[Doubles]:
    """The centroid, and all the places to which the symmetries carry the tip of each axis."""
    orbits = [np.zeros((1, 3))]
    for axis in range(2):
        tips = symmetry.turns[: None if axis < symmetry.fixed_axes else 1, :, axis]
        orbits.append(_TIP * tips[np.unique(tips.round(4), axis=0, return_index=True)[1]])
    return orbits


def _inertia(surface: Surface, symmetry: Symmetry) -> Doubles:
    """Squared lever arms, such that a turn is about as long as the farthest that a vertex moves."""
    vertices, turns = surface.vertices @ symmetry.frame, symmetry.turns
    if symmetry.fixed_axes < 2:
        return np.diag([symmetry.fixed_axes * (vertices**2).sum(axis=1).max(), 0, 0])
    even: Doubles = (turns * (vertices**2).max(axis=0) @ turns.swapaxes(1, 2)).mean(axis=0)
    return even


def _triangles(rows: list[_Row]) -> list[tuple[_Corner, ...]]:
    """Those of the largest parts first, for as long as they give few motions to try."""
    by_size = sorted(range(len(rows)), key=lambda row: -rows[row].area)
    chosen: dict[tuple[_Corner, ...], int] = {}
    ranks = range(min(len(rows), _MOST_ANCHORS))
    for anchor, helper in sorted(itertools.product(ranks, ranks), key=max):
        triangle = _triangle(rows, [by_size[anchor], by_size[helper], *by_size])
        if triangle not in chosen:
            motions = _motions(rows, triangle)
            if len(chosen) >= _FEWEST_TRIANGLES and sum(chosen.values()) + motions > _USUAL_MOTIONS:
                break
            chosen[triangle] = motions
    return list(chosen)


def _triangle(rows: list[_Row], order: list[int]) -> tuple[_Corner, ...]:
    """The anchor's own axes where its shape fixes them, and else the next parts' landmarks."""
    anchor = order[0]
    corners, origin = [(anchor, 0)], rows[anchor].target[CENTROID]
    if rows[anchor].symmetry.fixed_axes == 2:
        return (anchor, 0), (anchor, 1), (anchor, 2)
    offered = [(row, k) for row in order for k in range(rows[row].symmetry.fixed_axes + 1)]
    arms = np.array([_position(rows, corner) for corner in offered]) - origin
    for axis in (1, 2):
        levers = np.linalg.norm(arms, axis=1)
        best = int(levers.clip(max=_GOOD_LEVER).argmax())
        if levers[best] < _LEAST_LEVER:  # the whole object may spin, so that any direction will do
            corners.append((anchor, axis))
        else:
            corners.append(offered[best])
            arms = arms - np.outer(arms @ arms[best], arms[best]) / levers[best] ** 2
    return tuple(corners)


def _position(rows: list[_Row], corner: _Corner) -> Doubles:
    target, landmark = rows[corner[0]].target, corner[1]
    position: Doubles = target[CENTROID] + (landmark and _TIP * target[:CENTROID, landmark - 1])
    return position


def _choices(rows: list[_Row], triangle: tuple[_Corner, ...]) -> list[tuple[int, ...]]:
    anchor = triangle[0][0]
    return [
        (*((OWN, OWN) if row == anchor and k else rows[row].kind), *rows[row].landmarks[k])
        for row, k in triangle
    ]


def _motions(rows: list[_Row], triangle: tuple[_Corner, ...]) -> int:
    """About how many triangles of a scene will have this one's shape."""
    anchors, *others = np.array(_choices(rows, triangle))
    count = anchors[1] - anchors[0]
    for first, last, start, stop in others:
        count *= (stop - start) * (1 + (last - first > 1))
    return int(count)
