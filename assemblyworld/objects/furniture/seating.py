"""Moulded and upholstered seats."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.furniture import members
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import (
    bent,
    chamfered,
    circle,
    curve,
    disc,
    rectangle,
    region,
    rounded,
)
from assemblyworld.objects.patterns import CORNERS, LEFT_AND_RIGHT, along, around, repeated
from assemblyworld.objects.solids import (
    X,
    Y,
    about,
    at_x,
    at_y,
    block,
    cylinder,
    loft,
    rod,
    sheet,
    slab,
    sweep,
    turned,
)


def shell_chair(kit: Kit, dice: Dice) -> None:
    x, y, height = dice.between(20, 26), dice.between(19, 23), dice.between(38, 58)
    kit.add(_shell(dice, x, y).translate((0, 0, height)))
    style = dice.pick("pedestal", "sled", "legs")
    if style == "pedestal":
        stem = turned([(2.8, 9), (2.8, height - 8), (8, height - 3), (8, height - 1.5)])
        base = members.base(dice, dice.between(26, 33), 14)
        if dice.chance(0.3):
            kit.insert(stem + base)
        else:
            kit.insert(stem)
            kit.fit(base)
    elif style == "sled":
        corners = [(7 - y, height - 1.5), (-y, 1.5), (y + 3, 1.5), (y - 10, height - 1.5)]
        kit.insert(sweep(circle(1.5, 8), at_x(x - 9, bent(corners, 7)), X), LEFT_AND_RIGHT)
        if dice.extra():
            ties = along(Y, dice.pick([y / 2], [-y / 2, y / 2]))
            kit.fit(rod((9 - x, 0, 1.5), (x - 9, 0, 1.5), 1.2, 8), ties)
    else:
        top, toe = (x - 11, y - 11, height - 1.5), (x - 1, y, 0)
        leg = rod(top, toe, members.spindle_radii(dice, 2.1))
        if dice.extra():
            kit.insert(leg, CORNERS)
        else:
            kit.insert(
                repeated(leg, CORNERS) + block(about(x - 9), about(y - 9), about(1.5, height - 4.3))
            )


def _shell(dice: Dice, x: float, y: float) -> Manifold:
    """A seat that curves up into a back, dished across. Its underside is at z = -3."""
    rise, lean, dish = dice.between(22, 48), dice.between(3, 12), dice.between(1, 7)
    spine = bent([(-y - 3, -4), (5 - y, -1.5), (y, -1.5), (y + lean, rise)], 4)[:6]
    back = bent([(0, -1.5), (y, -1.5), (y + lean, rise)], 13)
    spine = np.vstack([spine, back[:-1], np.linspace(back[-2], back[-1], 5)[[2, 3, 4]]])
    tangents = np.gradient(spine, axis=0)
    normals = at_x(0, tangents[:, ::-1] * (-1, 1) / np.linalg.norm(tangents, axis=1)[:, None])
    waist, shoulder = dice.between(0.7, 1), dice.between(0.75, 1)
    widths = x * np.interp(
        range(15),
        [0, 3, 6, 10, 12, 13, 14],
        [0.8, 1, 1, waist, shoulder, shoulder, 0.75 * shoulder],
    )
    across = np.linspace(-1, 1, 9)
    offsets = np.concatenate([dish * across**4 - 1.5, dish * across**4 + 1.5])
    sideways = np.outer(widths, np.concatenate([across, -across]))
    rings = at_x(0, spine)[:, None] + sideways[..., None] * X + offsets[:, None] * normals[:, None]
    return loft(rings)


def office_chair(kit: Kit, dice: Dice) -> None:
    width, depth, height = dice.between(44, 54), dice.between(42, 50), dice.between(40, 50)
    spokes, reach = dice.pick(4, 5, 5), dice.between(28, 34)
    spoke = sweep(chamfered(4.5, 3.6), at_y(0, [(2, 15), (reach + 2, 9.5)]), Y, (1.1, 0.8))
    kit.add(repeated(spoke, around(spokes)) + cylinder(5.5, 10, 19))
    if dice.extra():
        wheels = sheet(disc(3.4, 1, 3.4, 12), "y", about(2.6)) + cylinder(1, 5, 9.6, 8)
        kit.insert(wheels.translate((reach - 1, 0, 0)), around(spokes))
    gas_lift = [(3, 13), (3, 28), (2, 28), (2, height - 5), (9, height - 3), (9, height + 1)]
    kit.insert(turned(gas_lift))
    kit.fit(members.cushion(width, depth, 8).translate((0, 0, height)))
    rise, y = dice.between(28, 50), depth / 2
    back = members.cushion(width * dice.between(0.8, 1), rise, 7).rotate((82, 0, 0))
    back = back.translate((0, y + 5, height + 14 + rise / 2))
    corners = [(y - 12, height), (y + 3, height), (y + 4.5, height + 14 + rise / 2)]
    spine = sweep(chamfered(8, 2.6), at_x(0, bent(corners, 7)), X)
    if dice.extra():
        kit.insert(spine)
        kit.fit(back)
    else:
        kit.insert(spine + back)
    if dice.extra():
        x = width / 2
        post = sweep(
            chamfered(4, 2.2),
            at_y(0, bent([(x - 10, height), (x + 4, height), (x + 4, height + 26)], 6)),
            Y,
        )
        pad = slab(rounded(7, 26, 3), height + 25, height + 28.5, 0.8).translate((x + 4, -2, 0))
        kit.insert(post + pad, LEFT_AND_RIGHT)


def sofa(kit: Kit, dice: Dice) -> None:
    """With one place, it is an armchair."""
    places, pitch, y = dice.several(1, 3), dice.between(52, 64), dice.between(32, 40)
    x, floor, deck = places * pitch / 2, dice.between(10, 18), dice.between(28, 34)
    rise, arm, thickness = dice.between(38, 55), deck + dice.between(18, 30), dice.between(10, 17)
    frame = block(about(x), about(y), (floor, deck))
    profile = [
        (y - 16, deck),
        (y - 9, deck + rise - 5),
        (y - 4, deck + rise),
        (y, deck + rise - 4),
        (y, deck),
    ]
    back = sheet(region(curve(profile[:-1], 2).tolist() + profile[-1:]), "x", about(x))
    seats = along(X, pitch * (np.arange(places) - (places - 1) / 2))
    seat = members.cushion(pitch - 0.5, 2 * y - 15, 13).translate((0, -8.6, deck))
    if dice.extra():
        kit.add(frame)
        kit.add(back)
    else:
        kit.add(frame + back)
    scroll = dice.pick(0.5, 0.7) * thickness
    side = rectangle(x, x + thickness, floor, arm) + disc(scroll, x + scroll + 0.01, arm, 14)
    kit.add(sheet(side, "y", (-y - 2, y)), LEFT_AND_RIGHT)
    if dice.extra():
        leg = members.turning(dice, 4, 0, floor + 2, 8).translate((x + thickness / 2, y - 7, 0))
        kit.insert(leg, CORNERS)
    kit.add(seat, seats)
    if dice.extra():
        pillow = members.cushion(pitch - 2, rise - 10, 12).rotate((80, 0, 0))
        kit.fit(pillow.translate((0, y - 11, deck + 7.6 + rise / 2)), seats)
