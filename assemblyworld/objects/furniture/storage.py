"""Open shelves and chests."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.furniture import members
from assemblyworld.objects.furniture.fronts import BOARD, bow_handle
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import (
    arc,
    bent,
    circle,
    curve,
    rounded,
    strokes,
    symmetric,
)
from assemblyworld.objects.patterns import CORNERS, LEFT_AND_RIGHT, along, around, repeated
from assemblyworld.objects.solids import (
    Z,
    about,
    beam,
    block,
    column,
    sheet,
    slab,
    turned,
)


def shelving(kit: Kit, dice: Dice) -> None:
    """Shelves on the rungs of two ladders, which may lean."""
    x, y, tiers = dice.between(25, 50), dice.between(13, 20), dice.several(2, 6)
    levels = dice.between(10, 18) + dice.between(26, 36) * np.arange(tiers)
    top = levels[-1] + 16
    taper = dice.pick(0, 1.1 * y / top)
    fronts = taper * levels - y
    frame = bent([(-y, 0), (taper * top - y, top), (y, top), (y, 0)], dice.pick(0.5, 5))
    rungs = ([(front, z), (y, z)] for front, z in zip(fronts, levels, strict=True))
    kit.add(sheet(strokes(3.4, frame, *rungs), "x", about(1.5, x)), LEFT_AND_RIGHT)
    lip = dice.pick(0, 4)

    def shelf(front: float) -> Manifold:
        edge = front + 1.7 + 10 * taper
        tray = block(about(x + 4), (edge, y - 1.7), (1.7, 3.7 + lip))
        return tray - block(about(x + 2.5), (edge + 1.4, y - 3.1), (3.7, 10)) if lip else tray

    if taper:
        for front, z in zip(fronts, levels, strict=True):
            kit.add(shelf(front).translate((0, 0, z)))
    else:
        kit.add(shelf(-y), along(Z, levels))
    if dice.extra():
        kit.insert(
            beam((-x, y, 0), (x, y, 0), 1.6, 4), along(Z, levels[: dice.several(1, tiers)] + 9)
        )


def etagere(kit: Kit, dice: Dice) -> None:
    """Trays held apart by turned posts."""
    radius, tiers, pitch = dice.between(20, 32), dice.several(2, 4), dice.between(24, 36)
    if dice.chance():
        posts, outline, corner = around(3), circle(radius, 24), (radius - 6, 0.0, 0)
    else:
        posts, outline = CORNERS, rounded(2.6 * radius, 1.5 * radius, 5)
        corner = (1.3 * radius - 6, 0.75 * radius - 6, 0)
    tray = column(outline, [(0.97, 0), (1, 1), (1, 4.5), (0.96, 4.5), (0.94, 3)])
    post = members.turning(dice, 2.8, 2, pitch + 1, 8).translate(corner)
    for tier in range(tiers):
        if tier:
            kit.insert(post.translate((0, 0, (tier - 1) * pitch)), posts)
        kit.fit(tray.translate((0, 0, tier * pitch)))


def chest(kit: Kit, dice: Dice) -> None:
    x, y, height = dice.between(28, 50), dice.between(17, 26), dice.between(30, 48)
    floor, dome = dice.between(5, 9), dice.between(0.15, 0.8)
    body = block(about(x), about(y), (floor, height))
    body += slab(rounded(2 * x + 4, 2 * y + 4, 1, 2), floor - 1, floor + 4, 1)
    body -= block(about(x - BOARD), about(y - BOARD), (floor + 2, height + 1))
    bun = turned(curve([(2.5, 0), (4.5, floor / 2), (2.5, floor)], 2), 10)
    bun = bun.translate((x - 4, y - 4, 0))
    if dice.extra():
        kit.add(body)
        kit.insert(bun, CORNERS)
    else:
        kit.add(body + repeated(bun, CORNERS))
    if dice.extra():
        grip = bow_handle(16, 5, 1.2).rotate((0, 0, 90)).translate((x - 1, 0, 0.7 * height))
        kit.insert(grip, LEFT_AND_RIGHT)
    lid = symmetric([(y + 1, 0), *(arc(y + 1, 0, 85, 6) * (1, dome) + (0, 3))])
    strap = sheet(lid.scale((1.04, 1.04)).translate((0, 0.5)), "x", about(2.5, 0.6 * x))
    lid = sheet(lid, "x", about(x + 1)) + repeated(strap, LEFT_AND_RIGHT)
    kit.add((lid + block(about(3), (-y - 2, -y), (-7, 2))).translate((0, 0, height)))
