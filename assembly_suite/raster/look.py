"""Background, lights and finish."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.raster.colours import Colour, linear, srgb
from assembly_suite.raster.shading import Lamps
from assembly_suite.raster.vectors import Vector, times

_NIGHT = linear("#181825")
_SKY, _GROUND = times(linear("#c6d3e8"), 2.0), times(linear("#525057"), 2.0)
_SUN = times(linear("#ffefd9"), 2.5)


@dataclass(frozen=True)
class Look:
    """The defaults are AssemblyWorld's original look. Make one and keep it: it caches its lamps.

    Lights are linear colours times their intensity, as in three.js: a white surface that faces
    a light of π shows white.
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
        return bytes(srgb(self.background))

    @cached_property
    def lamps(self) -> Lamps:
        return Lamps.of(self.sky, self.ground, self.sun, self.sun_direction, self.gloss)
