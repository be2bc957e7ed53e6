"""Passes over a drawn canvas: outlines and anti-aliasing."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel

_INK = 0.3  # what an outline leaves of a pixel's levels
_STEP = 0.02  # the share of its depth by which a part must stand out from itself to get a line


@entry_point
def draw_outlines(
    colour: NDArray[np.uint8],
    nearness: NDArray[np.float32],
    part: NDArray[np.int32],
    reach: int,
    inked: NDArray[np.bool_],
) -> None:
    """Lines `reach` pixels wide fall on the farther side, so thin parts keep their colour."""
    height, width = inked.shape
    for down, across in ((0, reach), (reach, 0)):
        for row in range(height - down):
            nearnesses, next_nearnesses = nearness[row], nearness[row + down, across:]
            parts, next_parts = part[row], part[row + down, across:]
            for column in range(width - across):
                here, there = nearnesses[column], next_nearnesses[column]
                if here == 0 and there == 0:
                    continue
                apart = here == 0 or there == 0 or parts[column] != next_parts[column]
                if apart or (
                    abs(here - there) > _STEP * here
                    and _is_step(nearness, row, column, down, across)
                ):
                    farther = int(there <= here)
                    _ink(colour, inked, row + farther * down, column + farther * across)


@kernel
def _ink(colour: NDArray[np.uint8], inked: NDArray[np.bool_], row: int, column: int) -> None:
    if not inked[row, column]:
        inked[row, column] = True
        for channel in range(3):
            colour[row, column, channel] = int(colour[row, column, channel] * _INK)


@kernel
def _is_step(nearness: NDArray[np.float32], row: int, column: int, down: int, across: int) -> bool:
    """Nearness is linear across a plane, however steep: a step shows against the slopes by it."""
    before = _nearness_at(nearness, row - down, column - across)
    here, there = nearness[row, column], nearness[row + down, column + across]
    after = _nearness_at(nearness, row + 2 * down, column + 2 * across)
    return bool(abs(here - there) > 2 * max(abs(before - here), abs(there - after)))


@kernel
def _nearness_at(nearness: NDArray[np.float32], row: int, column: int) -> float:
    height, width = nearness.shape
    return float(nearness[min(max(row, 0), height - 1), min(max(column, 0), width - 1)])


@entry_point
def halve(fine: NDArray[np.uint8], colour: NDArray[np.uint8]) -> None:
    """Average each square of four samples into one pixel."""
    for row in range(colour.shape[0]):
        upper, lower = fine[2 * row], fine[2 * row + 1]
        for column in range(colour.shape[1]):
            left, right = np.uint64(2 * column), np.uint64(2 * column + 1)
            for channel in range(3):
                total = np.int64(upper[left, channel]) + np.int64(upper[right, channel])
                total += np.int64(lower[left, channel]) + np.int64(lower[right, channel])
                colour[row, column, channel] = (total + 2) >> 2
