"""Colours and lighting. Light adds up in linear RGB; pictures and hex codes are sRGB.

Surfaces have three.js's standard, non-metallic material.

The faint highlight is worked out for the centre of the view, and used all over the picture.
"""

import colorsys
import functools
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError
from assembly_suite.jit import kernel
from assembly_suite.raster.vectors import Matrix, Vector, blend, dot, minus, plus, times, unit

Colour = tuple[float, float, float]  # linear RGB

_PALETTE = (
    "#e6343c #3c82f0 #3cb44b #ffd21e #a04bdc #ff8728 #3cd7e6 #f550c8 #b4eb3c #f0f0f0 "
    "#0f8c87 #a5642d #ffb4be #2d41b4 #aaffc8 #8c1e46 #828214 #c8afff #787d87 #ffdca0"
)
_CODES = _PALETTE.split()
# Steps of an additive recurrence that fills a cube evenly, and never repeats.
_STRIDES = (0.8191725134, 0.6710436067, 0.5497004779)


def linear(code: str) -> Colour:
    """The colour that `#RRGGBB` stands for."""
    if not re.fullmatch("#[0-9a-fA-F]{6}", code):
        raise InputError(f"A colour must be written #RRGGBB, not {code[:20]!r}.")
    red, green, blue = (_decode(level / 255) for level in bytes.fromhex(code[1:]))
    return red, green, blue


def srgb(colour: ArrayLike) -> tuple[int, int, int]:
    """The levels, from 0 to 255, that show a linear colour."""
    red, green, blue = encode(colour).tolist()
    return red, green, blue


def encode(light: ArrayLike) -> NDArray[np.uint8]:
    """Convert linear light to sRGB levels from 0 to 255."""
    clipped = np.clip(np.asarray(light, float), 0, 1)
    curved = np.where(clipped <= 0.0031308, 12.92 * clipped, 1.055 * clipped ** (1 / 2.4) - 0.055)
    return np.array(np.rint(255 * curved), np.uint8)


@functools.lru_cache(1024)
def part_colour(index: int) -> Colour:
    """A colour of its own for every index. The first twenty are the easiest to tell apart."""
    if 0 <= index < len(_CODES):
        return linear(_CODES[index])
    hue, saturation, value = (index * stride % 1 for stride in _STRIDES)
    shown = colorsys.hsv_to_rgb(hue, 0.35 + 0.6 * saturation, 0.55 + 0.45 * value)
    red, green, blue = map(_decode, shown)
    return red, green, blue


def _decode(level: float) -> float:
    return level / 12.92 if level <= 0.04045 else float(((level + 0.055) / 1.055) ** 2.4)


_ALPHA = 0.7**2  # GGX's width, for a roughness of 0.7
_TINY = 1e-300
_STEPS = 4095
_LEVELS = encode(np.arange(_STEPS + 1) / _STEPS)

Levels = tuple[int, int, int]  # sRGB


class Lights(NamedTuple):
    """What a white surface gives back of each light."""

    level: Colour  # of sky and ground, on an upright surface
    rise: Colour  # and how much more on one that faces up
    sun: Colour
    to_sun: Vector
    gloss: float

    @classmethod
    def of(cls, sky: Colour, ground: Colour, sun: Colour, to_sun: Vector, gloss: float) -> Self:
        """Work out the terms from the colours of a look."""
        level, rise = (times(mix(sky, ground), 0.5 / math.pi) for mix in (plus, minus))
        return cls(level, rise, times(sun, 1 / math.pi), unit(to_sun), float(gloss))


class Material(NamedTuple):
    """The lights on one part. Directions are in its mesh's frame, so that no normal need turn."""

    level: Colour
    rise: Colour
    sun: Colour
    highlight: Colour
    up: Vector
    to_sun: Vector
    to_camera: Vector
    halfway: Vector


@kernel
def material_of(lights: Lights, colour: Colour, rotation: Matrix, forward: Vector) -> Material:
    """Tint the lights with a part's colour, and turn them into its mesh's frame."""
    halfway = minus(lights.to_sun, forward)
    halfway = times(halfway, 1 / math.sqrt(dot(halfway, halfway) + _TINY))
    grazing = (1 - dot(halfway, lights.to_sun)) ** 5  # Schlick's term
    mirrored = lights.gloss + (1 - lights.gloss) * grazing if lights.gloss > 0 else 0.0
    return Material(
        _tint(lights.level, colour),
        _tint(lights.rise, colour),
        _tint(lights.sun, colour),
        times(lights.sun, mirrored * _ALPHA**2 / 2),
        rotation[2],
        blend(rotation, lights.to_sun),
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


_NIGHT = linear("#181825")
_SKY, _GROUND = times(linear("#c6d3e8"), 2.0), times(linear("#525057"), 2.0)
_SUN = times(linear("#ffefd9"), 2.5)


@dataclass(frozen=True)
class Look:
    """The background, lights and finish of a picture.

    The defaults are AssemblyWorld's original look. Make one and keep it: it caches its lights.
    Lights are linear colours times their intensity, as in three.js: a white surface that faces a
    light of π shows white.
    """

    background: Colour = _NIGHT
    sky: Colour = _SKY  # falls on what faces +Z
    ground: Colour = _GROUND  # and this on what faces -Z
    sun: Colour = _SUN
    sun_direction: Vector = (-1.0, -2.0, 5.0)  # towards the sun
    gloss: float = 0.04  # the share of light that is mirrored head-on; 0 is matt
    outlines: bool = False  # darken the pixels around each part, and behind each step in depth
    antialias: bool = False  # four samples a pixel, for the colours only

    def __post_init__(self) -> None:
        for name in ("background", "sky", "ground", "sun", "sun_direction"):
            numbers = np.asarray(getattr(self, name), float)
            if numbers.shape != (3,) or not np.isfinite(numbers).all():
                raise InputError(f"A look's {name} must be 3 finite numbers, not {numbers}.")
            object.__setattr__(self, name, tuple(numbers.tolist()))

    @cached_property
    def background_levels(self) -> bytes:
        """The background as one sRGB pixel."""
        return bytes(srgb(self.background))

    @cached_property
    def lights(self) -> Lights:
        """The lights as the kernels take them."""
        return Lights.of(self.sky, self.ground, self.sun, self.sun_direction, self.gloss)
