"""Progress: a quick, graded measure of how nearly every part lies on a target of its shape.

The environment's reward is the gain in it. One rigid motion brings the whole assembly onto the
target, and parts are matched to targets one to one, as in the robust score. Each motion that is
tried lays a triangle of the scene on one of the target. Surfaces are compared only once for each
task, in `goal.py`. After that a part is just a centroid and three axes.
"""

import math
from typing import NamedTuple

import numpy as np

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.vectors import (
    Doubles,
    Indices,
    Matrix,
    Vector,
    apply,
    blend,
    cross,
    dot,
    minus,
    plus,
    row_of,
    times,
)
from assemblyworld.registration import Motion
from assemblyworld.scene.state import Scene
from assemblyworld.scoring.goal import CENTROID, OWN, Goal, goal_of
from assemblyworld.task import per_task

_goal = per_task(goal_of)

HALF_CREDIT = 0.2  # the error, over the task's scale, at which a part earns a half
WORST_SHARE = 0.25  # of the part whose error is the most tolerances
WORST_HALF_CREDIT = 0.5  # in tolerances
_FORGIVEN = 0.02  # in tolerances: enough for the rounding of vertices

# These keep the work within the square of the number of parts.
_MOST_WITNESSES = 20  # targets from which a motion's worth is estimated
_USUAL_PAIRS = 20_000  # of a part and a target, over all the motions on trial
_FEWEST_TRIALS, _MOST_TIES = 24, 128
_ROUNDING = 1e-9

_MARGIN = 0.02  # by which a corner may fit worse than the best, and still be tried
_NO_LENGTH = 1e-9
_IDENTITY = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def progress(scene: Scene) -> float:
    """A scene's progress, from 0 to 1, which is for a perfect assembly wherever it stands."""
    return measure_progress(_goal(scene.task), scene.rotations, scene.poses[:, :3]).value


class Progress(NamedTuple):
    """The value of progress, and the motion under which it was measured."""

    value: float  # from 0 to 1
    motion: Motion  # that brings the assembly onto the target, at the task's scale


class _Workspace(NamedTuple):
    """Memory for one measurement."""

    placed: Doubles  # (rows, 4, 3)
    moved: Doubles  # the same, under the motion on trial
    motions: Doubles  # (any, 4, 3)
    estimates: Doubles  # (any,)
    corners: Doubles  # (2, any, 3)
    taken: Indices  # (2, rows): of the parts, and of the targets
    chain: Indices  # (2 * rows,)


def measure_progress(goal: Goal, rotations: Doubles, positions: Doubles) -> Progress:
    """Measure progress, given the rotation matrices and positions of all the task's parts."""
    rows, most = len(goal.parts), goal.most_motions
    work = _Workspace(
        np.empty((rows, 4, 3)),
        np.empty((rows, 4, 3)),
        np.empty((most, 4, 3)),
        np.empty(most),
        np.empty((2, most, 3)),
        np.empty((2, rows), np.int64),
        np.empty(2 * rows, np.int64),
    )
    value, best = _search(goal, rotations, positions / goal.divisor, work)
    return Progress(value, Motion(work.motions[best, :CENTROID], work.motions[best, CENTROID]))


