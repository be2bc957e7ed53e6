"""Wooden, moulded and upholstered seats."""

import numpy as np
from manifold3d import Manifold
from numpy.typing import ArrayLike

from assemblyworld.objects.furniture import members
from assemblyworld.objects.kit import Kit, Random
from assemblyworld.objects.modelling import (
    CORNERS,
    LEFT_AND_RIGHT,
    X,
    Y,
    about,
    along,
    around,
    at_x,
    at_y,
    beam,
    bent,
    block,
    chamfered,
    circle,
    curve,
    cylinder,
    disc,
    loft,
    rectangle,
    region,
    repeated,
    ring,
    rod,
    rounded,
    sheet,
    slab,
    strokes,
    sweep,
    turned,
)


def stool(kit: Kit, rng: Random) -> None:
    """A round seat on splayed legs, with rings or rungs between them."""
    radius, height, legs = rng.between(15, 21), rng.between(34, 72), rng.several(3, 4)
    dish = rng.between(-2, 1.2)
    edge = [
        (radius - 2, 0),
        (radius, 1.5),
        (radius, 3.5),
        (radius - 1.5, 5),
        (radius / 2, 5 - dish),
    ]
    kit.add(turned(edge, 24).translate((0, 0, height)))
    top = np.array([0.6 * radius, 0, height + 2])
    toe = np.array([0.6 * radius + height * rng.between(0.12, 0.24), 0, 0])
    kit.insert(rod(top, toe, members.spindle_radii(rng, rng.between(2.2, 2.9))), around(legs))
    for level in (rng.between(0.58, 0.72), 0.3):
        if not rng.extra():
            break
        joint, pattern = top + level * (toe - top), around(legs)
        if rng.chance():
            kit.insert(ring(circle(1.2, 8) + np.array([joint[0] - 1.4, joint[2]])))
        else:
            turn = pattern[1, :3, :3]
            rung = rod(joint, turn @ joint, (0.8, 1.2, 0.8), 8)
            kit.fit(rung.trim_by_plane(Y, 0.1).trim_by_plane(turn @ -Y, 0.1), pattern)


def windsor_chair(kit: Kit, rng: Random) -> None:
    """A chair with spindles in a solid seat. Wide, it is a settee."""
    spindles = rng.several(3, 10)
    x, y, height = (
        max(rng.between(21, 25), 3.6 * spindles),
        rng.between(20, 23),
        rng.between(38, 46),
    )
    kit.add(slab(rounded(2 * x, 2 * y, rng.between(7, 12), 5), height, height + 4.5, 1.2))
    top = np.array([x - 8, y - 8, height + 2.5])
    toe = np.array([x + rng.between(-2, 2), y + rng.between(-2, 2), 0])
    kit.insert(rod(top, toe, members.spindle_radii(rng, 2.5)), CORNERS)
    if rng.extra():
        joint = top + 0.6 * (toe - top)
        kit.insert(rod(joint, joint * (1, -1, 1), (0.9, 1.7, 0.9), 8), LEFT_AND_RIGHT)
        kit.insert(rod(joint * (1, 0, 1), joint * (-1, 0, 1), (0.9, 1.5, 0.9), 8))
    rise, lean, bow, half = rng.between(28, 52), rng.between(4, 9), rng.between(2, 5), x - 3
    share = np.linspace(-1, 1, spindles) * (x - 7) / half
    places = along(X, half * share) @ along(Y, bow * (1 - share**2))
    root = np.array([0, y - 8, height + 2])
    kit.insert(
        rod(root, root + np.array([0, lean, rise]), members.spindle_radii(rng, 1.4), 8), places
    )
    crest = rounded(rng.between(6, 11), 3.4, 1.2, 2)
    kit.fit(members.bowed_rail(half, root[1] + lean, root[2] + rise, bow, crest))


