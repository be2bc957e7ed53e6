"""Triangles to pixels, in homogeneous coordinates (Olano and Greer, 1997).

A corner is (column × depth, row × depth, depth) and a pixel is (column, row, 1). The cross product
of two corners, dotted with a pixel, is the perspective-correct weight of the third corner there.
That holds behind the camera too, so no triangle is cut: `near` and `far` are tested by the pixel.
Every test is written so that a NaN, from coordinates that overflow, draws nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.mesh import Faces, Floats, corners_of, row_of
from assembly_suite.raster.shading import Lamps, Material, levels_at, material_of, shade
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

_SLACK = 1e-6  # pixels by which triangles grow, so that rounding leaves no crack between them
_EDGE_ON = 1e-7  # pixels of width under which a triangle is left to its neighbours' slack

Box = tuple[int, int, int, int]  # left, right, top, bottom; right and bottom are excluded


class Canvas(NamedTuple):
    colour: NDArray[np.uint8]  # (height, width, 3)
    nearness: NDArray[np.float32]  # 1 / depth, and 0 where nothing is drawn
    part: NDArray[np.int32]  # undefined where nothing is drawn


class Stamp(NamedTuple):
    part: int
    least: float  # nearness
    most: float


@entry_point
def draw_mesh(
    canvas: Canvas,
    view: Floats,
    mesh: tuple[Floats, Faces, Floats, bool, int],
    placing: Floats,
    part: int,
    scratch: Floats,
    queue: Floats,
) -> None:
    """`view` and `placing` are laid out by `picture.py`. `scratch` is (2, vertices, 3)."""
    vertices, faces, normals, smooth, winding = mesh
    rotation = _matrix_at(placing, 0)
    projection = _matrix_at(view, 0)
    near, far, gloss = row_of(view, 4)
    lamps = Lamps(row_of(view, 5), row_of(view, 6), row_of(view, 7), row_of(view, 8), gloss)
    material = material_of(lamps, row_of(placing, 4), rotation, projection[2])
    corners, pixels = scratch[0], scratch[1]
    offset = minus(row_of(placing, 3), row_of(view, 3))
    least_depth = _project(vertices, projection, rotation, offset, corners, pixels)
    # The inside of a closed mesh can show only if the near plane cuts it or it holds the camera.
    hidden_side = -winding if least_depth > near else 0
    mirrored = dot(rotation[0], cross(rotation[1], rotation[2])) < 0
    height, width = canvas.nearness.shape
    stamp, queued = Stamp(part, 1 / far, 1 / near), 0
    for face in range(len(faces)):
        box = _bounds(corners_of(pixels, faces, face), near, width, height)
        if box[0] >= box[1] or box[2] >= box[3]:
            continue
        a, b, c = corners_of(corners, faces, face)
        volume = dot(a, cross(minus(b, a), minus(c, a)))
        side = 1 if (volume < 0) != mirrored else -1  # 1 is the front
        if side == hidden_side:
            continue
        weights = _weights((a, b, c), volume)
        if not _thinness(weights, (a[2], b[2], c[2])) < 1 / _EDGE_ON:
            continue
        if smooth:
            a, b, c = corners_of(normals, faces, face)
            facing = times(a, side), times(b, side), times(c, side)
            queued = _fill_smooth(canvas, box, weights, stamp, facing, material, queue, queued)
        else:
            queue[0, 0], queue[1, 0], queue[2, 0] = times(row_of(normals, face), side)
            shade(material, queue, 1)
            _fill_flat(canvas, box, weights, stamp, levels_at(queue, 0))
    _flush(canvas, material, queue, queued)


@kernel
def _matrix_at(table: Floats, row: int) -> Matrix:
    return row_of(table, row), row_of(table, row + 1), row_of(table, row + 2)


@kernel
def _project(
    vertices: Floats,
    projection: Matrix,
    rotation: Matrix,
    offset: Vector,
    corners: Floats,
    pixels: Floats,
) -> float:
    """Fill in each vertex as a corner and as (column, row, depth). Return the least depth."""
    least_depth = math.inf
    for index in range(len(vertices)):
        x, y, depth = apply(projection, plus(apply(rotation, row_of(vertices, index)), offset))
        x, y = x - depth / 2, y - depth / 2  # from here on, pixels' centres are whole numbers
        corners[index, 0], corners[index, 1], corners[index, 2] = x, y, depth
        pixels[index, 0], pixels[index, 1], pixels[index, 2] = x / depth, y / depth, depth
        least_depth = min(least_depth, depth)
    return least_depth


@kernel
def _bounds(pixels: Matrix, near: float, width: int, height: int) -> Box:
    a, b, c = pixels
    if not max(a[2], b[2], c[2]) >= near:
        return 0, 0, 0, 0
    if not min(a[2], b[2], c[2]) > 0:
        return 0, width, 0, height
    return (
        _next_pixel(min(a[0], b[0], c[0]) - _SLACK, 0, width),
        _next_pixel(max(a[0], b[0], c[0]) + _SLACK, 0, width),
        _next_pixel(min(a[1], b[1], c[1]) - _SLACK, 0, height),
        _next_pixel(max(a[1], b[1], c[1]) + _SLACK, 0, height),
    )


@kernel
def _next_pixel(position: float, first: int, last: int) -> int:
    position = position if position > first else float(first)  # NaN too
    return int(np.ceil(position if position < last else float(last)))


@kernel
def _weights(corners: Matrix, volume: float) -> Matrix:
    """Rows that, dotted with a pixel, give the corners' weights. These add up to its nearness."""
    a, b, c = corners
    scale = 1 / volume
    return (
        times(cross(b, minus(c, b)), scale),
        times(cross(c, minus(a, c)), scale),
        times(cross(a, minus(b, a)), scale),
    )


