"""The light that a surface sends to the camera: three.js's standard, non-metallic material.

The faint highlight is worked out for the centre of the view, and used all over the picture.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import kernel
from assembly_suite.raster.colours import Colour, encode
from assembly_suite.raster.vectors import Matrix, Vector, blend, dot, minus, plus, times, unit

_ALPHA = 0.7**2  # GGX's width, for a roughness of 0.7
_TINY = 1e-300
_STEPS = 4095
_LEVELS = encode(np.arange(_STEPS + 1) / _STEPS)

Levels = tuple[int, int, int]  # sRGB


class Lamps(NamedTuple):
    """What a white surface gives back of each light."""

    level: Colour  # of sky and ground, on an upright surface
    rise: Colour  # and how much more on one that faces up
    sun: Colour
    to_sun: Vector
    gloss: float

    @classmethod
    def of(cls, sky: Colour, ground: Colour, sun: Colour, to_sun: Vector, gloss: float) -> Self:
        level, rise = (times(mix(sky, ground), 0.5 / math.pi) for mix in (plus, minus))
        return cls(level, rise, times(sun, 1 / math.pi), unit(to_sun), float(gloss))


class Material(NamedTuple):
    """The lamps on one part. Directions are in its mesh's frame, so that no normal need turn."""

    level: Colour
    rise: Colour
    sun: Colour
    highlight: Colour
    up: Vector
    to_sun: Vector
    to_camera: Vector
    halfway: Vector


@kernel
def material_of(lamps: Lamps, colour: Colour, rotation: Matrix, forward: Vector) -> Material:
    halfway = minus(lamps.to_sun, forward)
    halfway = times(halfway, 1 / math.sqrt(dot(halfway, halfway) + _TINY))
    grazing = (1 - dot(halfway, lamps.to_sun)) ** 5  # Schlick's term
    mirrored = lamps.gloss + (1 - lamps.gloss) * grazing if lamps.gloss > 0 else 0.0
    return Material(
        _tint(lamps.level, colour),
        _tint(lamps.rise, colour),
        _tint(lamps.sun, colour),
        times(lamps.sun, mirrored * _ALPHA**2 / 2),
        rotation[2],
        blend(rotation, lamps.to_sun),
        blend(rotation, times(forward, -1.0)),
        blend(rotation, halfway),
    )


@kernel
def shade(
    material: Material, normals: NDArray[np.float64], light: NDArray[np.int32], count: int
) -> None:
    """Light the first columns of normals, which may have any length. This loop is vectorised."""
    xs, ys, zs = normals[0], normals[1], normals[2]
    reds, greens, blues = light[0], light[1], light[2]
    for index in range(count):
        normal = xs[index], ys[index], zs[index]
        normal = times(normal, 1 / math.sqrt(dot(normal, normal) + _TINY))
        sunlit = max(dot(normal, material.to_sun), 0.0)
        seen = max(dot(normal, material.to_camera), 1e-6)
        spread = dot(normal, material.halfway) ** 2 * (_ALPHA**2 - 1) + 1
        masking = 2 * (1 - _ALPHA) * sunlit * seen + _ALPHA * (sunlit + seen)  # Hammon's form
        shares = dot(normal, material.up), sunlit, sunlit / (masking * spread * spread)
        red, green, blue = plus(
            material.level, blend((material.rise, material.sun, material.highlight), shares)
        )
        reds[index], greens[index], blues[index] = _in_steps(red), _in_steps(green), _in_steps(blue)


@kernel
def levels_at(light: NDArray[np.int32], index: int) -> Levels:
    """The sRGB levels of a shaded column."""
    red, green, blue = light[0, index], light[1, index], light[2, index]
    return _LEVELS[np.uint32(red)], _LEVELS[np.uint32(green)], _LEVELS[np.uint32(blue)]


@kernel
def _tint(light: Colour, colour: Colour) -> Colour:
    return light[0] * colour[0], light[1] * colour[1], light[2] * colour[2]


@kernel
def _in_steps(light: float) -> np.int32:
    light = light if light > 0 else 0.0  # NaN too
    return np.int32(min(light, 1.0) * _STEPS + 0.5)
