"""Cabinets, shelves and chests."""

from typing import NamedTuple

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.furniture import members
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import (
    arc,
    bent,
    circle,
    curve,
    region,
    rounded,
    strokes,
    symmetric,
)
from assemblyworld.objects.patterns import CORNERS, LEFT_AND_RIGHT, along, around, repeated
from assemblyworld.objects.solids import (
    Span,
    Z,
    about,
    beam,
    block,
    column,
    rod,
    sheet,
    slab,
    sweep,
    turned,
)

BOARD = 2.2
_PLAY = 0.3  # between fronts


class Opening(NamedTuple):
    x: float  # half the width
    y: float  # half the depth
    z: Span


def cabinet(kit: Kit, dice: Dice) -> None:
    """Flat-packed: a bookcase, a cupboard, a chest of drawers or a mixture."""
    x, y, floor = dice.between(22, 50), dice.between(15, 25), dice.between(8, 16)
    tiers, pitch, legs = dice.several(1, 5), dice.between(22, 34), dice.extra()
    ceiling = floor + max(tiers, 1.6) * pitch
    kit.add(
        block(about(x + 0.8), about(y), (floor - BOARD, floor))
        if not legs
        else block(about(x + 4), about(y + 2), (floor - BOARD, floor))
    )
    if legs:
        leg = members.turning(dice, 3.4, -6, floor - 1, 8).translate((x - 2, y - 3, 0))
        kit.insert(leg, CORNERS)
        kit.add(block((x, x + BOARD), about(y), (floor, ceiling + 0.8)), LEFT_AND_RIGHT)
    else:
        cutaway = curve([(6 - y, 0), (10 - y, floor - 4), (y - 10, floor - 4), (y - 6, 0)], 2)
        side = region(
            [
                (-y - 0.5, 0),
                *cutaway,
                (y + 0.5, 0),
                (y + 0.5, ceiling + 0.8),
                (-y - 0.5, ceiling + 0.8),
            ]
        )
        kit.fit(sheet(side, "x", (x, x + BOARD)), LEFT_AND_RIGHT)
    levels = np.linspace(floor, ceiling + BOARD, tiers + 1)
    if tiers > 1:
        kit.insert(block(about(x + 0.8), (0.4 - y, y - 2), (-BOARD, 0)), along(Z, levels[1:-1]))
    if dice.chance(0.8):
        kit.add(block(about(x), (y - 1.4, y - 0.4), (floor, ceiling)))
    kit.fit(members.top(dice, 2 * x + 11, 2 * y + 9, ceiling)[0])
    drawers = dice.pick(0, dice.several(0, min(tiers, 2)), tiers) if dice.extra() else 0
    if drawers:
        opening = Opening(x, y, (0, levels[1] - floor - BOARD))
        kit.add(_drawer(dice, opening), along(Z, levels[-1 - drawers : -1]))
    if drawers < tiers and dice.extra():
        shut = dice.whole(1, tiers - drawers)
        kit.fit(_door(dice, Opening(x, y, (floor, levels[shut] - BOARD))), LEFT_AND_RIGHT)


def nightstand(kit: Kit, dice: Dice) -> None:
    """A ready-made case, with drawers to slide in."""
    x, y, floor = dice.between(18, 36), dice.between(16, 22), dice.between(14, 34)
    tiers, pitch = dice.several(1, 4), dice.between(14, 21)
    levels, height = along(Z, floor + pitch * np.arange(tiers)), tiers * pitch + BOARD
    front = rounded(2 * (x + BOARD), height, dice.pick(0.6, 3.5))
    case = sheet(region(front), "y", about(y)).translate((0, 0, floor - BOARD + height / 2))
    case -= repeated(block(about(x), (-y - 1, y - 2), (0, pitch - BOARD)), levels)
    splay = dice.between(0, 5)
    leg = rod(
        (x - 4, y - 5, floor - 1),
        (x - 4 + splay, y - 5 + splay, 0),
        members.spindle_radii(dice, 2.4),
    )
    if dice.extra():
        kit.add(case)
        kit.insert(leg, CORNERS)
    else:
        kit.add(case + repeated(leg, CORNERS))
    kit.add(_drawer(dice, Opening(x, y, (0, pitch - BOARD))), levels[dice.whole(0, tiers > 1) :])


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
        tray = block(about(x + 4), (front + 2.6, y - 1.7), (1.7, 3.7 + lip))
        return tray - block(about(x + 2.5), (front + 4, y - 3.1), (3.7, 10)) if lip else tray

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
        posts, outline, corner = around(3), circle(radius, 24), (radius - 6, 0, 0)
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
    bun = turned(curve([(2.5, 0), (4.5, floor / 2), (2.5, floor)], 2), 10).translate(
        (x - 4, y - 4, 0)
    )
    if dice.extra():
        kit.add(body)
        kit.insert(bun, CORNERS)
    else:
        kit.add(body + repeated(bun, CORNERS))
    if dice.extra():
        grip = _bow_handle(16, 5, 1.2).rotate((0, 0, 90)).translate((x - 1, 0, 0.7 * height))
        kit.insert(grip, LEFT_AND_RIGHT)
    lid = symmetric([(y + 1, 0), *(arc(y + 1, 0, 85, 6) * (1, dome) + (0, 3))])
    strap = sheet(lid.scale((1.04, 1.04)).translate((0, 0.5)), "x", about(2.5, 0.6 * x))
    lid = sheet(lid, "x", about(x + 1)) + repeated(strap, LEFT_AND_RIGHT)
    kit.add((lid + block(about(3), (-y - 2, -y), (-7, 2))).translate((0, 0, height)))


def _drawer(dice: Dice, opening: Opening) -> Manifold:
    x, y, (bottom, top) = opening
    tray = block(about(x - _PLAY), (-y - 0.5, y - 3), (bottom, top - 3))
    tray -= block(about(x - 1.5), (1 - y, y - 4.2), (bottom + 1.2, top))
    front = block(about(x - _PLAY), (-y - 1.2, 0.3 - y), (bottom, top - _PLAY))
    return tray + front + _handle(dice).translate((0, -y - 0.7, (bottom + top) / 2))


def _door(dice: Dice, opening: Opening) -> Manifold:
    """The right-hand one of a pair, which is set into the case."""
    x, y, (bottom, top) = opening
    door = block((_PLAY, x), (-y - 1.6, 0.4 - y), (bottom, top))
    if dice.chance(0.7):
        door -= block((7, x - 5), (-y - 2, -y - 0.6), (bottom + 5, top - 5))
    return door + _handle(dice).rotate((0, 90, 0)).translate((3.8, -y - 1, (bottom + top) / 2))


def _handle(dice: Dice) -> Manifold:
    """It stands out towards -Y."""
    if dice.chance():
        return _bow_handle(dice.between(9, 14), 4, 0.8)
    return turned([(0.9, 0), (0.9, 2), (2.2, 3), (1.6, 4.2)], 10).rotate((90, 0, 0))


def _bow_handle(length: float, reach: float, radius: float) -> Manifold:
    half = length / 2
    path = bent([(-half, 0, 0), (-half, -reach, 0), (half, -reach, 0), (half, 0, 0)], 0.6 * reach)
    return sweep(circle(radius, 6), path, Z)