def ladder_back_chair(kit: Kit, rng: Random) -> None:
    """A chair with slats between its back posts, and perhaps arms."""
    x, y, height = rng.between(18, 24), rng.between(17, 21), rng.between(40, 46)
    rise, lean, arms = rng.between(38, 58), rng.between(3, 9), rng.extra() and rng.chance()
    post = [
        (y + rng.between(0, 6), 0),
        (y, height - 12),
        (y, height + 6),
        (y + lean, height + rise),
    ]
    section = rng.pick(chamfered(4.2, 4.2), circle(2.3, 10))
    kit.add(sweep(section, at_x(x, post), X), LEFT_AND_RIGHT)
    slats, bow = rng.several(1, 4), rng.between(1, 4)
    section = chamfered(rng.between(5, 8) if slats > 1 else rng.between(10, 18), 1.6)
    slope = np.array([0, lean / (rise - 6), 1])
    upright = members.bowed_rail(x, 0, 0, bow, section)
    slat = upright.rotate((-np.degrees(np.arctan(slope[1])), 0, 0)).translate((0, y, height + 6))
    first = rise - 8 - section[:, 0].max()
    kit.insert(slat, along(slope, first * (1 - np.arange(slats) / slats)))
    seat = slab(rounded(2 * x + 7, 2 * y + 4.5, 3), height, height + rng.between(2.5, 4), 0.8)
    kit.fit(seat.translate((0, -1.75, 0)))
    front = members.leg(rng, 4.4, height + 1, 9).translate((x, -y, 0))
    kit.insert(front, LEFT_AND_RIGHT)
    if rng.extra():
        z = height - 2.5
        kit.insert(beam((x, 1.1 - y, z), (x, y - 1.1, z), 1.8, 5), LEFT_AND_RIGHT)
        kit.insert(beam((1.1 - x, y, z), (x - 1.1, y, z), 1.8, 5), along(Y, [0, -2 * y]))
    if rng.extra():
        z = rng.between(14, 22)
        rear = np.interp(z, [0, height - 12], [post[0][0], y])
        kit.fit(rod((x, -y, z), (x, rear, z), 1.15, 8), LEFT_AND_RIGHT)
        if rng.extra():
            kit.fit(rod((-x, 0, z), (x, 0, z), 1, 8))
    if arms:
        z = height + 23
        path = bent([(3 - y, height + 1), (1 - y, z), (y + 17 * slope[1], z)], 8)
        kit.fit(sweep(chamfered(3.4, 2.6), at_x(x, path), X), LEFT_AND_RIGHT)


def frame_chair(kit: Kit, rng: Random) -> None:
    """A seat and a back between two ready-made sides. Wide, it is a garden bench."""
    x = rng.between(20, 27) if rng.chance(0.7) else rng.between(45, 65)
    y, height = rng.between(19, 25), rng.between(34, 45)
    rise, lean, splay = rng.between(36, 52), rng.between(4, 14), rng.between(0, 6)
    front = height + rng.pick(0, 21)
    stretcher = np.array([(-y - splay / 4, height / 2), (y + splay / 2, height / 2)])
    runner = np.array([(-y - splay / 2, 2), (y + splay, 2)])
    rocker = curve([(-y - 14, 6), (-y, 1), (0, -1), (y + splay, 2), (y + 26, 9)])
    lines: list[ArrayLike] = [
        [(y + splay, 2), (y, height), (y + lean, height + rise)],
        [(-y - splay / 2, 2), (-y, height), (y, height)],
        [(-y, height), (-y, front), (y + lean * (front - height) / rise, front)],
        rng.pick(stretcher, runner, rocker),
    ]
    kit.add(sheet(strokes(5, *lines), "x", about(1.7, x)), LEFT_AND_RIGHT)
    if rng.extra():
        kit.insert(
            beam((-x, 0, height / 2), (x, 0, height / 2), 2.4, 3),
            along(Y, [y + splay / 2, -y - splay / 4]),
        )
    boards = rng.pick(1, rng.several(1, 6))
    pitch = (2 * y - 1) / boards
    board = beam((-x, 0, height), (x, 0, height), pitch - 1.2, 2.6)
    kit.insert(board, along(Y, pitch * (np.arange(boards) - (boards - 1) / 2)))
    slats = rng.several(1, 4) if boards > 1 else rng.pick(1, rng.several(1, 3))
    pitch = rise * rng.between(0.5, 0.8) / slats
    slat = members.bowed_rail(x, 0, 0, rng.between(0, 4), rounded(pitch - 2, 2, 0.5, 2))
    slat = slat.rotate((-np.degrees(np.arctan(lean / rise)), 0, 0)).translate((0, y, height))
    kit.insert(slat, along((0, lean / rise, 1), rise - pitch * (np.arange(slats) + 0.5)))


def shell_chair(kit: Kit, rng: Random) -> None:
    """A moulded shell on a pedestal, a sled or legs."""
    x, y, height = rng.between(20, 26), rng.between(19, 23), rng.between(38, 58)
    kit.add(_shell(rng, x, y).translate((0, 0, height)))
    style = rng.pick("pedestal", "sled", "legs")
    if style == "pedestal":
        stem = turned([(2.8, 9), (2.8, height - 8), (8, height - 3), (8, height - 1.5)])
        base = members.base(rng, rng.between(26, 33), 14)
        if rng.chance(0.3):
            kit.insert(stem + base)
        else:
            kit.insert(stem)
            kit.fit(base)
    elif style == "sled":
        corners = [(7 - y, height - 1.5), (-y, 1.5), (y + 3, 1.5), (y - 10, height - 1.5)]
        kit.insert(sweep(circle(1.5, 8), at_x(x - 9, bent(corners, 7)), X), LEFT_AND_RIGHT)
        if rng.extra():
            ties = along(Y, rng.pick([y / 2], [-y / 2, y / 2]))
            kit.fit(rod((9 - x, 0, 1.5), (x - 9, 0, 1.5), 1.2, 8), ties)
    else:
        top, toe = (x - 11, y - 11, height - 1.5), (x - 1, y, 0)
        leg = rod(top, toe, members.spindle_radii(rng, 2.1))
        if rng.extra():
            kit.insert(leg, CORNERS)
        else:
            kit.insert(
                repeated(leg, CORNERS) + block(about(x - 9), about(y - 9), about(1.5, height - 4.3))
            )


