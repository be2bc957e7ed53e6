"""Light adds up in linear RGB; pictures and hex codes are sRGB."""

import colorsys
import functools
import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError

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
