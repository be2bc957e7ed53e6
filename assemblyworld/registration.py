"""Bring one cloud onto another by a rigid motion: symmetric ICP from many starts.

Its exact nearest neighbours come from an octree, since the same points ask again and again.

Space is cut into an octree of cubes. Each cube lists the only points of the cloud that can be
nearest to anything inside it, so a search reads one short list. Cubes are cut only where searches
keep arriving, and each asking point remembers its cube, from which it seldom moves far.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgesvd
from scipy.spatial import cKDTree

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.vectors import Doubles
from assemblyworld.geometry import pca_frame

Unsigned = NDArray[np.uint32]

_SHORT_LIST = 20  # a cube with no more candidates is left whole
_WORTH_PRUNING = 64  # shorter lists are pruned from each corner too, which may spare a cut
_VISITS_BEFORE_CUT = 16  # listing a cube's candidates costs as much as a few searches
_CUBES_PER_POINT, _MOST_CUBES, _CANDIDATES_PER_CUBE = 96, 1_500_000, 32
_SMALLEST_CUBE = 2.0**-44  # of the root, so that centres and walls are exact in float64
_ROUNDING = 1 + 1e-12  # keeps a candidate that only rounding would rule out

_FIELDS = [
    *((name, "f8") for name in ("x", "y", "z", "half")),
    *((name, "u4") for name in ("start", "stop", "visits", "parent")),
    ("children", "u4", (8,)),  # 0 until made
]
_CUBE = np.dtype((np.record, np.dtype(_FIELDS, align=True)))

MOST_ITERATIONS = 100
LEAST_IMPROVEMENT = 1e-9

_SIGNED_PERMUTATIONS = (
    np.eye(3)[:, order] * signs
    for order in itertools.permutations(range(3))
    for signs in itertools.product((-1, 1), repeat=3)
)
AXIS_TURNS = np.array([turn for turn in _SIGNED_PERMUTATIONS if np.linalg.det(turn) > 0])


class Octree(NamedTuple):
    """A cloud with the cubes that speed up searches for its nearest point."""

    cloud: Doubles
    cubes: NDArray[Any]  # the root comes first, and also answers for all that is outside it
    candidates: Unsigned  # each cube's run from `start` to `stop`, ascending
    made: NDArray[np.int64]  # one number: the cubes in use


def build_octree(cloud: Doubles, reach: float) -> Octree:
    """An octree that is quick within `reach` of the origin. Once full it stops growing."""
    capacity = min(_CUBES_PER_POINT * len(cloud), _MOST_CUBES)
    cubes = np.zeros(capacity, _CUBE)
    cubes["half"][0], cubes["stop"][0] = 2.0 ** math.frexp(reach)[1], len(cloud)
    candidates = np.empty(_CANDIDATES_PER_CUBE * capacity + len(cloud), np.uint32)
    candidates[: len(cloud)] = np.arange(len(cloud))
    return Octree(np.ascontiguousarray(cloud), cubes, candidates, np.ones(1, np.int64))


@entry_point
def find_nearest(tree: Octree, points: Doubles, homes: Unsigned, found: Doubles) -> float:
    """Fill `found` with each point's nearest neighbour, and return the mean squared distance.

    `homes` starts as zeros, and keeps each point's cube from one call to the next.
    """
    _update_homes(tree, points, homes)
    cloud, cubes, candidates, _ = tree
    total = 0.0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        # This is `_nearest`, written out: the call would cost a tenth of the scorer's time.
        cube, nearest, least = cubes[homes[i]], np.uint32(0), np.inf
        for k in range(np.uint64(cube.start), np.uint64(cube.stop)):
            gap = _gap(cloud[candidates[k]], x, y, z)
            nearest = candidates[k] if gap < least else nearest
            least = min(gap, least)
        for axis in range(3):
            found[i, axis] = cloud[nearest, axis]
        total += least
    return total / len(points)


@kernel
def _update_homes(tree: Octree, points: Doubles, homes: Unsigned) -> None:
    """In a loop of its own, the waits for many cubes to come from memory overlap."""
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        homes[i] = _locate(tree.cubes, homes, i, x, y, z)
        cube = tree.cubes[homes[i]]
        if cube.stop - cube.start > _SHORT_LIST:
            cube.visits += 1
            if cube.visits > _VISITS_BEFORE_CUT and _holds(cube, x, y, z):
                _cut(tree, homes[i], _octant(cube, x, y, z))


@kernel
def _gap(point: Doubles, x: float, y: float, z: float) -> float:
    return float((point[0] - x) ** 2 + (point[1] - y) ** 2 + (point[2] - z) ** 2)


@kernel
def _holds(cube: Any, x: float, y: float, z: float) -> bool:
    return bool(max(abs(x - cube.x), abs(y - cube.y), abs(z - cube.z)) <= cube.half)


@kernel
def _octant(cube: Any, x: float, y: float, z: float) -> int:
    return int((x > cube.x) + 2 * (y > cube.y) + 4 * (z > cube.z))


@kernel
def _locate(cubes: NDArray[Any], homes: Unsigned, i: int, x: float, y: float, z: float) -> Any:
    """The smallest cube around point `i`, found by climbing from its home and descending again."""
    index = homes[i]
    while not _holds(cubes[index], x, y, z):
        if index == 0:
            return index
        index = cubes[index].parent
    while cubes[index].visits > _VISITS_BEFORE_CUT:
        child = cubes[index].children[_octant(cubes[index], x, y, z)]
        if child == 0:
            break
        index = child
    return index


@kernel
def _corner(cube: Any, octant: int, reach: float) -> tuple[float, float, float]:
    x = cube.x + (reach if octant & 1 else -reach)
    y = cube.y + (reach if octant & 2 else -reach)
    return x, y, cube.z + (reach if octant & 4 else -reach)


@kernel
def _cut(tree: Octree, index: int, octant: int) -> None:
    """Make one child of a cube, if there is room."""
    parent, made = tree.cubes[index], tree.made[0]
    start = tree.cubes[made - 1].stop
    if (
        made == len(tree.cubes)
        or start + parent.stop - parent.start > len(tree.candidates)
        or parent.half < _SMALLEST_CUBE * tree.cubes[0].half
    ):
        return
    cube = tree.cubes[made]
    cube.parent, cube.half, cube.start = index, parent.half / 2, start
    cube.x, cube.y, cube.z = _corner(parent, octant, cube.half)
    _prune(tree, parent, cube, tree.cloud[_nearest(tree, parent, cube.x, cube.y, cube.z)])
    if cube.stop - cube.start < _WORTH_PRUNING:
        for corner in range(8):
            x, y, z = _corner(cube, corner, cube.half)
            _prune(tree, cube, cube, tree.cloud[_nearest(tree, cube, x, y, z)])
    parent.children[octant] = made
    tree.made[0] += 1


@kernel
def _nearest(tree: Octree, cube: Any, x: float, y: float, z: float) -> Any:
    """Indices stay unsigned, which spares numba its check for negative ones."""
    nearest, least = np.uint32(0), np.inf
    for k in range(np.uint64(cube.start), np.uint64(cube.stop)):
        gap = _gap(tree.cloud[tree.candidates[k]], x, y, z)
        nearest = tree.candidates[k] if gap < least else nearest
        least = min(gap, least)
    return nearest


@kernel
def _prune(tree: Octree, source: Any, cube: Any, rival: Doubles) -> None:
    """Give `cube` the candidates of `source`, but for those that `rival` beats all over it."""
    least, stop = _gap(rival, cube.x, cube.y, cube.z), np.int64(cube.start)
    for k in range(np.uint64(source.start), np.uint64(source.stop)):
        point = tree.cloud[tree.candidates[k]]
        apart = abs(point[0] - rival[0]) + abs(point[1] - rival[1]) + abs(point[2] - rival[2])
        tree.candidates[stop] = tree.candidates[k]
        stop += _gap(point, cube.x, cube.y, cube.z) <= (least + 2 * cube.half * apart) * _ROUNDING
    cube.stop = stop


class Motion(NamedTuple):
    """A rigid motion: a rotation matrix, and then a translation."""

    rotation: Doubles
    translation: Doubles

    def apply(self, points: Doubles) -> Doubles:
        """Move points (..., 3)."""
        return points @ self.rotation.T + self.translation

    def after(self, first: "Motion") -> "Motion":
        """The motion that makes `first`, and then this one."""
        return Motion(self.rotation @ first.rotation, self.apply(first.translation))

    def inverse(self) -> "Motion":
        """The motion that undoes this one."""
        return Motion(self.rotation.T, -self.translation @ self.rotation)


@dataclass(frozen=True, eq=False)
class IcpFit:
    """The best that ICP visited from one start."""

    motion: Motion
    chamfer: float
    best_iteration: int
    iterations: int
    converged: bool


def pca_starts(cloud: Doubles, target: Doubles) -> Iterator[Motion]:
    """The 24 motions that lay the principal axes of `cloud` along those of `target`."""
    (centre, basis), (target_centre, target_basis) = pca_frame(cloud), pca_frame(target)
    for rotation in target_basis @ AXIS_TURNS @ basis.T:
        yield Motion(rotation, target_centre - rotation @ centre)


def best_rotation(covariance: Doubles) -> Doubles:
    """Kabsch's rotation, given the sum of outer products of centred targets and points."""
    left, _, right, _ = dgesvd(covariance)  # NumPy's wrapper costs several times the work
    rotation: Doubles = left @ right
    if np.linalg.det(rotation) < 0:
        rotation -= 2 * np.outer(left[:, 2], right[2])
    return rotation


