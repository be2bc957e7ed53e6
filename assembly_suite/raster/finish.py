"""Passes over a drawn canvas: outlines and anti-aliasing."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.triangles import Canvas

_INK = 0.3  # what an outline leaves of a pixel's levels
_STEP = 0.02  # the share of its depth by which a part must stand out from itself to get a line


@entry_point
def draw_outlines(canvas: Canvas, reach: int, inked: NDArray[np.bool_]) -> None:
    """Lines `reach` pixels wide fall on the farther side, so thin parts keep their colour."""
    height, width = inked.shape
    for row in range(height):
        for column in range(width):
            if canvas.nearness[row, column] == 0:
                continue
            for down, across in ((0, reach), (0, -reach), (reach, 0), (-reach, 0)):
                y, x = row + down, column + across
                inside = 0 <= y < height and 0 <= x < width
                if inside and not inked[y, x] and _stands_out(canvas, row, column, y, x):
                    inked[y, x] = True
                    for channel in range(3):
                        canvas.colour[y, x, channel] = int(canvas.colour[y, x, channel] * _INK)


@kernel
def _stands_out(canvas: Canvas, row: int, column: int, y: int, x: int) -> bool:
    """Whether (row, column) lies on the near side of an edge, and (y, x) on its far side."""
    here, there = canvas.nearness[row, column], canvas.nearness[y, x]
    if there == 0:
        return True
    if canvas.part[row, column] != canvas.part[y, x]:
        return bool(here > there or (here == there and (row, column) < (y, x)))
    if here - there < _STEP * here:
        return False
    # Nearness is linear across a plane, however steep: a step shows against the slopes beside it.
    before = _nearness_at(canvas, 2 * row - y, 2 * column - x) - here
    after = there - _nearness_at(canvas, 2 * y - row, 2 * x - column)
    return bool(here - there > 2 * min(abs(before), abs(after)) + _STEP * here)


@kernel
def _nearness_at(canvas: Canvas, row: int, column: int) -> float:
    height, width = canvas.nearness.shape
    return float(canvas.nearness[row, column]) if 0 <= row < height and 0 <= column < width else 0.0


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
