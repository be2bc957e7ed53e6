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

Unsigned = NDArray[np.uint32]

_SHORT_LIST = 20  # a cube with no more candidates is left whole
_WORTH_WEEDING = 64  # shorter lists are weeded from each corner too, which may spare a cut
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


class Octree(NamedTuple):
    cloud: Floats
    cubes: NDArray[Any]  # the root comes first, and also answers for all that is outside it
    candidates: Unsigned  # each cube's run from `start` to `stop`, ascending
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
def find_nearest(tree: Octree, points: Floats, homes: Unsigned, found: Floats) -> float:
    """Fill `found` with each point's nearest neighbour, and return the mean squared distance.

    `homes` starts as zeros, and keeps each point's cube from one call to the next.
    """
    _rehouse(tree, points, homes)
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
def _rehouse(tree: Octree, points: Floats, homes: Unsigned) -> None:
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
def _gap(point: Floats, x: float, y: float, z: float) -> float:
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
    _weed(tree, parent, cube, tree.cloud[_nearest(tree, parent, cube.x, cube.y, cube.z)])
    if cube.stop - cube.start < _WORTH_WEEDING:
        for corner in range(8):
            x, y, z = _corner(cube, corner, cube.half)
            _weed(tree, cube, cube, tree.cloud[_nearest(tree, cube, x, y, z)])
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
def _weed(tree: Octree, source: Any, cube: Any, rival: Floats) -> None:
    """Give `cube` the candidates of `source`, but for those that `rival` beats all over it."""
    least, stop = _gap(rival, cube.x, cube.y, cube.z), np.int64(cube.start)
    for k in range(np.uint64(source.start), np.uint64(source.stop)):
        point = tree.cloud[tree.candidates[k]]
        apart = abs(point[0] - rival[0]) + abs(point[1] - rival[1]) + abs(point[2] - rival[2])
        tree.candidates[stop] = tree.candidates[k]
        stop += _gap(point, cube.x, cube.y, cube.z) <= (least + 2 * cube.half * apart) * _ROUNDING
    cube.stop = stop