class _Side:
    """One of the two clouds: centred, with its octree and its points' neighbours in the other."""

    def __init__(self, cloud: Doubles, reach: float) -> None:
        self.centre = cloud.mean(axis=0)
        points = (cloud - self.centre)[cKDTree(cloud).indices]  # neighbours together in memory
        self.tree = build_octree(points, reach)
        self._homogeneous = np.column_stack([points, np.ones(len(points))])
        self._homes = np.zeros(len(points), np.uint32)
        self._moved, self._found = np.empty_like(points), np.empty_like(points)

    def pair_with(self, other: "_Side", motion: Motion) -> tuple[float, Doubles, Doubles]:
        """The mean squared gap, the sum of neighbour ⊗ point, and the sum of the neighbours."""
        matrix = np.empty((4, 3))
        matrix[:3], matrix[3] = motion.rotation.T, motion.translation
        np.matmul(self._homogeneous, matrix, out=self._moved)
        gap = find_nearest(other.tree, self._moved, self._homes, self._found)
        sums = self._found.T @ self._homogeneous
        return gap, sums[:, :3], sums[:, 3]


class Registration:
    """Runs ICP between two clouds, from any number of starts.

    Each cloud is searched where it lies, so that its octree serves every start. Inside, a motion's
    translation runs from the one centre to the other.
    """

    def __init__(self, cloud: Doubles, target: Doubles) -> None:
        reach = 2 * max(np.linalg.norm(np.ptp(points, axis=0)) for points in (cloud, target))
        self._cloud, self._target = _Side(cloud, reach), _Side(target, reach)
        self._pairs = len(cloud) + len(target)

    def refine(self, start: Motion, good_enough: float = -1.0) -> IcpFit:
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
        return IcpFit(outside, least, best_iteration, iteration, converged)

    def _step(self, motion: Motion) -> tuple[float, Motion]:
        """The Chamfer distance under `motion`, and the motion that best fits its pairs."""
        forth, products, target_sum = self._cloud.pair_with(self._target, motion)
        back, back_products, point_sum = self._target.pair_with(self._cloud, motion.inverse())
        # The centred clouds themselves add nothing to the sums.
        covariance = products + back_products.T - np.outer(target_sum, point_sum) / self._pairs
        rotation = best_rotation(covariance)
        return forth + back, Motion(rotation, (target_sum - rotation @ point_sum) / self._pairs)