@entry_point
def _search(
    goal: Goal, rotations: Doubles, positions: Doubles, work: _Workspace
) -> tuple[float, int]:
    """Motions are tried from the highest estimate down, until none can be expected to win."""
    for row in range(len(goal.parts)):
        part, at_rest = goal.parts[row], goal.at_rest[row]
        turn = rotation_of(rotations[part])
        centroid = plus(apply(turn, row_of(at_rest, CENTROID)), row_of(positions, part))
        write(work.placed[row], product(turn, rotation_of(at_rest)), centroid)
    estimates = work.estimates[: propose(goal, work.placed, work.corners, work.motions)]
    if len(goal.parts) == 1:
        return 1.0, 0
    for index in range(len(estimates)):
        estimates[index] = _estimate(goal, work.placed, work.motions[index])

    most, best, last = 0.0, 0, 0.0
    trials = max(_USUAL_PAIRS // len(goal.parts) ** 2, _FEWEST_TRIALS)
    for trial in range(min(len(estimates), trials + _MOST_TIES)):
        index = _highest(estimates)
        is_hopeless = estimates[index] < most or trial >= trials
        # Equal estimates are all tried, so that the order of the parts cannot matter.
        if most == 1 or (is_hopeless and estimates[index] < last - _ROUNDING):
            break
        last, estimates[index] = estimates[index], -1.0
        value = _try(goal, work, work.motions[index])
        if value > most:
            most, best = value, index
    return most, best


@kernel
def _highest(values: Doubles) -> int:
    highest = 0
    for index in range(len(values)):
        if values[index] > values[highest]:
            highest = index
    return highest


@kernel
def _estimate(goal: Goal, placed: Doubles, motion: Doubles) -> float:
    """From the nearest centroids alone. With every target as a witness, it is an upper bound."""
    rows = len(placed)
    witnesses, total, worst = min(rows, _MOST_WITNESSES), 0.0, 0.0
    for witness in range(witnesses):
        target, least = witness * rows // witnesses, math.inf
        shifted = minus(row_of(goal.centroids, target), row_of(motion, CENTROID))
        place = blend(rotation_of(motion), shifted)
        for part in range(goal.kinds[target, 0], goal.kinds[target, 1]):
            offset = minus(row_of(placed[part], CENTROID), place)
            least = min(least, dot(offset, offset))
        total, worst = _add(goal, target, least, total, worst)
    return _value(total * rows / witnesses, worst, rows)


@kernel
def _try(goal: Goal, work: _Workspace, motion: Doubles) -> float:
    """Match the closest part and target, and so on. A chain of nearest neighbours finds them."""
    rows, chain, taken = len(work.placed), work.chain, work.taken
    for row in range(rows):
        turned = product(rotation_of(motion), rotation_of(work.placed[row]))
        write(work.moved[row], turned, move(motion, row_of(work.placed[row], CENTROID)))
        taken[0, row] = taken[1, row] = 0
    total, worst = 0.0, 0.0
    for start in range(rows):
        chain[0], length = start, 1 - taken[0, start]
        while length:  # the chain runs from a part to a target, to a part, and so on
            end, side = chain[length - 1], (length - 1) % 2
            previous = chain[length - 2] if length > 1 else -1
            nearest, squared = _nearest(goal, work, end, side, previous)
            if nearest == previous:
                taken[side, end] = taken[1 - side, nearest] = 1
                total, worst = _add(goal, end, squared, total, worst)
                length -= 2
            else:
                chain[length] = nearest
                length += 1
    return _value(total, worst, rows)


@kernel
def _nearest(
    goal: Goal, work: _Workspace, row: int, is_target: int, previous: int
) -> tuple[int, float]:
    """The free target nearest to a part, or the reverse. `previous` wins a tie."""
    nearest, least = previous, math.inf
    if previous >= 0:
        part, target = (previous, row) if is_target else (row, previous)
        least = _squared_error(goal, work.moved[part], target, least)
    for other in range(goal.kinds[row, 0], goal.kinds[row, 1]):
        if other != previous and not work.taken[1 - is_target, other]:
            part, target = (other, row) if is_target else (row, other)
            squared = _squared_error(goal, work.moved[part], target, least)
            if squared < least:
                nearest, least = other, squared
    return nearest, least


@kernel
def _squared_error(goal: Goal, placement: Doubles, target: int, limit: float) -> float:
    """The shift, and the turn from the nearest right orientation, unless the shift is too much."""
    offset = minus(row_of(placement, CENTROID), row_of(goal.centroids, target))
    if dot(offset, offset) >= limit:
        return math.inf
    (a, b, c), agreement = rotation_of(placement), -math.inf
    for index in range(goal.right[target, 0], goal.right[target, 1]):
        x, y, z = rotation_of(goal.orientations[index])
        agreement = max(agreement, dot(a, x) + dot(b, y) + dot(c, z))
    return dot(offset, offset) + 2 * max(float(goal.inertias[target]) - agreement, 0.0)


@kernel
def _add(goal: Goal, row: int, squared: float, total: float, worst: float) -> tuple[float, float]:
    """The total credit and the worst error in tolerances, with one more part."""
    error = max(math.sqrt(squared) - _FORGIVEN * goal.tolerances[row], 0.0)
    return total + HALF_CREDIT / (HALF_CREDIT + error), max(worst, error / goal.tolerances[row])


@kernel
def _value(total: float, worst: float, rows: int) -> float:
    """The anchor is always in place, and so earns nothing."""
    mean = max(total - 1, 0.0) / (rows - 1)
    return (1 - WORST_SHARE) * mean + WORST_SHARE * WORST_HALF_CREDIT / (WORST_HALF_CREDIT + worst)


@kernel
def propose(goal: Goal, placed: Doubles, found: Doubles, motions: Doubles) -> int:
    """Fill `motions` (any, 4, 3), and return their number. `found` (2, any, 3) is scratch space."""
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
    goal: Goal,
    placed: Doubles,
    triangle: int,
    corner: int,
    anchor: int,
    last: Vector,
    found: Doubles,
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
    along = _normalised(side if dot(side, side) > _NO_LENGTH**2 else x)
    normal = cross(along, other)
    if dot(normal, normal) <= _NO_LENGTH**2:
        normal = cross(along, y if abs(dot(along, y)) < 0.8 else x)
    across = _normalised(cross(normal, along))
    return along, across, cross(along, across)


@kernel
def _normalised(vector: Vector) -> Vector:
    return times(vector, 1 / math.sqrt(dot(vector, vector)))


@kernel
def distance(a: Vector, b: Vector) -> float:
    """The distance between two points."""
    return math.sqrt(dot(minus(a, b), minus(a, b)))


@kernel
def rotation_of(placement: Doubles) -> Matrix:
    """The first three rows of a placement."""
    return row_of(placement, 0), row_of(placement, 1), row_of(placement, 2)


@kernel
def transposed(matrix: Matrix) -> Matrix:
    """The transpose of a matrix."""
    a, b, c = matrix
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])


@kernel
def product(second: Matrix, first: Matrix) -> Matrix:
    """The rotation that turns by `first` and then by `second`."""
    return blend(first, second[0]), blend(first, second[1]), blend(first, second[2])


@kernel
def move(placement: Doubles, point: Vector) -> Vector:
    """A point under a placement."""
    return plus(apply(rotation_of(placement), point), row_of(placement, CENTROID))


@kernel
def write(placement: Doubles, rotation: Matrix, shift: Vector) -> None:
    """Store a rotation and a shift as a placement."""
    for column in range(3):
        for row in range(3):
            placement[row, column] = rotation[row][column]
        placement[CENTROID, column] = shift[column]
