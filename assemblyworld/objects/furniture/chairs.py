"""Wooden seats."""

import numpy as np
from numpy.typing import ArrayLike

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.furniture import members
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import bent, chamfered, circle, curve, rounded, strokes
from assemblyworld.objects.patterns import CORNERS, LEFT_AND_RIGHT, along, around
from assemblyworld.objects.solids import (
    X,
    Y,
    about,
    at_x,
    beam,
    ring,
    rod,
    sheet,
    slab,
    sweep,
    turned,
)


def stool(kit: Kit, dice: Dice) -> None:
    radius, height, legs = dice.between(15, 21), dice.between(34, 72), dice.several(3, 4)
    dish = dice.between(-2, 1.2)
    edge = [
        (radius - 2, 0),
        (radius, 1.5),
        (radius, 3.5),
        (radius - 1.5, 5),
        (radius / 2, 5 - dish),
    ]
    kit.add(turned(edge, 24).translate((0, 0, height)))
    top = np.array([0.6 * radius, 0, height + 2])
    toe = np.array([0.6 * radius + height * dice.between(0.12, 0.24), 0, 0])
    kit.insert(rod(top, toe, members.spindle_radii(dice, dice.between(2.2, 2.9))), around(legs))
    for level in (dice.between(0.58, 0.72), 0.3):
        if not dice.extra():
            break
        joint, pattern = top + level * (toe - top), around(legs)
        if dice.chance():
            kit.insert(ring(circle(1.2, 8) + np.array([joint[0] - 1.4, joint[2]])))
        else:
            turn = pattern[1, :3, :3]
            rung = rod(joint, turn @ joint, (0.8, 1.2, 0.8), 8)
            kit.fit(rung.trim_by_plane(Y, 0.1).trim_by_plane(turn @ -Y, 0.1), pattern)


def windsor_chair(kit: Kit, dice: Dice) -> None:
    """Spindles in a solid seat. Wide, it is a settee."""
    spindles = dice.several(3, 10)
    x, y, height = (
        max(dice.between(21, 25), 3.6 * spindles),
        dice.between(20, 23),
        dice.between(38, 46),
    )
    kit.add(slab(rounded(2 * x, 2 * y, dice.between(7, 12), 5), height, height + 4.5, 1.2))
    top = np.array([x - 8, y - 8, height + 2.5])
    toe = np.array([x + dice.between(-2, 2), y + dice.between(-2, 2), 0])
    kit.insert(rod(top, toe, members.spindle_radii(dice, 2.5)), CORNERS)
    if dice.extra():
        joint = top + 0.6 * (toe - top)
        kit.insert(rod(joint, joint * (1, -1, 1), (0.9, 1.7, 0.9), 8), LEFT_AND_RIGHT)
        kit.insert(rod(joint * (1, 0, 1), joint * (-1, 0, 1), (0.9, 1.5, 0.9), 8))
    rise, lean, bow, half = dice.between(28, 52), dice.between(4, 9), dice.between(2, 5), x - 3
    share = np.linspace(-1, 1, spindles) * (x - 7) / half
    places = along(X, half * share) @ along(Y, bow * (1 - share**2))
    root = np.array([0, y - 8, height + 2])
    kit.insert(
        rod(root, root + np.array([0, lean, rise]), members.spindle_radii(dice, 1.4), 8), places
    )
    crest = rounded(dice.between(6, 11), 3.4, 1.2, 2)
    kit.fit(members.bowed_rail(half, root[1] + lean, root[2] + rise, bow, crest))


