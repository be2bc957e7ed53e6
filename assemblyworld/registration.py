"""Bring one cloud onto another by a rigid motion: symmetric ICP from many starts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
    left, _, right = np.linalg.svd(covariance)
    rotation: Floats = left @ right
    if np.linalg.det(rotation) < 0:
        rotation -= 2 * np.outer(left[:, 2], right[2])
    return rotation


class Registration:
    """Neither cloud is ever moved: each is searched where it lies, so its octree serves all starts.

    Inside, both are centred, and a motion's translation runs from one centre to the other.
    """

    def __init__(self, cloud: Floats, target: Floats) -> None:
        self._centre, self._target_centre = cloud.mean(axis=0), target.mean(axis=0)
        self._cloud, self._target = cloud - self._centre, target - self._target_centre
        reach = 3 * max(np.linalg.norm(c, axis=1).max() for c in (self._cloud, self._target))
        self._trees = plant(self._cloud, reach), plant(self._target, reach)
        self._homes = np.zeros(len(cloud), np.uint32), np.zeros(len(target), np.uint32)
        self._found_targets, self._found_points = np.empty(cloud.shape), np.empty(target.shape)

    def descend(self, start: Motion, good_enough: float = -1.0) -> Descent:
        """Refine `start` until it stops improving, or its Chamfer distance is `good_enough`."""
        motion = best = Motion(start.rotation, start.apply(self._centre) - self._target_centre)
        chamfer = least = self._pair_up(motion)
        iteration, best_iteration, converged = 0, 0, False
        while iteration < MOST_ITERATIONS and not converged and least > good_enough:
            iteration += 1
            motion, previous = self._fit(), chamfer
            chamfer = self._pair_up(motion)
            if chamfer < least:
                best, least, best_iteration = motion, chamfer, iteration
            converged = previous - chamfer < LEAST_IMPROVEMENT
        outside = Motion(best.rotation, best.apply(-self._centre) + self._target_centre)
        return Descent(outside, least, best_iteration, iteration, converged)

    def _pair_up(self, motion: Motion) -> float:
        """Find the neighbours both ways, and return the Chamfer distance."""
        moved = motion.apply(self._cloud)
        moved_back = (self._target - motion.translation) @ motion.rotation
        forth = find_nearest(self._trees[1], moved, self._homes[0], self._found_targets)
        back = find_nearest(self._trees[0], moved_back, self._homes[1], self._found_points)
        return forth + back

    def _fit(self) -> Motion:
        pairs = len(self._cloud) + len(self._target)
        mean = self._found_points.sum(axis=0) / pairs  # the clouds themselves sum to zero
        target_mean = self._found_targets.sum(axis=0) / pairs
        products = self._found_targets.T @ self._cloud + self._target.T @ self._found_points
        rotation = best_rotation(products - pairs * np.outer(target_mean, mean))
        return Motion(rotation, target_mean - rotation @ mean)
