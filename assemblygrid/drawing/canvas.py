"""Smooth shapes in floor coordinates, where neighbouring robots are one unit apart."""

import functools
import math

from PIL import Image, ImageDraw, ImageFont

Spot = tuple[float, float]
Colour = tuple[int, ...]  # red, green, blue and, if see-through, alpha

_OVERSAMPLING = 2


@functools.cache
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(pixels)


class Canvas:
    def __init__(self, north_west: Spot, south_east: Spot, unit: int, paper: Colour) -> None:
        self._corner, self._scale = north_west, unit * _OVERSAMPLING
        width, height = (round(value / _OVERSAMPLING) for value in self._pixel(south_east))
        self._image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), paper)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def _pixel(self, spot: Spot) -> Spot:
        return (spot[0] - self._corner[0]) * self._scale, (spot[1] - self._corner[1]) * self._scale

    def _around(self, centre: Spot, across: float, down: float) -> tuple[Spot, Spot]:
        x, y = centre
        return self._pixel((x - across, y - down)), self._pixel((x + across, y + down))

    def _pixels(self, length: float) -> int:
        return max(1, round(length * self._scale))

    def disc(self, centre: Spot, radius: float, fill: Colour) -> None:
        self._draw.ellipse(self._around(centre, radius, radius), fill)

    def ring(self, centre: Spot, radius: float, colour: Colour, width: float) -> None:
        self._draw.ellipse(self._around(centre, radius, radius), None, colour, self._pixels(width))

    def tile(
        self, centre: Spot, width: float, height: float, fill: Colour, rounding: float
    ) -> None:
        box = self._around(centre, width / 2, height / 2)
        self._draw.rounded_rectangle(box, self._pixels(rounding), fill)

    def line(self, a: Spot, b: Spot, colour: Colour, width: float) -> None:
        self._draw.line([self._pixel(a), self._pixel(b)], colour, self._pixels(width))
        for end in (a, b):
            self.disc(end, width / 2, colour)

    def dots(self, a: Spot, b: Spot, colour: Colour, width: float) -> None:
        count = max(1, round(math.dist(a, b) / (2 * width)))
        for k in range(count + 1):
            self.disc(between(a, b, k / count), width / 2, colour)

    def text_width(self, text: str, size: float) -> float:
        return _font(self._pixels(size)).getlength(text) / self._scale

    def text(self, spot: Spot, text: str, size: float, colour: Colour, anchor: str = "mm") -> None:
        line = " ".join(text.split())
        self._draw.text(self._pixel(spot), line, colour, _font(self._pixels(size)), anchor)

    def picture(self) -> Image.Image:
        return self._image.reduce(_OVERSAMPLING)


def between(a: Spot, b: Spot, fraction: float) -> Spot:
    return a[0] + (b[0] - a[0]) * fraction, a[1] + (b[1] - a[1]) * fraction