def ladder_back_chair(kit: Kit, dice: Dice) -> None:
    x, y, height = dice.between(18, 24), dice.between(17, 21), dice.between(40, 46)
    rise, lean, arms = dice.between(38, 58), dice.between(3, 9), dice.extra() and dice.chance()
    post = [
        (y + dice.between(0, 6), 0),
        (y, height - 12),
        (y, height + 6),
        (y + lean, height + rise),
    ]
    section = dice.pick(chamfered(4.2, 4.2), circle(2.3, 10))
    kit.add(sweep(section, at_x(x, post), X), LEFT_AND_RIGHT)
    slats, bow = dice.several(1, 4), dice.between(1, 4)
    section = chamfered(dice.between(5, 8) if slats > 1 else dice.between(10, 18), 1.6)
    slope = np.array([0, lean / (rise - 6), 1])
    upright = members.bowed_rail(x, 0, 0, bow, section)
    slat = upright.rotate((-np.degrees(np.arctan(slope[1])), 0, 0)).translate((0, y, height + 6))
    first = rise - 8 - section[:, 0].max()
    kit.insert(slat, along(slope, first * (1 - np.arange(slats) / slats)))
    seat = slab(rounded(2 * x + 7, 2 * y + 4.5, 3), height, height + dice.between(2.5, 4), 0.8)
    kit.fit(seat.translate((0, -1.75, 0)))
    front = members.leg(dice, 4.4, height + 1, 9).translate((x, -y, 0))
    kit.insert(front, LEFT_AND_RIGHT)
    if dice.extra():
        z = height - 2.5
        kit.insert(beam((x, 1.1 - y, z), (x, y - 1.1, z), 1.8, 5), LEFT_AND_RIGHT)
        kit.insert(beam((1.1 - x, y, z), (x - 1.1, y, z), 1.8, 5), along(Y, [0, -2 * y]))
    if dice.extra():
        z = dice.between(14, 22)
        rear = np.interp(z, [0, height - 12], [post[0][0], y])
        kit.fit(rod((x, -y, z), (x, rear, z), 1.15, 8), LEFT_AND_RIGHT)
        if dice.extra():
            kit.fit(rod((-x, 0, z), (x, 0, z), 1, 8))
    if arms:
        z = height + 23
        path = bent([(3 - y, height + 1), (1 - y, z), (y + 17 * slope[1], z)], 8)
        kit.fit(sweep(chamfered(3.4, 2.6), at_x(x, path), X), LEFT_AND_RIGHT)


def frame_chair(kit: Kit, dice: Dice) -> None:
    """A seat and a back between two ready-made sides. Wide, it is a garden bench."""
    x = dice.between(20, 27) if dice.chance(0.7) else dice.between(45, 65)
    y, height = dice.between(19, 25), dice.between(34, 45)
    rise, lean, splay = dice.between(36, 52), dice.between(4, 14), dice.between(0, 6)
    front = height + dice.pick(0, 21)
    stretcher = np.array([(-y - splay / 4, height / 2), (y + splay / 2, height / 2)])
    runner = np.array([(-y - splay / 2, 2), (y + splay, 2)])
    rocker = curve([(-y - 14, 6), (-y, 1), (0, -1), (y + splay, 2), (y + 26, 9)])
    lines: list[ArrayLike] = [
        [(y + splay, 2), (y, height), (y + lean, height + rise)],
        [(-y - splay / 2, 2), (-y, height), (y, height)],
        [(-y, height), (-y, front), (y + lean * (front - height) / rise, front)],
        dice.pick(stretcher, runner, rocker),
    ]
    kit.add(sheet(strokes(5, *lines), "x", about(1.7, x)), LEFT_AND_RIGHT)
    if dice.extra():
        kit.insert(
            beam((-x, 0, height / 2), (x, 0, height / 2), 2.4, 3),
            along(Y, [y + splay / 2, -y - splay / 4]),
        )
    boards = dice.pick(1, dice.several(1, 6))
    pitch = (2 * y - 1) / boards
    board = beam((-x, 0, height), (x, 0, height), pitch - 1.2, 2.6)
    kit.insert(board, along(Y, pitch * (np.arange(boards) - (boards - 1) / 2)))
    slats = dice.several(1, 4) if boards > 1 else dice.pick(1, dice.several(1, 3))
    pitch = rise * dice.between(0.5, 0.8) / slats
    slat = members.bowed_rail(x, 0, 0, dice.between(0, 4), rounded(pitch - 2, 2, 0.5, 2))
    slat = slat.rotate((-np.degrees(np.arctan(lean / rise)), 0, 0)).translate((0, y, height))
    kit.insert(slat, along((0, lean / rise, 1), rise - pitch * (np.arange(slats) + 0.5)))
