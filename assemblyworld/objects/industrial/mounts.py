"""Bearings, brackets, hinges and clamps."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.industrial import elements
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import bent, disc, rectangle, region, rounded, strokes
from assemblyworld.objects.patterns import (
    CORNERS,
    FRONT_AND_BACK,
    LEFT_AND_RIGHT,
    along,
    around,
    combined,
    repeated,
)
from assemblyworld.objects.solids import (
    X,
    Y,
    Z,
    about,
    block,
    cylinder,
    rod,
    sheet,
    slab,
    turned,
)


def pillow_block(kit: Kit, dice: Dice) -> None:
    """One or two bearings with their shaft, which runs along Y."""
    bore, half, wall = dice.between(8, 14), dice.between(9, 15), dice.between(9, 13)
    height, lug, foot = bore + wall + dice.between(6, 22), bore + wall + 4, bore + wall + 28
    span = dice.between(35, 60) if dice.extra() else 0
    places = along(Y, [-span, span] if span else [0])
    face = disc(bore + wall, 0, height) + rectangle(-lug - 8, lug + 8, 4, height + 8)
    body = sheet(face, "y", about(half)) + slab(rounded(2 * foot, 2 * half + 6, 7), 0, 8, 1)
    body -= sheet(disc(bore, 0, height, 16), "y", about(half + 1))
    body -= repeated(cylinder(4, -1, 9, 10).translate((foot - 9, 0, 0)), LEFT_AND_RIGHT)
    cap, saddle = body.split_by_plane((0, 0, 1), height)
    split, bushed = dice.extra(), dice.extra()
    kit.add(saddle if split else body, places)

    def lying(profile: list[tuple[float, float]]) -> Manifold:
        return turned(profile).rotate((-90, 0, 0)).translate((0, 0, height))

    if bushed:
        bush = [(bore + 3, -half - 1), (bore + 3, half), (bore + 7, half), (bore + 7, half + 3)]
        kit.insert(lying(bush), places)
    end = span + half + dice.between(22, 40)
    kit.insert(lying([(bore - 1, -end), (bore, 1 - end), (bore, end - 1), (bore - 1, end)]))
    if split:
        kit.fit(cap, places)
        if dice.extra():
            kit.insert(
                elements.bolt(dice, 3.5, height - 12, height + 8),
                combined(places, along(X, [-lug, lug])),
            )
    if dice.extra():
        wheel = elements.pulley(dice, dice.between(2.8, 3.8) * bore, 14)
        kit.fit(wheel.rotate((-90, 0, 0)).translate((0, -7 if span else 2 - end, height)))
    if dice.extra():
        kit.insert(elements.bolt(dice, 4, -12, 8), combined(places, along(X, [9 - foot, foot - 9])))


def castor(kit: Kit, dice: Dice) -> None:
    """A wheel or a sheave in a fork."""
    radius, half, pin = dice.between(28, 45), dice.between(8, 15), dice.between(4.5, 6.5)
    trail, top, washers = dice.between(0, 24), radius + dice.between(6, 14), dice.extra()
    inner = half + 2.5 * washers
    cheek = (disc(pin + 7, trail, 0, 16) + rectangle(-22, 22, top - 1, top + 4)).hull()
    fork = repeated(sheet(cheek, "y", (inner, inner + 4)), FRONT_AND_BACK)
    fork += block(about(22), about(inner + 1), (top, top + 4))
    x, y = dice.between(32, 44), inner + dice.between(14, 20)
    bolts = CORNERS @ along((x - 7, y - 7, 0), [1])
    plate = slab(rounded(2 * x, 2 * y, 6), top + 9, top + 13, 0.6) + cylinder(
        18, top + 4, top + 10, 20
    )
    plate -= repeated(cylinder(3.2, top, top + 14, 10), bolts)
    swivels = dice.extra()
    kit.add(fork if swivels else fork + plate + cylinder(15, top + 2, top + 6))
    tyre = [(radius, 0.4 * half), (radius + 1, half), (radius, 1.6 * half)]
    wheel = dice.pick(
        elements.dished(radius, 2 * half, tyre), elements.pulley(dice, radius, 2 * half)
    )

    def on_axle(blank: Manifold) -> Manifold:
        return blank.rotate((90, 0, 0)).translate((trail, 0, 0))

    if washers:
        kit.add(on_axle(cylinder(2.1 * pin, half, inner)), FRONT_AND_BACK)
    kit.add(on_axle(wheel.translate((0, 0, -half))))
    kit.insert(on_axle(elements.bolt(dice, pin, -inner - 6 - 1.5 * pin, inner + 4)))
    if dice.extra():
        kit.fit(on_axle(elements.nut(pin, -inner - 4 - 1.5 * pin)))
    if swivels:
        kit.add(plate)
        kit.insert(elements.bolt(dice, 5, top - 2, top + 13))
    if dice.extra():
        kit.insert(elements.bolt(dice, 3.2, top - 1, top + 13), bolts)


def hinge(kit: Kit, dice: Dice) -> None:
    knuckles, pitch, barrel = dice.pick(3, 5), dice.between(13, 22), dice.between(6, 8)
    half, reach, holes = knuckles * pitch / 2, dice.between(34, 70), dice.whole(2, 3)
    strap = (rectangle(0, 14, -half, half) + disc(11, reach + 10)).hull()
    butt = region(rounded(reach, 2 * half, 5)).translate((reach / 2, 0)) + rectangle(
        0, 8, -half, half
    )
    opening, leaves = dice.between(95, 180), []
    for side in (0, 1):
        pointed = dice.chance(0.35)
        places = (
            along(X, np.linspace(20, reach + 10, holes))
            if pointed
            else along(Z, np.linspace(8 - half, half - 8, holes)) @ along(X, [0.7 * reach])
        )
        leaf = sheet(strap if pointed else butt, "y", about(2)) + cylinder(barrel, -half, half)
        gaps = along(Z, pitch * np.arange(side, knuckles, 2) - half)
        leaf -= repeated(block(about(barrel + 1), about(barrel + 1), (0, pitch)), gaps)
        leaf -= repeated(cylinder(3, -3, 3, 10).rotate((90, 0, 0)), places)
        leaves.append((around(1, side * opening), places))
        kit.add(leaf, leaves[-1][0])
    kit.insert(
        turned(
            [
                (2.5, -half - 4),
                (3.2, -half - 3),
                (3.2, half),
                (barrel, half),
                (barrel, half + 2),
                (2.5, half + 5),
            ],
            12,
        )
    )
    for (turn, places), facing in zip(leaves, (-90, 90), strict=True):
        if dice.extra():
            kit.insert(
                elements.bolt(dice, 3, -14, 2).rotate((facing, 0, 0)), combined(turn, places)
            )


def clamp(kit: Kit, dice: Dice) -> None:
    """A C-clamp."""
    throat, gap, radius = dice.between(32, 60), dice.between(50, 95), dice.between(5, 7)
    spine = bent([(0, 0), (-throat, 0), (-throat, gap), (0, gap)], dice.between(10, 22))
    frame = sheet(strokes(17, spine), "y", about(3)) + sheet(strokes(8, spine), "y", about(6.5))
    frame += cylinder(radius + 6, gap - 12, gap + 12) + cylinder(radius + 6, -9, 13)
    kit.add(frame)
    tip = dice.between(24, gap - 22)
    head = tip + gap - 4
    crests = np.linspace(tip + 9, head - 2, 25)
    thread = [(radius - 1.2 * (k % 2), z) for k, z in enumerate(crests)]
    ends = [(radius + 3, head), (radius + 3, head + 16), (radius, head + 18)]
    screw = turned([(3.5, tip), (3.5, tip + 8), *thread, *ends], 12)
    pad = turned([(radius + 6, tip - 5), (radius + 6, tip - 2), (5.5, tip + 5)])
    reach = dice.between(26, 42)
    bar = rod((-reach, 0, head + 8), (reach, 0, head + 8), 3.2).rotate((0, 0, dice.between(0, 180)))
    loose_pad, loose_bar = dice.extra(), dice.extra()
    screw = screw if loose_pad else screw + pad
    kit.insert(screw if loose_bar else screw + bar)
    if loose_pad:
        kit.fit(pad)
    if loose_bar:
        kit.insert(bar)
