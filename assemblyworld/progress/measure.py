"""Find the motion under which the parts earn the most credit."""

import math
from typing import NamedTuple

import numpy as np

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.mesh import row_of
from assembly_suite.raster.vectors import apply, blend, dot, minus, plus
from assemblyworld.assembly import Floats
from assemblyworld.progress.goal import CENTROID, Goal
from assemblyworld.progress.motions import move, product, propose, rotation_of, write
from assemblyworld.registration import Motion
from assemblyworld.sampling import Indices

HALF_CREDIT = 0.2  # the error, over the task's scale, at which a part earns a half
WORST_SHARE = 0.25  # of the part whose error is the most tolerances
WORST_HALF_CREDIT = 0.5  # in tolerances
_FORGIVEN = 0.02  # in tolerances: enough for the rounding of vertices

# These keep the work within the square of the number of parts.
_MOST_WITNESSES = 20  # targets from which a motion's worth is estimated
_USUAL_PAIRS = 20_000  # of a part and a target, over all the motions on trial
_FEWEST_TRIALS, _MOST_TIES = 24, 128
_ROUNDING = 1e-9


class Progress(NamedTuple):
    value: float  # from 0 to 1
    motion: Motion  # that brings the assembly onto the target, at the task's scale


class _Room(NamedTuple):
    """Memory for one measurement."""

    placed: Floats  # (rows, 4, 3)
    moved: Floats  # the same, under the motion on trial
    motions: Floats  # (any, 4, 3)
    estimates: Floats  # (any,)
    corners: Floats  # (2, any, 3)
    taken: Indices  # (2, rows): of the parts, and of the targets
    chain: Indices  # (2 * rows,)


def measure_progress(goal: Goal, rotations: Floats, positions: Floats) -> Progress:
    """Of all the task's parts, given their rotation matrices and positions."""
    rows, most = len(goal.parts), goal.most_motions
    room = _Room(
        np.empty((rows, 4, 3)),
        np.empty((rows, 4, 3)),
        np.empty((most, 4, 3)),
        np.empty(most),
        np.empty((2, most, 3)),
        np.empty((2, rows), np.int64),
        np.empty(2 * rows, np.int64),
    )
    value, best = _search(goal, rotations, positions / goal.divisor, room)
    return Progress(value, Motion(room.motions[best, :CENTROID], room.motions[best, CENTROID]))


@entry_point
def _search(goal: Goal, rotations: Floats, positions: Floats, room: _Room) -> tuple[float, int]:
    """Motions are tried from the highest estimate down, until none can be expected to win."""
    for row in range(len(goal.parts)):
        part, at_rest = goal.parts[row], goal.at_rest[row]
        turn = rotation_of(rotations[part])
        centroid = plus(apply(turn, row_of(at_rest, CENTROID)), row_of(positions, part))
        write(room.placed[row], product(turn, rotation_of(at_rest)), centroid)
    estimates = room.estimates[: propose(goal, room.placed, room.corners, room.motions)]
    if len(goal.parts) == 1:
        return 1.0, 0
    for index in range(len(estimates)):
        estimates[index] = _estimate(goal, room.placed, room.motions[index])

    most, best, last = 0.0, 0, 0.0
    trials = max(_USUAL_PAIRS // len(goal.parts) ** 2, _FEWEST_TRIALS)
    for trial in range(min(len(estimates), trials + _MOST_TIES)):
        index = _highest(estimates)
        is_hopeless = estimates[index] < most or trial >= trials
        # Equal estimates are all tried, so that the order of the parts cannot matter.
        if most == 1 or (is_hopeless and estimates[index] < last - _ROUNDING):
            break
        last, estimates[index] = estimates[index], -1.0
        value = _try(goal, room, room.motions[index])
        if value > most:
            most, best = value, index
    return most, best


@kernel
def _highest(values: Floats) -> int:
    highest = 0
    for index in range(len(values)):
        if values[index] > values[highest]:
            highest = index
    return highest


@kernel
def _estimate(goal: Goal, placed: Floats, motion: Floats) -> float:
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
def _try(goal: Goal, room: _Room, motion: Floats) -> float:
    """Match the closest part and target, and so on. A chain of nearest neighbours finds them."""
    rows, chain, taken = len(room.placed), room.chain, room.taken
    for row in range(rows):
        turned = product(rotation_of(motion), rotation_of(room.placed[row]))
        write(room.moved[row], turned, move(motion, row_of(room.placed[row], CENTROID)))
        taken[0, row] = taken[1, row] = 0
    total, worst = 0.0, 0.0
    for start in range(rows):
        chain[0], length = start, 1 - taken[0, start]
        while length:  # the chain runs from a part to a target, to a part, and so on
            end, side = chain[length - 1], (length - 1) % 2
            previous = chain[length - 2] if length > 1 else -1
            nearest, squared = _nearest(goal, room, end, side, previous)
            if nearest == previous:
                taken[side, end] = taken[1 - side, nearest] = 1
                total, worst = _add(goal, end, squared, total, worst)
                length -= 2
            else:
                chain[length] = nearest
                length += 1
    return _value(total, worst, rows)


@kernel
def _nearest(goal: Goal, room: _Room, row: int, is_target: int, previous: int) -> tuple[int, float]:
    """The free target nearest to a part, or the reverse. `previous` wins a tie."""
    nearest, least = previous, math.inf
    if previous >= 0:
        part, target = (previous, row) if is_target else (row, previous)
        least = _squared_error(goal, room.moved[part], target, least)
    for other in range(goal.kinds[row, 0], goal.kinds[row, 1]):
        if other != previous and not room.taken[1 - is_target, other]:
            part, target = (other, row) if is_target else (row, other)
            squared = _squared_error(goal, room.moved[part], target, least)
            if squared < least:
                nearest, least = other, squared
    return nearest, least


@kernel
def _squared_error(goal: Goal, placement: Floats, target: int, limit: float) -> float:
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
