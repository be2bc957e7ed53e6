"""Shafts and gearing."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.industrial import elements
from assemblyworld.objects.kit import Kit, Random
from assemblyworld.objects.modelling import (
    X,
    about,
    along,
    around,
    block,
    circle,
    cylinder,
    disc,
    region,
    repeated,
    rounded,
    sheet,
    shifted,
    slab,
    turned,
)


def geared_shaft(kit: Kit, rng: Random) -> None:
    """Wheels and spacers, threaded onto a shaft from both ends until they meet its collar."""
    radius, kit.turn = rng.between(6, 10), elements.LYING
    stacks = [
        [_wheel(rng, radius, spacer=k % 2 == 1) for k in range(count)]
        for count in (rng.several(1, 5), rng.several(0, 4))
    ]
    collar = rng.between(2, 14)
    ends = [collar + sum(width for _, width in stack) for stack in stacks]
    tail, sides = rng.between(16, 36), rng.pick(16, 16, 6)
    shaft = cylinder(1.45 * radius, -collar, collar)
    for end, flip in zip(ends, (0, 180), strict=True):
        journal = [(0.7 * radius, 0), (0.7 * radius, end + tail - 1), (0.55 * radius, end + tail)]
        shaft += (turned(journal, 12) + cylinder(radius, 0, end + 1, sides)).rotate((0, flip, 0))
    kit.add(shaft)
    if sides > 6 and rng.extra():
        kit.insert(block(about(radius / 4), about(radius / 4, radius), (collar + 1, ends[0] + 0.5)))
    for stack, end, flip in zip(stacks, ends, (0, 180), strict=True):
        z = collar
        for wheel, width in stack:
            keyway = block(about(radius / 4), (0, 1.25 * radius), (-1, width + 1))
            wheel = wheel - keyway if sides > 6 else wheel
            kit.fit(wheel.translate((0, 0, z)).rotate((0, flip, 0)))
            z += width
        if stack and rng.extra():
            kit.fit(elements.nut(0.85 * radius, end).rotate((0, flip, 0)))


def _wheel(rng: Random, bore: float, spacer: bool) -> tuple[Manifold, float]:
    """A blank and its length."""
    width, boss = rng.between(8, 16), rng.between(3, 9)
    if spacer:
        return slab(circle(1.6 * bore), 0, width, 0.6), width
    hub, radius = cylinder(1.7 * bore, 1, width + boss), bore * rng.between(3, 5)
    style = rng.pick("gear", "gear", "pulley", "cam", "flange")
    if style == "gear":
        count = rng.whole(12, 22)
        body = elements.gear(rng, count, 2 * radius / count, 1.2 * bore, width)
    elif style == "pulley":
        body = elements.pulley(rng, radius + 6, width)
    elif style == "cam":
        body = (disc(2.3 * bore) + disc(bore, 0.8 * radius)).hull().extrude(width)
    else:
        holes = repeated(
            cylinder(0.1 * radius, -1, width, 10).translate((0.77 * radius, 0, 0)),
            around(rng.whole(3, 6)),
        )
        body = cylinder(radius, 0, width / 2, 24) - holes
    return body + hub, width + boss


def gear_train(kit: Kit, rng: Random) -> None:
    """Gears that mesh in a row, on a plate and perhaps under a bridge."""
    module, width, bore = 3.0, rng.between(8, 14), rng.between(4, 5.5)
    counts = [2 * rng.whole(6, 12) for _ in range(rng.several(2, 4))]
    radii = module * np.array(counts) / 2
    centres = np.cumsum(2 * radii) - radii - radii.sum()
    half, depth, deck = radii.sum() + 20, radii.max() * rng.between(0.8, 1.2) + 6, 8
    plate = slab(rounded(2 * half, 2 * depth, 8), 0, deck, 1)
    plate += repeated(cylinder(1.7 * bore, 1, deck + 3), along(X, centres))
    axle = turned([(bore, 2), (bore, deck + width + 18), (bore - 1, deck + width + 19)], 12)
    if rng.extra():
        kit.add(plate)
        kit.insert(axle, along(X, centres))
    else:
        kit.add(plate + repeated(axle, along(X, centres)))
    for index, (count, x) in enumerate(zip(counts, centres, strict=True)):
        wheel = elements.gear(rng, count, module, bore, width) + cylinder(1.7 * bore, 1, width + 3)
        kit.fit(wheel.rotate((0, 0, index % 2 * 180 / count)).translate((x, 0, deck + 3)))
    if rng.extra():
        top, posts = deck + width + 6, along(X, [9 - half, half - 9])
        kit.add(cylinder(6.5, deck, top, rng.pick(6, 12)), posts)
        kit.fit(slab(rounded(2 * half, 20, 9), top, top + 5, 0.8))
        kit.insert(elements.bolt(rng, 3.5, 2, top + 5), posts)
    if rng.extra():
        feet = shifted([(x * (half - 9), y * (depth - 7), 0) for x in (-1, 1) for y in (-1, 1)])
        kit.insert(elements.bolt(rng, 3, -8, deck), feet)


def planetary_gear(kit: Kit, rng: Random) -> None:
    """A sun gear and its planets in a ring, with their carrier."""
    planets = rng.several(3, 4)
    sun, planet = (
        rng.pick((12, 12), (18, 12)) if planets == 3 else rng.pick((12, 12), (16, 12), (20, 12))
    )
    module, width, outer = 3.0, rng.between(10, 18), sun + 2 * planet
    orbit, rim = module * (sun + planet) / 2, module * outer / 2 + rng.between(8, 12)
    bolts = around(rng.pick(3, 4, 6), 45) @ along(X, [rim + 3])
    case = cylinder(rim, -5, width, 36) + repeated(cylinder(8, -5, width, 12), bolts)
    case -= cylinder(8, -6, 1)
    gap = elements.teeth(outer, module, internal=True)
    kit.add(
        case - sheet(gap, "z", (0, width + 1)) - repeated(cylinder(3.5, -6, width + 1, 10), bolts)
    )
    stub = turned([(7, -rng.between(15, 40)), (8, -12), (8, 1)])
    kit.add(elements.teeth(sun, module).extrude(width).rotate((0, 0, 180 / sun)) + stub)
    places = around(planets) @ along(X, [orbit])
    kit.add(elements.teeth(planet, module).extrude(width) - cylinder(5, -1, width + 1, 12), places)
    pin = cylinder(5, 1, width + 8, 12)
    arm = (disc(11) + disc(8.5, orbit, sides=16)).hull()
    carrier = repeated(sheet(arm, "z", (width, width + 5)), around(planets))
    carrier += turned(
        [(8, width + 1), (8, width + 14), (6, width + 14), (6, width + rng.between(25, 45))]
    )
    if rng.extra():
        kit.add(pin, places)
        kit.fit(carrier)
    else:
        kit.add(carrier + repeated(pin, places))
    if rng.extra():
        kit.insert(elements.bolt(rng, 3.5, -13, width), bolts)
        if rng.extra():
            kit.fit(elements.nut(3.5, -5 - 1.5 * 3.5), bolts)


def piston(kit: Kit, rng: Random) -> None:
    """A piston with its connecting rod, and perhaps a crank."""
    radius, length, journal = rng.between(26, 38), rng.between(80, 125), rng.between(13, 18)
    crown, lug = length + rng.between(24, 32), journal + 10
    eye = disc(journal + 6) + region(rounded(2 * lug + 12, 20, 2, 2))
    shank = region([(-10, 0), (10, 0), (6, length), (-6, length)])
    rod = sheet(eye + shank + disc(12, 0, length, 16), "y", about(8)) - sheet(
        disc(journal), "y", about(9)
    )
    web = region(rounded(7, length - journal - 28, 3)).translate((0, (length + journal - 4) / 2))
    rod -= sheet(web, "y", (4, 9)) + sheet(web, "y", (-9, -4))
    if rng.extra():
        upper, cap = rod.split_by_plane((0, 0, 1), 0)
        kit.add(upper)
        kit.add(cap)
        if rng.extra():
            screw = elements.bolt(rng, 3, -14, 10).rotate((180, 0, 0))
            kit.insert(screw, along(X, [-lug, lug]))
    else:
        kit.add(rod)
    grooves = [crown - 6, crown - 12]
    wall = [
        (radius - dent, z + step)
        for z in grooves[::-1]
        for dent, step in ((0, 0), (2.5, 0), (2.5, 3), (0, 3))
    ]
    hollow = [(radius - 6, length + 15), (radius - 4, length - 22)]
    body = turned(
        [*hollow, (radius, length - 22), *wall, (radius, crown), (radius / 2, crown - 2)], 24
    )
    kit.insert(sheet(disc(6.5, 0, length, 12), "y", about(radius + 1)))
    kit.fit(body)
    if rng.extra():
        band = cylinder(radius + 1, 0, 3, 24) - cylinder(radius - 2.5, -1, 4, 24)
        kit.add(band - block((0, 50), about(1), about(5)), along((0, 0, 1), grooves))
    if rng.extra():
        throw = rng.between(28, 38)
        cheek = (disc(journal + 4) + disc(journal + 14, 0, -throw)).hull()
        crank = sheet(cheek, "y", (8, 19)) + sheet(disc(journal), "y", (-12, 9))
        kit.add(crank + sheet(disc(11, 0, -throw, 16), "y", (10, 60)))