@kernel
def _thinness(weights: Matrix, depths: Vector) -> float:
    """About the reciprocal of the triangle's least width in pixels."""
    slopes = _slope(weights[0]), _slope(weights[1]), _slope(weights[2])
    return dot(slopes, (abs(depths[0]), abs(depths[1]), abs(depths[2])))


@kernel
def _slope(weight: Vector) -> float:
    return abs(weight[0]) + abs(weight[1])


@kernel
def _narrow(weight: Vector, row: int, left: float, right: float) -> tuple[float, float]:
    """The part of a row's span in which a corner's weight is not negative."""
    along = weight[0] if weight[0] != 0 else 1e-100
    crossing = (weight[1] * row + (weight[2] + _SLACK * _slope(weight))) * (-1 / along)
    return max(left, crossing if along > 0 else left), min(right, right if along > 0 else crossing)


@kernel
def _span(weights: Matrix, box: Box, row: int) -> tuple[int, int]:
    left, right = _narrow(weights[0], row, float(box[0]), float(box[1]))
    left, right = _narrow(weights[1], row, left, right)
    left, right = _narrow(weights[2], row, left, right)
    return _next_pixel(left, box[0], box[1]), _next_pixel(right, box[0], box[1])


@kernel
def _claim(canvas: Canvas, row: int, column: int, nearness: float, stamp: Stamp) -> bool:
    """The depth test."""
    y, x, rounded = np.uint64(row), np.uint64(column), np.float32(nearness)
    if rounded > canvas.nearness[y, x] and stamp.least <= nearness <= stamp.most:
        canvas.nearness[y, x], canvas.part[y, x] = rounded, stamp.part
        return True
    return False


@kernel
def _paint(canvas: Canvas, row: int, column: int, levels: tuple[int, int, int]) -> None:
    y, x = np.uint64(row), np.uint64(column)
    canvas.colour[y, x, 0], canvas.colour[y, x, 1], canvas.colour[y, x, 2] = levels


@kernel
def _fill_flat(
    canvas: Canvas, box: Box, weights: Matrix, stamp: Stamp, levels: tuple[int, int, int]
) -> None:
    plane = blend(weights, (1.0, 1.0, 1.0))
    for row in range(box[2], box[3]):
        first, end = _span(weights, box, row)
        at_margin = plane[1] * row + plane[2]
        for column in range(first, end):
            if _claim(canvas, row, column, plane[0] * column + at_margin, stamp):
                _paint(canvas, row, column, levels)


@kernel
def _fill_smooth(
    canvas: Canvas,
    box: Box,
    weights: Matrix,
    stamp: Stamp,
    normals: Matrix,
    material: Material,
    queue: Floats,
    queued: int,
) -> int:
    """Queue the pixels that show, since they are shaded faster together. Return the new length."""
    plane = blend(weights, (1.0, 1.0, 1.0))
    across = blend(normals, (weights[0][0], weights[1][0], weights[2][0]))
    for row in range(box[2], box[3]):
        first, end = _span(weights, box, row)
        if queued + end - first > queue.shape[1]:
            queued = _flush(canvas, material, queue, queued)
        at_margin = plane[1] * row + plane[2]
        normal_at_margin = blend(normals, apply(weights, (0.0, float(row), 1.0)))
        for column in range(first, end):
            if _claim(canvas, row, column, plane[0] * column + at_margin, stamp):
                slot = np.uint64(queued)
                normal = plus(normal_at_margin, times(across, float(column)))
                queue[0, slot], queue[1, slot], queue[2, slot] = normal
                queue[3, slot], queue[4, slot] = row, column
                queued += 1
    return queued


@kernel
def _flush(canvas: Canvas, material: Material, queue: Floats, queued: int) -> int:
    shade(material, queue, queued)
    for slot in range(queued):
        _paint(canvas, int(queue[3, slot]), int(queue[4, slot]), levels_at(queue, slot))
    return 0
