"""Tables and desks."""

import numpy as np
from manifold3d import CrossSection

from assemblyworld.objects.furniture import members
from assemblyworld.objects.kit import Kit, Random
from assemblyworld.objects.modelling import (
    ALONE,
    CORNERS,
    FRONT_AND_BACK,
    LEFT_AND_RIGHT,
    Y,
    about,
    along,
    around,
    beam,
    bent,
    circle,
    curve,
    cylinder,
    disc,
    rounded,
    sheet,
    slab,
    strokes,
    symmetric,
    turned,
)


def pedestal_table(kit: Kit, rng: Random) -> None:
    """A table on one central stem."""
    radius, height, hub = rng.between(24, 50), rng.between(48, 80), rng.between(14, 22)
    reach = radius * rng.between(0.65, 0.9) + 5
    stem = members.turning(rng, rng.between(5, 7), hub - 0.5, height - 4.5, 14)
    stem += turned([(3, height - 5), (7, height - 1), (7, height + 1)], 14)
    if rng.extra():
        kit.add(stem + cylinder(6, hub - 10, hub))
        kit.insert(members.foot(rng, 4.5, reach, hub - 5), around(rng.several(3, 5)))
    elif rng.chance(0.7):
        kit.add(members.base(rng, reach, hub))
        kit.insert(stem + cylinder(2.5, hub - 4, hub))
    else:
        kit.add(stem + members.base(rng, reach, hub))
    if rng.extra():
        kit.fit(slab(circle(0.6 * radius, 24), *about(1.2, (hub + height) / 2), 0.5))
    outline = rng.pick(
        circle(radius, 32),
        circle(radius, 32) * (1.25, 0.85),
        circle(radius, rng.pick(6, 8)),
        rounded(1.8 * radius, 1.8 * radius, 0.25 * radius),
    )
    kit.fit(slab(outline, height, height + rng.between(2.5, 4), 0.8))


def dining_table(kit: Kit, rng: Random) -> None:
    """A table on four legs, perhaps with aprons and a shelf."""
    x, y, height = rng.between(25, 75), rng.between(20, 40), rng.between(42, 76)
    side, overhang, apron = rng.between(5.5, 8), rng.between(6, 12), rng.between(6, 10)
    board, _ = members.top(rng, 2 * (x + overhang), 2 * (y + overhang), height)
    kit.add(board)
    kit.insert(members.leg(rng, side, height + 1, apron + 4).translate((x, y, 0)), CORNERS)
    if rng.extra():
        z, tenon = height - apron / 2, side / 4
        kit.insert(beam((tenon - x, y, z), (x - tenon, y, z), 2.2, apron), FRONT_AND_BACK)
        kit.insert(beam((x, tenon - y, z), (x, y - tenon, z), 2.2, apron), LEFT_AND_RIGHT)
    if not rng.extra():
        return
    z = height * rng.between(0.22, 0.35)
    kit.fit(beam((x, -y, z), (x, y, z), 2.6, 4), LEFT_AND_RIGHT)
    slats = rng.several(0, 5)
    if slats < 2:
        kit.insert(beam((-x, 0, z), (x, 0, z), rng.pick(4, 1.4 * y), 2))
    else:
        slat = beam((-x, 0, z + 2.8), (x, 0, z + 2.8), 1.1 * y / slats, 1.6)
        kit.add(slat, along(Y, np.linspace(-1, 1, slats) * 0.75 * y * (1 - 1 / slats)))


def trestle_table(kit: Kit, rng: Random) -> None:
    """A table on two end frames. Low and narrow, it is a bench."""
    x, y, height = rng.between(28, 70), rng.between(15, 38), rng.between(40, 74)
    end, crossing = _trestle(rng, y, height)
    kit.add(sheet(end, "x", about(rng.between(1.5, 2.6), x)), LEFT_AND_RIGHT)
    if rng.extra():
        kit.insert(beam((-x - 7, 0, crossing), (x + 7, 0, crossing), 3, 3.6))
    length, planks = 2 * x + rng.between(12, 36), rng.several(1, 5)
    if rng.extra():
        kit.insert(beam((-x, y / 2, height - 3), (x, y / 2, height - 3), 2.4, 4), FRONT_AND_BACK)
    if planks < 3:
        kit.fit(members.top(rng, length, 2 * y + 10, height - 0.8)[0], ALONE)
    else:
        pitch = (2 * y + 6) / planks
        plank = slab(rounded(length, pitch - 1, 1, 2), height, height + 3, 0.5)
        kit.add(plank, along(Y, pitch * (np.arange(planks) - (planks - 1) / 2)))


def _trestle(rng: Random, half: float, height: float) -> tuple[CrossSection, float]:
    """An end frame, and a height at which its middle is solid."""
    low, high, middle = 3.5, height - 3.5, height * rng.between(0.3, 0.5)
    head = [(-half, high), (half, high)]
    style = rng.pick("A", "X", "I", "loop", "board")
    if style == "board":
        waist = half * rng.between(0.3, 0.7)
        edge = curve([(half, 0), (0.9 * half, 8), (waist, middle + 8), (half, height)], 4)
        return symmetric(edge) - disc(0.45 * min(half, middle)), middle
    if style == "X":
        legs = [(-half, low), (half, high)], [(half, low), (-half, high)]
        return strokes(7, head, *legs), height / 2
    if style == "I":
        arch = curve([(-half, low), (0, low + 5), (half, low)])
        return strokes(7, head, arch, [(0, low + 5), (0, high)]), middle
    if style == "loop":
        runner = bent([(-half, high), (-0.75 * half, low), (0.75 * half, low), (half, high)], 8)
        return strokes(7, head, runner), low + 0.5
    at_bar = half * (1 - 0.5 * (middle - low) / (high - low))
    legs = [(-half, low), (-half / 2, high)], [(half, low), (half / 2, high)]
    return strokes(7, head, *legs, [(-at_bar, middle), (at_bar, middle)]), middle