def _shell(rng: Random, x: float, y: float) -> Manifold:
    """A seat that curves up into a back, dished across. Its underside is at z = -3."""
    rise, lean, dish = rng.between(22, 48), rng.between(3, 12), rng.between(1, 7)
    spine = bent([(-y - 3, -4), (5 - y, -1.5), (y, -1.5), (y + lean, rise)], 4)[:6]
    back = bent([(0, -1.5), (y, -1.5), (y + lean, rise)], 13)
    spine = np.vstack([spine, back[:-1], np.linspace(back[-2], back[-1], 5)[[2, 3, 4]]])
    tangents = np.gradient(spine, axis=0)
    normals = at_x(0, tangents[:, ::-1] * (-1, 1) / np.linalg.norm(tangents, axis=1)[:, None])
    waist, shoulder = rng.between(0.7, 1), rng.between(0.75, 1)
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


def office_chair(kit: Kit, rng: Random) -> None:
    """A cushioned chair on a gas lift and a star base."""
    width, depth, height = rng.between(44, 54), rng.between(42, 50), rng.between(40, 50)
    spokes, reach = rng.pick(4, 5, 5), rng.between(28, 34)
    spoke = sweep(chamfered(4.5, 3.6), at_y(0, [(2, 15), (reach + 2, 9.5)]), Y, (1.1, 0.8))
    kit.add(repeated(spoke, around(spokes)) + cylinder(5.5, 10, 19))
    if rng.extra():
        wheels = sheet(disc(3.4, 1, 3.4, 12), "y", about(2.6)) + cylinder(1, 5, 9.6, 8)
        kit.insert(wheels.translate((reach - 1, 0, 0)), around(spokes))
    gas_lift = [(3, 13), (3, 28), (2, 28), (2, height - 5), (9, height - 3), (9, height + 1)]
    kit.insert(turned(gas_lift))
    kit.fit(members.cushion(width, depth, 8).translate((0, 0, height)))
    rise, y = rng.between(28, 50), depth / 2
    back = members.cushion(width * rng.between(0.8, 1), rise, 7).rotate((82, 0, 0))
    back = back.translate((0, y + 5, height + 14 + rise / 2))
    corners = [(y - 12, height), (y + 3, height), (y + 4.5, height + 14 + rise / 2)]
    spine = sweep(chamfered(8, 2.6), at_x(0, bent(corners, 7)), X)
    if rng.extra():
        kit.insert(spine)
        kit.fit(back)
    else:
        kit.insert(spine + back)
    if rng.extra():
        x = width / 2
        post = sweep(
            chamfered(4, 2.2),
            at_y(0, bent([(x - 10, height), (x + 4, height), (x + 4, height + 26)], 6)),
            Y,
        )
        pad = slab(rounded(7, 26, 3), height + 25, height + 28.5, 0.8).translate((x + 4, -2, 0))
        kit.insert(post + pad, LEFT_AND_RIGHT)


def sofa(kit: Kit, rng: Random) -> None:
    """A sofa with loose cushions. With one place, it is an armchair."""
    places, pitch, y = rng.several(1, 3), rng.between(52, 64), rng.between(32, 40)
    x, floor, deck = places * pitch / 2, rng.between(10, 18), rng.between(28, 34)
    rise, arm, thickness = rng.between(38, 55), deck + rng.between(18, 30), rng.between(10, 17)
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
    if rng.extra():
        kit.add(frame)
        kit.add(back)
    else:
        kit.add(frame + back)
    scroll = rng.pick(0.5, 0.7) * thickness
    side = rectangle(x, x + thickness, floor, arm) + disc(scroll, x + scroll + 0.01, arm, 14)
    kit.add(sheet(side, "y", (-y - 2, y)), LEFT_AND_RIGHT)
    if rng.extra():
        leg = members.turning(rng, 4, 0, floor + 2, 8).translate((x + thickness / 2, y - 7, 0))
        kit.insert(leg, CORNERS)
    kit.add(seat, seats)
    if rng.extra():
        pillow = members.cushion(pitch - 2, rise - 10, 12).rotate((80, 0, 0))
        kit.fit(pillow.translate((0, y - 11, deck + 7.6 + rise / 2)), seats)
