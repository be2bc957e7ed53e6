"""Furniture with drawers and doors."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.furniture import members
from assemblyworld.objects.furniture.fronts import BOARD, Opening, door, drawer
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import (
    curve,
    region,
    rounded,
    symmetric,
)
from assemblyworld.objects.patterns import (
    ALONE,
    CORNERS,
    FRONT_AND_BACK,
    LEFT_AND_RIGHT,
    Pattern,
    along,
    combined,
    repeated,
)
from assemblyworld.objects.solids import (
    X,
    Z,
    about,
    block,
    rod,
    sheet,
)


def cabinet(kit: Kit, dice: Dice) -> None:
    """Flat-packed: a bookcase, a cupboard, a chest of drawers or a mixture."""
    x, y, floor = dice.between(22, 50), dice.between(15, 25), dice.between(8, 16)
    tiers = dice.several(1, 6)
    ceiling = floor + max(tiers, 1.6) * dice.between(20, 32)
    _floor_and_sides(kit, dice, Opening(x, y, (floor, ceiling)))
    levels = np.linspace(floor, ceiling + BOARD, tiers + 1)
    if tiers > 1:
        kit.insert(block(about(x + 0.8), (0.4 - y, y - 2), (-BOARD, 0)), along(Z, levels[1:-1]))
    if dice.chance(0.8):
        kit.add(block(about(x), (y - 1.4, y - 0.4), (floor, ceiling)))
    kit.fit(members.top(dice, 2 * x + 11, 2 * y + 9, ceiling)[0])
    drawers = dice.pick(0, dice.whole(1, tiers), tiers) if dice.extra() else 0
    if drawers:
        opening = Opening(x, y, (0, levels[1] - floor - BOARD))
        kit.add(drawer(dice, opening), along(Z, levels[-1 - drawers : -1]))
    if drawers < tiers and dice.extra():
        shut = dice.whole(1, tiers - drawers)
        kit.fit(door(dice, Opening(x, y, (floor, levels[shut] - BOARD))), LEFT_AND_RIGHT)


def _floor_and_sides(kit: Kit, dice: Dice, inside: Opening) -> None:
    """On turned feet, or on sides that reach the ground."""
    x, y, (floor, ceiling) = inside
    if dice.extra():
        kit.add(block(about(x + 4), about(y + 2), (floor - BOARD, floor)))
        kit.insert(
            members.turning(dice, 3.4, -6, floor - 1, 8).translate((x - 2, y - 3, 0)), CORNERS
        )
        kit.add(block((x, x + BOARD), about(y), (floor, ceiling + 0.8)), LEFT_AND_RIGHT)
    else:
        kit.add(block(about(x + 0.8), about(y), (floor - BOARD, floor)))
        cutaway = curve([(y - 14, floor - 4), (y - 9, floor - 5), (y - 6, 0)], 2)
        side = symmetric([*cutaway, (y + 0.5, 0), (y + 0.5, ceiling + 0.8)])
        kit.fit(sheet(side, "x", (x, x + BOARD)), LEFT_AND_RIGHT)


def nightstand(kit: Kit, dice: Dice) -> None:
    """A ready-made case, with drawers to slide in."""
    x, y, floor = dice.between(18, 36), dice.between(16, 22), dice.between(14, 34)
    tiers, pitch = dice.several(1, 4), dice.between(14, 21)
    opening, levels = Opening(x, y, (0, pitch - BOARD)), along(Z, floor + pitch * np.arange(tiers))
    case = _case(opening, levels, dice.pick(0.6, 3.5))
    top, splay = np.array([x - 4, y - 5, floor - 1]), dice.between(0, 5)
    leg = rod(top, (*(top[:2] + splay), 0), members.spindle_radii(dice, 2.4))
    if dice.extra():
        kit.add(case)
        kit.insert(leg, CORNERS)
    else:
        kit.add(case + repeated(leg, CORNERS))
    kit.add(drawer(dice, opening), levels[dice.whole(0, tiers > 1) :])


def desk(kit: Kit, dice: Dice) -> None:
    """On two pedestals of drawers, or on one and a pair of legs."""
    x, y, half, height = dice.between(45, 58), dice.between(24, 32), dice.between(15, 19), 70
    tiers, twin = dice.several(2, 4), dice.extra()
    pitch, sides = (height - 8) / tiers, LEFT_AND_RIGHT if twin else ALONE
    opening = Opening(half, y, (0, pitch - BOARD))
    levels = along(Z, 8 + pitch * np.arange(tiers)) @ along(X, [x])
    plinth = block(about(half - 1, x), about(y - 3), (0, 7))
    kit.add(_case(opening, levels, 0.6) + plinth, sides)
    board, surface = members.top(dice, 2 * (x + half) + 14, 2 * y + 10, height)
    kit.add(board)
    if not twin:
        leg = members.leg(dice, 5.5, height + 1, 10).translate((-x - half + 3, y - 3, 0))
        kit.insert(leg, FRONT_AND_BACK)
    if dice.extra():
        end = x - half - 1
        kit.insert(block((-end if twin else 4 - x - half, end), (y - 4, y - 2), (62, height + 1)))
    if dice.extra():
        rise = surface + dice.between(12, 30)
        bracket = region([(y, surface - 1), (y, rise), (y - 16, rise), (y - 24, surface - 1)])
        kit.insert(sheet(bracket, "x", about(1.1, x)), LEFT_AND_RIGHT)
        kit.add(members.top(dice, 2 * x + 14, 22, rise)[0].translate((0, y - 8, 0)))
    kit.add(drawer(dice, opening), combined(sides, levels))


def _case(opening: Opening, levels: Pattern, corner: float) -> Manifold:
    """One piece, with the opening at each of the levels."""
    x, y, (_, top) = opening
    low, high = levels[0, :3, 3], levels[-1, :3, 3] + top * Z
    front = rounded(2 * (x + BOARD), high[2] - low[2] + 2 * BOARD, corner)
    solid = sheet(region(front), "y", about(y)).translate((low + high) / 2)
    return solid - repeated(block(about(x), (-y - 1, y - 2), (0, top)), levels)
