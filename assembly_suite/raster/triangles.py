"""Triangles to pixels, in homogeneous coordinates (Olano and Greer, 1997).

A corner is (column × depth, row × depth, depth) and a pixel is (column, row, 1). The cross product
of two corners, dotted with a pixel, is the perspective-correct weight of the third corner there.
That holds behind the camera too, so no triangle is cut: `near` and `far` are tested by the pixel.
Every test is written so that a NaN, from coordinates that overflow, draws nothing.
"""

import math

from assembly_suite.jit import entry_point, kernel
from assembly_suite.raster.filling import (
    SLACK,
    Box,
    Canvas,
    Queue,
    Stamp,
    fill_flat,
    fill_smooth,
    flush,
    next_pixel,
    slope,
)
from assembly_suite.raster.mesh import Faces, Floats, corners_of, row_of
from assembly_suite.raster.shading import Lamps, levels_at, material_of, shade
from assembly_suite.raster.vectors import (
    Matrix,
    Vector,
    apply,
    cross,
    dot,
    minus,
    plus,
    times,
)

_EDGE_ON = 1e-7  # pixels of width under which a triangle is left to its neighbours' slack


@entry_point
def draw_mesh(
    canvas: Canvas,
    view: Floats,
    mesh: tuple[Floats, Faces, Floats, bool, int],
    placing: Floats,
    part: int,
    scratch: Floats,
    queue: Queue,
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
    width, height = canvas.width, len(canvas.nearness) // canvas.width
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
            queued = fill_smooth(canvas, box, weights, stamp, facing, material, queue, queued)
        else:
            lone = queue.normals
            lone[0, 0], lone[1, 0], lone[2, 0] = times(row_of(normals, face), side)
            shade(material, lone, queue.light, 1)
            fill_flat(canvas, box, weights, stamp, levels_at(queue.light, 0))
    flush(canvas, material, queue, queued)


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
        next_pixel(min(a[0], b[0], c[0]) - SLACK, 0, width),
        next_pixel(max(a[0], b[0], c[0]) + SLACK, 0, width),
        next_pixel(min(a[1], b[1], c[1]) - SLACK, 0, height),
        next_pixel(max(a[1], b[1], c[1]) + SLACK, 0, height),
    )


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
    slopes = slope(weights[0]), slope(weights[1]), slope(weights[2])
    return dot(slopes, (abs(depths[0]), abs(depths[1]), abs(depths[2])))
