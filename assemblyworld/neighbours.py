"""Exact nearest neighbours in a fixed cloud, for points that are asked about again and again.

Space is cut into an octree of cubes. Each cube lists the only points of the cloud that can be
nearest to anything inside it, so a search reads one short list. Cubes are cut only where searches
keep arriving, and each asking point remembers its cube, from which it seldom moves far.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from assemblyworld.assembly import Floats

_SHORT_LIST = 6  # a cube with no more candidates is left whole
_VISITS_BEFORE_CUT = 24  # listing a cube's candidates costs as much as a few searches
_CUBES_PER_POINT, _MOST_CUBES, _CANDIDATES_PER_CUBE = 64, 2_000_000, 24
_SMALLEST_CUBE = 2.0**-44  # of the root, so that centres and walls are exact in float64
_ROUNDING = 1 + 1e-12  # keeps a candidate that only rounding would rule out

_CUBE = np.dtype(
    (
        np.record,
        [
            *((name, "f8") for name in ("x", "y", "z", "half")),
            *((name, "u4") for name in ("start", "stop", "visits", "parent")),
            ("children", "u4", (8,)),  # 0 until made
        ],
    )
)


class Octree(NamedTuple):
    cloud: Floats
    cubes: NDArray[Any]  # the root comes first, and also answers for all that is outside it
    candidates: NDArray[np.uint32]  # each cube's run from `start` to `stop`, ascending
    made: NDArray[np.int64]  # one number: the cubes in use


def plant(cloud: Floats, reach: float) -> Octree:
    """An octree that is quick within `reach` of the origin. Once full it stops growing."""
    capacity = min(_CUBES_PER_POINT * len(cloud), _MOST_CUBES)
    cubes = np.zeros(capacity, _CUBE)
    cubes["half"][0], cubes["stop"][0] = 2.0 ** math.frexp(reach)[1], len(cloud)
    candidates = np.empty(_CANDIDATES_PER_CUBE * capacity + len(cloud), np.uint32)
    candidates[: len(cloud)] = np.arange(len(cloud))
    return Octree(np.ascontiguousarray(cloud), cubes, candidates, np.ones(1, np.int64))


@entry_point
def find_nearest(tree: Octree, points: Floats, homes: NDArray[np.uint32], found: Floats) -> float:
    """Fill `found` with each point's nearest neighbour, and return the mean squared distance.

    `homes` starts as zeros, and keeps each point's cube from one call to the next.
    """
    total = 0.0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        homes[i] = _locate(tree, homes[i], x, y, z)
        nearest, gap = _scan(tree, tree.cubes[homes[i]], x, y, z)
        for axis in range(3):
            found[i, axis] = tree.cloud[nearest, axis]
        total += gap
    return total / len(points)


@kernel
def _locate(tree: Octree, index: int, x: float, y: float, z: float) -> int:
    """The smallest cube around a point, found by climbing from `index` and descending again."""
    cube = tree.cubes[index]
    while max(abs(x - cube.x), abs(y - cube.y), abs(z - cube.z)) > cube.half:
        if index == 0:
            return 0
        index = cube.parent
        cube = tree.cubes[index]
    while cube.stop - cube.start > _SHORT_LIST:
        if cube.visits < _VISITS_BEFORE_CUT:
            cube.visits += 1
            break
        octant = (x > cube.x) + 2 * (y > cube.y) + 4 * (z > cube.z)
        if cube.children[octant] == 0 and not _cut(tree, index, octant):
            break
        index = cube.children[octant]
        cube = tree.cubes[index]
    return index


@kernel
def _scan(tree: Octree, cube: Any, x: float, y: float, z: float) -> tuple[int, float]:
    nearest, least = tree.candidates[cube.start], np.inf
    for k in range(cube.start, cube.stop):
        i = tree.candidates[k]
        gap = (
            (tree.cloud[i, 0] - x) ** 2 + (tree.cloud[i, 1] - y) ** 2 + (tree.cloud[i, 2] - z) ** 2
        )
        nearest = i if gap < least else nearest
        least = min(gap, least)
    return nearest, least


@kernel
def _cut(tree: Octree, index: int, octant: int) -> bool:
    """Make one child of a cube, if there is room."""
    parent, made = tree.cubes[index], tree.made[0]
    start = tree.cubes[made - 1].stop
    if (
        made == len(tree.cubes)
        or start + parent.stop - parent.start > len(tree.candidates)
        or parent.half < _SMALLEST_CUBE * tree.cubes[0].half
    ):
        return False
    cube = tree.cubes[made]
    cube.parent, cube.half, cube.start = index, parent.half / 2, start
    cube.x = parent.x + (cube.half if octant & 1 else -cube.half)
    cube.y = parent.y + (cube.half if octant & 2 else -cube.half)
    cube.z = parent.z + (cube.half if octant & 4 else -cube.half)
    _inherit_candidates(tree, parent, cube)
    parent.children[octant] = made
    tree.made[0] += 1
    return True


@kernel
def _inherit_candidates(tree: Octree, parent: Any, cube: Any) -> None:
    """Drop each candidate that the centre's nearest point beats in every corner of the cube."""
    cloud, stop = tree.cloud, np.int64(cube.start)
    rival, least = _scan(tree, parent, cube.x, cube.y, cube.z)
    for k in range(parent.start, parent.stop):
        i = tree.candidates[k]
        x, y, z = cloud[i, 0], cloud[i, 1], cloud[i, 2]
        gap = (x - cube.x) ** 2 + (y - cube.y) ** 2 + (z - cube.z) ** 2
        apart = abs(x - cloud[rival, 0]) + abs(y - cloud[rival, 1]) + abs(z - cloud[rival, 2])
        tree.candidates[stop] = i
        stop += gap <= (least + 2 * cube.half * apart) * _ROUNDING
    cube.stop = stop
