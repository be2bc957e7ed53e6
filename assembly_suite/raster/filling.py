"""Fill one triangle, a row at a time. `triangles.py` explains the weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import kernel
from assembly_suite.raster.shading import Levels, Material, levels_at, shade
from assembly_suite.raster.vectors import Matrix, Vector, apply, blend, plus

SLACK = 1e-6  # pixels by which triangles grow, so that rounding leaves no crack between them

Box = tuple[int, int, int, int]  # left, right, top, bottom; right and bottom are excluded


class Canvas(NamedTuple):
    """Flat arrays, row after row."""

    colour: NDArray[np.uint8]  # three levels a pixel
    nearness: NDArray[np.float32]  # 1 / depth, and 0 where nothing is drawn
    part: NDArray[np.int32]  # undefined where nothing is drawn
    width: int


class Stamp(NamedTuple):
    """The part being drawn, and the range of nearness in which it shows."""

    part: int
    least: float
    most: float


class Queue(NamedTuple):
    """Pixels that wait to be shaded together. It is at least as long as a row."""

    pixels: NDArray[np.uint32]
    normals: NDArray[np.float64]  # (3, pixels)
    light: NDArray[np.int32]  # (3, pixels)


@kernel
def fill_flat(canvas: Canvas, box: Box, weights: Matrix, stamp: Stamp, levels: Levels) -> None:
    plane, edges = blend(weights, (1.0, 1.0, 1.0)), _edges(weights)
    for row in range(box[2], box[3]):
        first, end = _span(edges, box, row)
        nearness = plane[0] * first + plane[1] * row + plane[2]
        for pixel in range(row * canvas.width + first, row * canvas.width + end):
            if _claim(canvas, pixel, nearness, stamp):
                _paint(canvas, pixel, levels)
            nearness += plane[0]


@kernel
def fill_smooth(
    canvas: Canvas,
    box: Box,
    weights: Matrix,
    stamp: Stamp,
    normals: Matrix,
    material: Material,
    queue: Queue,
    queued: int,
) -> int:
    """Queue the pixels that show, and return the queue's new length."""
    plane, edges = blend(weights, (1.0, 1.0, 1.0)), _edges(weights)
    across = blend(normals, (weights[0][0], weights[1][0], weights[2][0]))
    xs, ys, zs = queue.normals[0], queue.normals[1], queue.normals[2]
    for row in range(box[2], box[3]):
        first, end = _span(edges, box, row)
        if queued + end - first > len(queue.pixels):
            queued = flush(canvas, material, queue, queued)
        nearness = plane[0] * first + plane[1] * row + plane[2]
        normal = blend(normals, apply(weights, (float(first), float(row), 1.0)))
        for pixel in range(row * canvas.width + first, row * canvas.width + end):
            if _claim(canvas, pixel, nearness, stamp):
                slot = np.uint64(queued)
                xs[slot], ys[slot], zs[slot] = normal
                queue.pixels[slot] = pixel
                queued += 1
            nearness, normal = nearness + plane[0], plus(normal, across)
    return queued


@kernel
def flush(canvas: Canvas, material: Material, queue: Queue, queued: int) -> int:
    shade(material, queue.normals, queue.light, queued)
    for slot in range(queued):
        _paint(canvas, queue.pixels[slot], levels_at(queue.light, slot))
    return 0


@kernel
def next_pixel(position: float, first: int, last: int) -> int:
    position = position if position > first else float(first)  # NaN too
    return int(np.ceil(position if position < last else float(last)))


@kernel
def slope(weight: Vector) -> float:
    return abs(weight[0]) + abs(weight[1])


@kernel
def _edges(weights: Matrix) -> Matrix:
    return _edge(weights[0]), _edge(weights[1]), _edge(weights[2])


@kernel
def _edge(weight: Vector) -> Vector:
    """Where a weight is zero: columns per row, the column in row 0, and a sign for a left edge."""
    inwards = weight[0] if weight[0] != 0 else 1e-100
    scale = -1 / inwards
    return weight[1] * scale, (weight[2] + SLACK * slope(weight)) * scale, inwards


@kernel
def _span(edges: Matrix, box: Box, row: int) -> tuple[int, int]:
    left, right = _narrow(edges[0], row, float(box[0]), float(box[1]))
    left, right = _narrow(edges[1], row, left, right)
    left, right = _narrow(edges[2], row, left, right)
    return next_pixel(left, box[0], box[1]), next_pixel(right, box[0], box[1])


@kernel
def _narrow(edge: Vector, row: int, left: float, right: float) -> tuple[float, float]:
    column, is_left = edge[0] * row + edge[1], edge[2] > 0
    return max(left, column if is_left else left), min(right, right if is_left else column)


@kernel
def _claim(canvas: Canvas, pixel: int, nearness: float, stamp: Stamp) -> bool:
    """The depth test."""
    index, rounded = np.uint64(pixel), np.float32(nearness)
    if rounded > canvas.nearness[index] and stamp.least <= nearness <= stamp.most:
        canvas.nearness[index], canvas.part[index] = rounded, stamp.part
        return True
    return False


@kernel
def _paint(canvas: Canvas, pixel: int, levels: Levels) -> None:
    for channel in range(3):
        canvas.colour[np.uint64(3 * pixel + channel)] = levels[channel]
