"""The rigid motions worth trying: each lays a triangle of the scene on one of the target."""

import math

from assembly_suite.jit import kernel
from assembly_suite.raster.mesh import row_of
from assembly_suite.raster.vectors import (
    Matrix,
    Vector,
    apply,
    blend,
    cross,
    dot,
    minus,
    plus,
    times,
)
from assemblyworld.assembly import Floats
from assemblyworld.progress.goal import CENTROID, OWN, Goal

_MARGIN = 0.02  # by which a corner may fit worse than the best, and still be tried
_NO_LENGTH = 1e-9
_IDENTITY = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


@kernel
def propose(goal: Goal, placed: Floats, found: Floats, motions: Floats) -> int:
    """Fill `motions` (any, 4, 3), and return their number. `found` (2, any, 3) is room to work."""
    count = 0
    for triangle in range(len(goal.triangles)):
        a, b, c = rotation_of(goal.triangles[triangle])
        wanted = _frame(minus(b, a), minus(c, a), _IDENTITY)
        for anchor in range(goal.corners[triangle, 0, 0], goal.corners[triangle, 0, 1]):
            origin, axes = row_of(placed[anchor], CENTROID), rotation_of(placed[anchor])
            for i in range(_find_corner(goal, placed, triangle, 1, anchor, origin, found[0])):
                second = row_of(found[0], i)
                for j in range(_find_corner(goal, placed, triangle, 2, anchor, second, found[1])):
                    if count == len(motions):
                        return count
                    third = row_of(found[1], j)
                    actual = _frame(minus(second, origin), minus(third, origin), axes)
                    turn = product(transposed(wanted), actual)
                    write(motions[count], turn, minus(a, apply(turn, origin)))
                    count += 1
    return count


@kernel
def _find_corner(
    goal: Goal, placed: Floats, triangle: int, corner: int, anchor: int, last: Vector, found: Floats
) -> int:
    """List the landmarks that lie most nearly as far from the earlier corners as they should."""
    wanted, choices = goal.triangles[triangle], goal.corners[triangle, corner]
    from_origin = distance(row_of(wanted, corner), row_of(wanted, 0))
    from_last = distance(row_of(wanted, corner), row_of(wanted, corner - 1))
    is_own, origin = choices[0] == OWN, row_of(placed[anchor], CENTROID)
    first, stop = (anchor, anchor + 1) if is_own else (choices[0], choices[1])
    least, count = math.inf, 0
    for listing in range(2):  # the first pass only finds the least misfit
        for row in range(first, stop):
            if row == anchor and not is_own:
                continue
            for landmark in range(choices[2], choices[3]):
                point = move(placed[row], row_of(goal.landmarks, landmark))
                misfit = abs(distance(point, origin) - from_origin)
                misfit += abs(distance(point, last) - from_last)
                least = min(least, misfit)
                if listing and misfit <= least + _MARGIN and count < len(found):
                    found[count, 0], found[count, 1], found[count, 2] = point
                    count += 1
    return count


@kernel
def _frame(side: Vector, other: Vector, axes: Matrix) -> Matrix:
    """Rows along and across a triangle. Where it has no area, the columns of `axes` stand in."""
    x, y, _ = transposed(axes)
    along = _unit(side if dot(side, side) > _NO_LENGTH**2 else x)
    normal = cross(along, other)
    if dot(normal, normal) <= _NO_LENGTH**2:
        normal = cross(along, y if abs(dot(along, y)) < 0.8 else x)
    across = _unit(cross(normal, along))
    return along, across, cross(along, across)


@kernel
def _unit(vector: Vector) -> Vector:
    return times(vector, 1 / math.sqrt(dot(vector, vector)))


@kernel
def distance(a: Vector, b: Vector) -> float:
    return math.sqrt(dot(minus(a, b), minus(a, b)))


@kernel
def rotation_of(placement: Floats) -> Matrix:
    return row_of(placement, 0), row_of(placement, 1), row_of(placement, 2)


@kernel
def transposed(matrix: Matrix) -> Matrix:
    a, b, c = matrix
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])


@kernel
def product(second: Matrix, first: Matrix) -> Matrix:
    return blend(first, second[0]), blend(first, second[1]), blend(first, second[2])


@kernel
def move(placement: Floats, point: Vector) -> Vector:
    return plus(apply(rotation_of(placement), point), row_of(placement, CENTROID))


@kernel
def write(placement: Floats, rotation: Matrix, shift: Vector) -> None:
    for column in range(3):
        for row in range(3):
            placement[row, column] = rotation[row][column]
        placement[CENTROID, column] = shift[column]
