"""Lengths and distances in the plane."""

import math

from assembly_suite.jit import kernel
from assemblygrid.tables.cell import Point

_SPLITTER = 2.0**27 + 1


@kernel
def _exact_square(x: float) -> tuple[float, float]:
    """x² as its rounded value and the rounding error (Dekker's product)."""
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    low = x - high
    square = x * x
    return square, ((high * high - square) + 2.0 * high * low) + low * low


@kernel
def length(dx: float, dy: float) -> float:
    """`math.hypot` as CPython rounds it.

    The C library's can differ in the last bit, and that bit of a reach margin decides between
    mirror-image teams.
    """
    larger, larger_error = _exact_square(max(abs(dx), abs(dy)))
    smaller, smaller_error = _exact_square(min(abs(dx), abs(dy)))
    root = math.sqrt(larger + smaller)
    if root == 0.0:
        return 0.0
    square, square_error = _exact_square(root)
    residual = ((larger - square) + smaller) + ((larger_error + smaller_error) - square_error)
    return root + residual / (2.0 * root)


@kernel
def distance(a: Point, b: Point) -> float:
    return length(b.x - a.x, b.y - a.y)


@kernel
def squared_distance(a: Point, b: Point) -> float:
    dx, dy = b.x - a.x, b.y - a.y
    return dx * dx + dy * dy


@kernel
def _side(a: Point, b: Point, p: Point) -> float:
    return (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x)


@kernel
def _squared_distance_to_segment(p: Point, a: Point, b: Point) -> float:
    dx, dy = b.x - a.x, b.y - a.y
    span = dx * dx + dy * dy
    along = ((p.x - a.x) * dx + (p.y - a.y) * dy) / span if span > 1e-15 else 0.0
    along = min(1.0, max(0.0, along))
    gap_x, gap_y = p.x - (a.x + along * dx), p.y - (a.y + along * dy)
    return gap_x * gap_x + gap_y * gap_y


@kernel
def segments_within(a: Point, b: Point, c: Point, d: Point, gap: float) -> bool:
    """Whether the segments ab and cd come closer than `gap`, which is positive."""
    across = max(min(a.x, b.x) - max(c.x, d.x), min(c.x, d.x) - max(a.x, b.x))
    down = max(min(a.y, b.y) - max(c.y, d.y), min(c.y, d.y) - max(a.y, b.y))
    if max(across, down) >= gap:
        return False
    if _side(a, b, c) * _side(a, b, d) < 0.0 and _side(c, d, a) * _side(c, d, b) < 0.0:
        return True
    nearest = min(
        min(_squared_distance_to_segment(a, c, d), _squared_distance_to_segment(b, c, d)),
        min(_squared_distance_to_segment(c, a, b), _squared_distance_to_segment(d, a, b)),
    )
    return nearest < gap * gap
