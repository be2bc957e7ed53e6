"""Bring one cloud onto another by a rigid motion: symmetric ICP from many starts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesvd
from scipy.spatial import cKDTree

from assemblyworld.assembly import Floats
from assemblyworld.geometry import pca_frame
from assemblyworld.neighbours import find_nearest, plant

MOST_ITERATIONS = 100
LEAST_IMPROVEMENT = 1e-9

_SIGNED_PERMUTATIONS = (
    np.eye(3)[:, order] * signs
    for order in itertools.permutations(range(3))
    for signs in itertools.product((-1, 1), repeat=3)
)
AXIS_TURNS = np.array([turn for turn in _SIGNED_PERMUTATIONS if np.linalg.det(turn) > 0])


class Motion(NamedTuple):
    rotation: Floats
    translation: Floats

    def apply(self, points: Floats) -> Floats:
        return points @ self.rotation.T + self.translation

    def after(self, first: "Motion") -> "Motion":
        return Motion(self.rotation @ first.rotation, self.apply(first.translation))

    def inverse(self) -> "Motion":
        return Motion(self.rotation.T, -self.translation @ self.rotation)


@dataclass(frozen=True, eq=False)
class Descent:
    """The best that ICP visited from one start."""

    motion: Motion
    chamfer: float
    best_iteration: int
    iterations: int
    converged: bool


def pca_starts(cloud: Floats, target: Floats) -> Iterator[Motion]:
    """The 24 motions that lay the principal axes of `cloud` along those of `target`."""
    (centre, basis), (target_centre, target_basis) = pca_frame(cloud), pca_frame(target)
    for rotation in target_basis @ AXIS_TURNS @ basis.T:
        yield Motion(rotation, target_centre - rotation @ centre)


def best_rotation(covariance: Floats) -> Floats:
    """Kabsch's rotation, given the sum of outer products of centred targets and points."""
    left, _, right, _ = dgesvd(covariance)  # NumPy's wrapper costs several times the work
    rotation: Floats = left @ right
    if np.linalg.det(rotation) < 0:
        rotation -= 2 * np.outer(left[:, 2], right[2])
    return rotation


class _Side:
    """One of the two clouds: centred, with its octree and its points' neighbours in the other."""

    def __init__(self, cloud: Floats, reach: float) -> None:
        self.centre = cloud.mean(axis=0)
        points = (cloud - self.centre)[cKDTree(cloud).indices]  # neighbours together in memory
        self.tree = plant(points, reach)
        self._homogeneous = np.column_stack([points, np.ones(len(points))])
        self._homes = np.zeros(len(points), np.uint32)
        self._moved, self._found = np.empty_like(points), np.empty_like(points)

    def pair_with(self, other: "_Side", motion: Motion) -> tuple[float, Floats, Floats]:
        """The mean squared gap, the sum of neighbour ⊗ point, and the sum of the neighbours."""
        matrix = np.empty((4, 3))
        matrix[:3], matrix[3] = motion.rotation.T, motion.translation
        np.matmul(self._homogeneous, matrix, out=self._moved)
        gap = find_nearest(other.tree, self._moved, self._homes, self._found)
        sums = self._found.T @ self._homogeneous
        return gap, sums[:, :3], sums[:, 3]


class Registration:
    """Each cloud is searched where it lies, so that its octree serves every start.

    Inside, a motion's translation runs from the one centre to the other.
    """

    def __init__(self, cloud: Floats, target: Floats) -> None:
        reach = 2 * max(np.linalg.norm(np.ptp(points, axis=0)) for points in (cloud, target))
        self._cloud, self._target = _Side(cloud, reach), _Side(target, reach)
        self._pairs = len(cloud) + len(target)

    def descend(self, start: Motion, good_enough: float = -1.0) -> Descent:
        """Refine `start` until it stops improving, or its Chamfer distance is `good_enough`."""
        centre, target_centre = self._cloud.centre, self._target.centre
        best = Motion(start.rotation, start.apply(centre) - target_centre)
        chamfer, fitted = self._step(best)
        least, iteration, best_iteration, converged = chamfer, 0, 0, False
        while iteration < MOST_ITERATIONS and not converged and least > good_enough:
            iteration, motion, previous = iteration + 1, fitted, chamfer
            chamfer, fitted = self._step(motion)
            if chamfer < least:
                best, least, best_iteration = motion, chamfer, iteration
            converged = previous - chamfer < LEAST_IMPROVEMENT
        outside = Motion(best.rotation, best.apply(-centre) + target_centre)
        return Descent(outside, least, best_iteration, iteration, converged)

    def _step(self, motion: Motion) -> tuple[float, Motion]:
        """The Chamfer distance under `motion`, and the motion that best fits its pairs."""
        forth, products, target_sum = self._cloud.pair_with(self._target, motion)
        back, back_products, point_sum = self._target.pair_with(self._cloud, motion.inverse())
        # The centred clouds themselves add nothing to the sums.
        covariance = products + back_products.T - np.outer(target_sum, point_sum) / self._pairs
        rotation = best_rotation(covariance)
        return forth + back, Motion(rotation, (target_sum - rotation @ point_sum) / self._pairs)
