"""A view of a region of cells from one corner, before a grid whose axes count from 1."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from assembly_suite.raster import Camera, Look, Placed, linear, render
from assembly_suite.raster.lettering import font
from chain_env.drawing.keeping import kept
from chain_env.polycubes import Cell

Size = tuple[int, int]  # height, width
Pixels = NDArray[np.uint8]

# Towards the camera. None is near a diagonal, along which cubes would hide each other.
FRONT, BACK, BENEATH = (0.52, -0.85, 0.52), (-0.52, 0.85, 0.52), (-0.52, 0.85, -0.52)
PAPER = (24, 24, 37)
_WALL, _GRID = (38, 39, 56), (84, 86, 112)
_AXIS_COLOURS = ((255, 140, 130), (140, 230, 150), (140, 185, 255))
_DISTANCE = 3.2  # in diagonals of the region
_LABEL_GAP = 0.85  # in heights of the text
_OVERSAMPLING = 2

Direction = tuple[float, float, float]


@functools.cache
def _look(side: Direction) -> Look:
    """The three faces in sight each get a brightness of their own."""
    x, y, z = np.sign(side)
    light, sun = (1.35, 1.35, 1.35), (2.1, 2.1, 2.1)
    paper = linear("#" + bytes(PAPER).hex())
    return Look(paper, light, light, sun, sun_direction=(0.05 * x, 0.5 * y, z), gloss=0.0)


def aim(low: Cell, high: Cell, side: Direction, size: Size, margin: float) -> Camera:
    """A camera that has the region from `low` up to `high` fill all but a margin of pixels."""
    centre, distance = np.add(low, high) / 2, _DISTANCE * math.dist(low, high)
    position = centre + distance * np.array(side)
    corners = list(itertools.product(*zip(low, high, strict=True)))
    middle = np.array(size[::-1]) / 2
    reach = abs(Camera(position, centre, 90).project(corners, size) - middle).max(0)
    zoom = (reach / np.maximum(middle - margin, middle / 2)).max()
    return Camera(position, centre, math.degrees(2 * math.atan(zoom)), distance / 4, distance * 4)


def photograph(solids: Sequence[Placed], camera: Camera, side: Direction, size: Size) -> Pixels:
    colour: Pixels = render(solids, camera, size, _look(side)).colour
    return colour


def draw_view(
    target: Pixels,
    solids: Sequence[Placed],
    low: Cell,
    high: Cell,
    side: Direction,
    headroom: bool = False,
) -> None:
    """With `headroom`, as much again above the region is in sight."""
    size = target.shape[:2]
    camera, backdrop = _stage(size, low, high, side, headroom)
    target[...] = backdrop
    if solids:
        picture = render(solids, camera, size, _look(side))
        # As single items, pixels copy several times faster than as three bytes.
        np.copyto(
            target.view("V3")[..., 0], picture.colour.view("V3")[..., 0], where=picture.part >= 0
        )


@kept
def _stage(
    size: Size, low: Cell, high: Cell, side: Direction, headroom: bool
) -> tuple[Camera, Pixels]:
    text = max(8, min(size) // 18)
    top = (high[0], high[1], high[2] + headroom * (high[2] - low[2]))
    camera = aim(low, top, side, size, margin=1.6 * text)
    backdrop = _Backdrop(camera, size, low, high, side, text)
    for axis in range(3):
        backdrop.draw_wall(axis)
    for axis in range(3):
        backdrop.number_axis(axis)
    return camera, np.array(backdrop.image.reduce(_OVERSAMPLING))


class _Backdrop:
    def __init__(
        self, camera: Camera, size: Size, low: Cell, high: Cell, side: Direction, text: int
    ) -> None:
        self._camera, self._size = camera, (_OVERSAMPLING * size[0], _OVERSAMPLING * size[1])
        self._low, self._high, self._text = low, high, _OVERSAMPLING * text
        self._near = np.where(np.greater(side, 0), high, low).astype(float)
        self._far = np.add(low, high) - self._near
        self.image = Image.new("RGB", self._size[::-1], PAPER)
        self._pen = ImageDraw.Draw(self.image)

    def _pixel(self, point: NDArray[np.float64], **changes: float) -> NDArray[np.float64]:
        moved = [changes.get(name, at) for name, at in zip("xyz", point, strict=True)]
        return self._camera.project(moved, self._size)

    def draw_wall(self, axis: int) -> None:
        """The far wall across `axis`."""
        first, second = (axis + 1) % 3, (axis + 2) % 3

        def spot(u: float, v: float) -> tuple[float, ...]:
            return tuple(self._pixel(self._far, **{"xyz"[first]: u, "xyz"[second]: v}))

        (u0, u1), (v0, v1) = ((self._low[each], self._high[each]) for each in (first, second))
        self._pen.polygon([spot(u0, v0), spot(u1, v0), spot(u1, v1), spot(u0, v1)], _WALL)
        for u in range(u0, u1 + 1):
            self._pen.line([spot(u, v0), spot(u, v1)], _GRID, _OVERSAMPLING)
        for v in range(v0, v1 + 1):
            self._pen.line([spot(u0, v), spot(u1, v)], _GRID, _OVERSAMPLING)

    def number_axis(self, axis: int) -> None:
        """Beside an edge of the outline, where no piece can hide the numbers."""
        edge, name = self._far.copy(), "xyz"[axis]
        edge[int(axis != 1)] = self._near[int(axis != 1)]
        low, high = self._low[axis], self._high[axis]
        start, end = self._pixel(edge, **{name: low}), self._pixel(edge, **{name: high})
        outward = (end - start)[::-1] * (1, -1) / math.dist(start, end)
        centre = self._pixel((self._near + self._far) / 2)
        outward *= np.sign(outward @ (start - centre)) * self._text
        room_for = math.dist(start, end) / (self._text * (0.2 + 0.6 * len(str(high))))
        for cell in range(low, high, math.ceil((high - low) / room_for)):
            spot = self._pixel(edge, **{name: cell + 0.5}) + _LABEL_GAP * outward
            self._write(spot, str(cell + 1), axis)
        self._write((start + end) / 2 + 2.1 * _LABEL_GAP * outward, name, axis)

    def _write(self, spot: NDArray[np.float64], text: str, axis: int) -> None:
        self._pen.text(tuple(spot), text, _AXIS_COLOURS[axis], font(self._text), "mm")
