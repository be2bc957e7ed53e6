"""The layout of an observation: views above, and a card for each piece below."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from assembly_suite.raster import part_colour, srgb
from assembly_suite.raster.lettering import font
from chain_env.drawing.keeping import kept
from chain_env.drawing.views import PAPER, Direction, Pixels, Size, aim, photograph
from chain_env.drawing.voxels import solid
from chain_env.polycubes import Piece, extent

_FADE = 0.45
_RULE = (60, 61, 82)


class Card(NamedTuple):
    piece: int
    shape: Piece  # at the origin
    sides: tuple[Direction, ...]
    note: str = ""  # a card with a note is faded


def new_sheet(size: Size, cards: Sequence[Card]) -> tuple[Pixels, Pixels]:
    """A picture with its cards drawn, and the upper half, which is left for the views."""
    sheet = np.empty((*size, 3), np.uint8)
    upper, lower = sheet[: size[0] // 2], sheet[size[0] // 2 :]
    panels = divide(lower, len(cards), aspect=len(cards[0].sides))
    for card, panel in zip(cards, panels, strict=True):
        if min(panel.shape[:2]) >= 2 * len(card.sides):
            panel[...] = _draw_card(panel.shape[:2], card)
    return sheet, upper


def divide(area: Pixels, count: int, aspect: float = 1) -> list[Pixels]:
    """Clear an area, and cut it into equal panels that best suit this width over height."""
    height, width, _ = area.shape
    area[...] = _paper(width)
    columns = max(
        range(1, count + 1), key=lambda n: min(width / n / aspect, height / -(-count // n))
    )
    down, across = height // math.ceil(count / columns), width // columns
    corners = ((panel // columns * down, panel % columns * across) for panel in range(count))
    return [area[top : top + down, left : left + across] for top, left in corners]


@functools.lru_cache(16)
def _paper(width: int) -> Pixels:
    return np.full((width, 3), PAPER, np.uint8)  # a whole row fills faster than one pixel


@kept
def _draw_card(size: Size, card: Card) -> Pixels:
    height, width = size
    image = Image.new("RGB", (width, height), PAPER)
    fine = 2 * height, 2 * (width // len(card.sides))
    for place, side in enumerate(card.sides):
        camera = aim((0, 0, 0), extent(card.shape), side, fine, margin=min(fine) / 14)
        view = Image.fromarray(photograph(solid(card.shape, card.piece), camera, side, fine))
        image.paste(view.reduce(2), (place * fine[1] // 2, 0))
    if card.note:
        image = Image.blend(Image.new("RGB", image.size, PAPER), image, _FADE)
    pen, text = ImageDraw.Draw(image), min(max(9, height // 6), 40)
    pen.rectangle((0, 0, width, height), outline=_RULE)
    pen.text((4, 1), f"{card.piece} {card.note}", srgb(part_colour(card.piece)), font(text))
    return np.array(image)
