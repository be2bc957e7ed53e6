"""Furniture with drawers and doors, open shelves and chests."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.furniture import members
from assemblyworld.objects.furniture.members import BOARD, Opening, bow_handle, door, drawer
from assemblyworld.objects.kit import Kit, Random
from assemblyworld.objects.modelling import (
    ALONE,
    CORNERS,
    FRONT_AND_BACK,
    LEFT_AND_RIGHT,
    Pattern,
    X,
    Z,
    about,
    along,
    arc,
    around,
    beam,
    bent,
    block,
    circle,
    column,
    combined,
    curve,
    region,
    repeated,
    rod,
    rounded,
    sheet,
    slab,
    strokes,
    symmetric,
    turned,
)


def cabinet(kit: Kit, rng: Random) -> None:
    """A flat-packed bookcase, cupboard, chest of drawers or mixture of them."""
    x, y, floor = rng.between(22, 50), rng.between(15, 25), rng.between(8, 16)
    tiers = rng.several(1, 6)
    ceiling = floor + max(tiers, 1.6) * rng.between(20, 32)
    _floor_and_sides(kit, rng, Opening(x, y, (floor, ceiling)))
    levels = np.linspace(floor, ceiling + BOARD, tiers + 1)
    if tiers > 1:
        kit.insert(block(about(x + 0.8), (0.4 - y, y - 2), (-BOARD, 0)), along(Z, levels[1:-1]))
    if rng.chance(0.8):
        kit.add(block(about(x), (y - 1.4, y - 0.4), (floor, ceiling)))
    kit.fit(members.top(rng, 2 * x + 11, 2 * y + 9, ceiling)[0])
    drawers = rng.pick(0, rng.whole(1, tiers), tiers) if rng.extra() else 0
    if drawers:
        opening = Opening(x, y, (0, levels[1] - floor - BOARD))
        kit.add(drawer(rng, opening), along(Z, levels[-1 - drawers : -1]))
    if drawers < tiers and rng.extra():
        shut = rng.whole(1, tiers - drawers)
        kit.fit(door(rng, Opening(x, y, (floor, levels[shut] - BOARD))), LEFT_AND_RIGHT)


def _floor_and_sides(kit: Kit, rng: Random, inside: Opening) -> None:
    """On turned feet, or on sides that reach the ground."""
    x, y, (floor, ceiling) = inside
    if rng.extra():
        kit.add(block(about(x + 4), about(y + 2), (floor - BOARD, floor)))
        kit.insert(
            members.turning(rng, 3.4, -6, floor - 1, 8).translate((x - 2, y - 3, 0)), CORNERS
        )
        kit.add(block((x, x + BOARD), about(y), (floor, ceiling + 0.8)), LEFT_AND_RIGHT)
    else:
        kit.add(block(about(x + 0.8), about(y), (floor - BOARD, floor)))
        cutaway = curve([(y - 14, floor - 4), (y - 9, floor - 5), (y - 6, 0)], 2)
        side = symmetric([*cutaway, (y + 0.5, 0), (y + 0.5, ceiling + 0.8)])
        kit.fit(sheet(side, "x", (x, x + BOARD)), LEFT_AND_RIGHT)


def nightstand(kit: Kit, rng: Random) -> None:
    """A ready-made case, with drawers to slide in."""
    x, y, floor = rng.between(18, 36), rng.between(16, 22), rng.between(14, 34)
    tiers, pitch = rng.several(1, 4), rng.between(14, 21)
    opening, levels = Opening(x, y, (0, pitch - BOARD)), along(Z, floor + pitch * np.arange(tiers))
    case = _case(opening, levels, rng.pick(0.6, 3.5))
    top, splay = np.array([x - 4, y - 5, floor - 1]), rng.between(0, 5)
    leg = rod(top, (*(top[:2] + splay), 0), members.spindle_radii(rng, 2.4))
    if rng.extra():
        kit.add(case)
        kit.insert(leg, CORNERS)
    else:
        kit.add(case + repeated(leg, CORNERS))
    kit.add(drawer(rng, opening), levels[rng.whole(0, tiers > 1) :])


def desk(kit: Kit, rng: Random) -> None:
    """A desk on two pedestals of drawers, or on one and a pair of legs."""
    x, y, half, height = rng.between(45, 58), rng.between(24, 32), rng.between(15, 19), 70
    tiers, twin = rng.several(2, 4), rng.extra()
    pitch, sides = (height - 8) / tiers, LEFT_AND_RIGHT if twin else ALONE
    opening = Opening(half, y, (0, pitch - BOARD))
    levels = along(Z, 8 + pitch * np.arange(tiers)) @ along(X, [x])
    plinth = block(about(half - 1, x), about(y - 3), (0, 7))
    kit.add(_case(opening, levels, 0.6) + plinth, sides)
    board, surface = members.top(rng, 2 * (x + half) + 14, 2 * y + 10, height)
    kit.add(board)
    if not twin:
        leg = members.leg(rng, 5.5, height + 1, 10).translate((-x - half + 3, y - 3, 0))
        kit.insert(leg, FRONT_AND_BACK)
    if rng.extra():
        end = x - half - 1
        kit.insert(block((-end if twin else 4 - x - half, end), (y - 4, y - 2), (62, height + 1)))
    if rng.extra():
        rise = surface + rng.between(12, 30)
        bracket = region([(y, surface - 1), (y, rise), (y - 16, rise), (y - 24, surface - 1)])
        kit.insert(sheet(bracket, "x", about(1.1, x)), LEFT_AND_RIGHT)
        kit.add(members.top(rng, 2 * x + 14, 22, rise)[0].translate((0, y - 8, 0)))
    kit.add(drawer(rng, opening), combined(sides, levels))


def _case(opening: Opening, levels: Pattern, corner: float) -> Manifold:
    """One piece, with the opening at each of the levels."""
    x, y, (_, top) = opening
    low, high = levels[0, :3, 3], levels[-1, :3, 3] + top * Z
    front = rounded(2 * (x + BOARD), high[2] - low[2] + 2 * BOARD, corner)
    solid = sheet(region(front), "y", about(y)).translate((low + high) / 2)
    return solid - repeated(block(about(x), (-y - 1, y - 2), (0, top)), levels)


def shelving(kit: Kit, rng: Random) -> None:
    """Shelves on the rungs of two ladders, which may lean."""
    x, y, tiers = rng.between(25, 50), rng.between(13, 20), rng.several(2, 6)
    levels = rng.between(10, 18) + rng.between(26, 36) * np.arange(tiers)
    top = levels[-1] + 16
    taper = rng.pick(0, 1.1 * y / top)
    fronts = taper * levels - y
    frame = bent([(-y, 0), (taper * top - y, top), (y, top), (y, 0)], rng.pick(0.5, 5))
    rungs = ([(front, z), (y, z)] for front, z in zip(fronts, levels, strict=True))
    kit.add(sheet(strokes(3.4, frame, *rungs), "x", about(1.5, x)), LEFT_AND_RIGHT)
    lip = rng.pick(0, 4)

    def shelf(front: float) -> Manifold:
        edge = front + 1.7 + 10 * taper
        tray = block(about(x + 4), (edge, y - 1.7), (1.7, 3.7 + lip))
        return tray - block(about(x + 2.5), (edge + 1.4, y - 3.1), (3.7, 10)) if lip else tray

    if taper:
        for front, z in zip(fronts, levels, strict=True):
            kit.add(shelf(front).translate((0, 0, z)))
    else:
        kit.add(shelf(-y), along(Z, levels))
    if rng.extra():
        kit.insert(
            beam((-x, y, 0), (x, y, 0), 1.6, 4), along(Z, levels[: rng.several(1, tiers)] + 9)
        )


def etagere(kit: Kit, rng: Random) -> None:
    """Trays held apart by turned posts."""
    radius, tiers, pitch = rng.between(20, 32), rng.several(2, 4), rng.between(24, 36)
    if rng.chance():
        posts, outline, corner = around(3), circle(radius, 24), (radius - 6, 0.0, 0)
    else:
        posts, outline = CORNERS, rounded(2.6 * radius, 1.5 * radius, 5)
        corner = (1.3 * radius - 6, 0.75 * radius - 6, 0)
    tray = column(outline, [(0.97, 0), (1, 1), (1, 4.5), (0.96, 4.5), (0.94, 3)])
    post = members.turning(rng, 2.8, 2, pitch + 1, 8).translate(corner)
    for tier in range(tiers):
        if tier:
            kit.insert(post.translate((0, 0, (tier - 1) * pitch)), posts)
        kit.fit(tray.translate((0, 0, tier * pitch)))


def chest(kit: Kit, rng: Random) -> None:
    """A box on bun feet, with a domed lid."""
    x, y, height = rng.between(28, 50), rng.between(17, 26), rng.between(30, 48)
    floor, dome = rng.between(5, 9), rng.between(0.15, 0.8)
    body = block(about(x), about(y), (floor, height))
    body += slab(rounded(2 * x + 4, 2 * y + 4, 1, 2), floor - 1, floor + 4, 1)
    body -= block(about(x - BOARD), about(y - BOARD), (floor + 2, height + 1))
    bun = turned(curve([(2.5, 0), (4.5, floor / 2), (2.5, floor)], 2), 10)
    bun = bun.translate((x - 4, y - 4, 0))
    if rng.extra():
        kit.add(body)
        kit.insert(bun, CORNERS)
    else:
        kit.add(body + repeated(bun, CORNERS))
    if rng.extra():
        grip = bow_handle(16, 5, 1.2).rotate((0, 0, 90)).translate((x - 1, 0, 0.7 * height))
        kit.insert(grip, LEFT_AND_RIGHT)
    lid = symmetric([(y + 1, 0), *(arc(y + 1, 0, 85, 6) * (1, dome) + (0, 3))])
    strap = sheet(lid.scale((1.04, 1.04)).translate((0, 0.5)), "x", about(2.5, 0.6 * x))
    lid = sheet(lid, "x", about(x + 1)) + repeated(strap, LEFT_AND_RIGHT)
    kit.add((lid + block(about(3), (-y - 2, -y), (-7, 2))).translate((0, 0, height)))
