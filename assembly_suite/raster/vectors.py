"""Three numbers as a tuple, which costs little in Python and nothing in a kernel."""

import math

from assembly_suite.jit import kernel

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]  # by rows


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def apply(matrix: Matrix, a: Vector) -> Vector:
    return dot(matrix[0], a), dot(matrix[1], a), dot(matrix[2], a)


@kernel
def blend(rows: Matrix, weights: Vector) -> Vector:
    """The weighted sum of the rows: the transpose, applied."""
    first_two = plus(times(rows[0], weights[0]), times(rows[1], weights[1]))
    return plus(first_two, times(rows[2], weights[2]))


def unit(a: Vector, otherwise: Vector = (0.0, 0.0, 0.0)) -> Vector:
    length = math.hypot(*a)
    return (a[0] / length, a[1] / length, a[2] / length) if length else otherwise
