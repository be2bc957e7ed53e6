"""Bearings, brackets, hinges, clamps, flanged pipes and valves."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.industrial import elements
from assemblyworld.objects.kit import Kit, Random
from assemblyworld.objects.modelling import (
    CORNERS,
    FRONT_AND_BACK,
    LEFT_AND_RIGHT,
    Pattern,
    X,
    Y,
    Z,
    about,
    along,
    arc,
    around,
    at_y,
    bent,
    block,
    circle,
    combined,
    cylinder,
    disc,
    egg,
    rectangle,
    region,
    repeated,
    rod,
    rounded,
    sheet,
    slab,
    strokes,
    sweep,
    turned,
)

_WALL, _FLANGE, _BOLT = 4, 8, 4


def pillow_block(kit: Kit, rng: Random) -> None:
    """One or two bearings with their shaft, which runs along Y."""
    bore, half, wall = rng.between(8, 14), rng.between(9, 15), rng.between(9, 13)
    height, lug, foot = bore + wall + rng.between(6, 22), bore + wall + 4, bore + wall + 28
    span = rng.between(35, 60) if rng.extra() else 0
    places = along(Y, [-span, span] if span else [0])
    face = disc(bore + wall, 0, height) + rectangle(-lug - 8, lug + 8, 4, height + 8)
    body = sheet(face, "y", about(half)) + slab(rounded(2 * foot, 2 * half + 6, 7), 0, 8, 1)
    body -= sheet(disc(bore, 0, height, 16), "y", about(half + 1))
    body -= repeated(cylinder(4, -1, 9, 10).translate((foot - 9, 0, 0)), LEFT_AND_RIGHT)
    cap, saddle = body.split_by_plane((0, 0, 1), height)
    split, bushed = rng.extra(), rng.extra()
    kit.add(saddle if split else body, places)

    def lying(profile: list[tuple[float, float]]) -> Manifold:
        return turned(profile).rotate((-90, 0, 0)).translate((0, 0, height))

    if bushed:
        bush = [(bore + 3, -half - 1), (bore + 3, half), (bore + 7, half), (bore + 7, half + 3)]
        kit.insert(lying(bush), places)
    end = span + half + rng.between(22, 40)
    kit.insert(lying([(bore - 1, -end), (bore, 1 - end), (bore, end - 1), (bore - 1, end)]))
    if split:
        kit.fit(cap, places)
        if rng.extra():
            kit.insert(
                elements.bolt(rng, 3.5, height - 12, height + 8),
                combined(places, along(X, [-lug, lug])),
            )
    if rng.extra():
        wheel = elements.pulley(rng, rng.between(2.8, 3.8) * bore, 14)
        kit.fit(wheel.rotate((-90, 0, 0)).translate((0, -7 if span else 2 - end, height)))
    if rng.extra():
        kit.insert(elements.bolt(rng, 4, -12, 8), combined(places, along(X, [9 - foot, foot - 9])))


def castor(kit: Kit, rng: Random) -> None:
    """A wheel or a sheave in a fork."""
    radius, half, pin = rng.between(28, 45), rng.between(8, 15), rng.between(4.5, 6.5)
    trail, top, washers = rng.between(0, 24), radius + rng.between(6, 14), rng.extra()
    inner = half + 2.5 * washers
    cheek = (disc(pin + 7, trail, 0, 16) + rectangle(-22, 22, top - 1, top + 4)).hull()
    fork = repeated(sheet(cheek, "y", (inner, inner + 4)), FRONT_AND_BACK)
    fork += block(about(22), about(inner + 1), (top, top + 4))
    x, y = rng.between(32, 44), inner + rng.between(14, 20)
    bolts = CORNERS @ along((x - 7, y - 7, 0), [1])
    plate = slab(rounded(2 * x, 2 * y, 6), top + 9, top + 13, 0.6) + cylinder(
        18, top + 4, top + 10, 20
    )
    plate -= repeated(cylinder(3.2, top, top + 14, 10), bolts)
    swivels = rng.extra()
    kit.add(fork if swivels else fork + plate + cylinder(15, top + 2, top + 6))
    tyre = [(radius, 0.4 * half), (radius + 1, half), (radius, 1.6 * half)]
    wheel = rng.pick(
        elements.dished(radius, 2 * half, tyre), elements.pulley(rng, radius, 2 * half)
    )

    def on_axle(blank: Manifold) -> Manifold:
        return blank.rotate((90, 0, 0)).translate((trail, 0, 0))

    if washers:
        kit.add(on_axle(cylinder(2.1 * pin, half, inner)), FRONT_AND_BACK)
    kit.add(on_axle(wheel.translate((0, 0, -half))))
    kit.insert(on_axle(elements.bolt(rng, pin, -inner - 6 - 1.5 * pin, inner + 4)))
    if rng.extra():
        kit.fit(on_axle(elements.nut(pin, -inner - 4 - 1.5 * pin)))
    if swivels:
        kit.add(plate)
        kit.insert(elements.bolt(rng, 5, top - 2, top + 13))
    if rng.extra():
        kit.insert(elements.bolt(rng, 3.2, top - 1, top + 13), bolts)


def hinge(kit: Kit, rng: Random) -> None:
    """Two leaves on a pin, perhaps with their screws."""
    knuckles, pitch, barrel = rng.pick(3, 5), rng.between(13, 22), rng.between(6, 8)
    half, reach, holes = knuckles * pitch / 2, rng.between(34, 70), rng.whole(2, 3)
    strap = (rectangle(0, 14, -half, half) + disc(11, reach + 10)).hull()
    butt = region(rounded(reach, 2 * half, 5)).translate((reach / 2, 0)) + rectangle(
        0, 8, -half, half
    )
    opening, leaves = rng.between(95, 180), []
    for side in (0, 1):
        pointed = rng.chance(0.35)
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
        if rng.extra():
            kit.insert(elements.bolt(rng, 3, -14, 2).rotate((facing, 0, 0)), combined(turn, places))


def clamp(kit: Kit, rng: Random) -> None:
    """A C-clamp."""
    throat, gap, radius = rng.between(32, 60), rng.between(50, 95), rng.between(5, 7)
    spine = bent([(0, 0), (-throat, 0), (-throat, gap), (0, gap)], rng.between(10, 22))
    frame = sheet(strokes(17, spine), "y", about(3)) + sheet(strokes(8, spine), "y", about(6.5))
    frame += cylinder(radius + 6, gap - 12, gap + 12) + cylinder(radius + 6, -9, 13)
    kit.add(frame)
    tip = rng.between(24, gap - 22)
    head = tip + gap - 4
    crests = np.linspace(tip + 9, head - 2, 25)
    thread = [(radius - 1.2 * (k % 2), z) for k, z in enumerate(crests)]
    ends = [(radius + 3, head), (radius + 3, head + 16), (radius, head + 18)]
    screw = turned([(3.5, tip), (3.5, tip + 8), *thread, *ends], 12)
    pad = turned([(radius + 6, tip - 5), (radius + 6, tip - 2), (5.5, tip + 5)])
    reach = rng.between(26, 42)
    bar = rod((-reach, 0, head + 8), (reach, 0, head + 8), 3.2).rotate((0, 0, rng.between(0, 180)))
    loose_pad, loose_bar = rng.extra(), rng.extra()
    screw = screw if loose_pad else screw + pad
    kit.insert(screw if loose_bar else screw + bar)
    if loose_pad:
        kit.fit(pad)
    if loose_bar:
        kit.insert(bar)


def pipe_joint(kit: Kit, rng: Random) -> None:
    """Two flanged fittings, perhaps with a gasket and bolts."""
    bore, bolts = rng.between(14, 28), rng.pick(3, 4, 5, 6, 8)
    gap, kit.turn = 1.5 * rng.extra(), elements.LYING
    holes = _bolt_circle(bore, bolts)
    kit.add(_fitting(rng, bore, holes, rng.pick("pipe", "elbow", "reducer")).translate((0, 0, gap)))
    if gap:
        kit.add(cylinder(bore + 9, -gap, gap, 20) - cylinder(bore, -2, 2, 20))
    other = _fitting(rng, bore, holes, rng.pick("pipe", "elbow", "reducer", "cap"))
    kit.add(other.translate((0, 0, gap)).rotate((180, 0, 0)))
    if rng.extra():
        seat = gap + _FLANGE
        kit.add(elements.bolt(rng, _BOLT, -seat - 2.2 * _BOLT, seat), holes)
        if rng.extra():
            kit.fit(elements.nut(_BOLT, -seat - 1.5 * _BOLT), holes)


def valve(kit: Kit, rng: Random) -> None:
    """A globe valve. The flow runs along X."""
    bore, reach = rng.between(12, 19), rng.between(52, 68)
    neck, outlet = bore + rng.between(22, 32), _bolt_circle(bore, rng.pick(4, 6), 45)
    arm = _flange(bore, outlet) + cylinder(bore + _WALL, 1, reach - 5, 20)
    arms = repeated(arm.rotate((0, -90, 0)).translate((reach, 0, 0)), LEFT_AND_RIGHT)
    studs = _bolt_circle(bore - 2, rng.pick(4, 4, 6, 8), 45)
    body = arms + egg(bore + rng.between(9, 13), (0, 0, 0)) + cylinder(bore + 2, 0, neck - 1, 20)
    body += _flange(bore - 2, studs).rotate((180, 0, 0)).translate((0, 0, neck))
    body -= cylinder(bore, -reach - 1, reach + 1, 20).rotate((0, 90, 0))
    kit.add(body - cylinder(bore - 3, 0, neck + 1))
    gland = neck + rng.between(26, 42)
    top = gland + rng.between(12, 26)
    plug = [(bore - 7, 0), (bore - 3, 5), (bore - 3, neck - 12), (4.5, neck - 8), (4.5, top - 6)]
    stem = turned(plug, 16) + cylinder(3.6, top - 7, top + 13, 4)
    wheel = elements.handwheel(rng, rng.between(26, 42), 9).translate((0, 0, top - 2))
    loose_wheel = rng.extra()
    kit.add(stem if loose_wheel else stem + wheel)
    dome = turned([(bore, 1), (bore - 1, 14), (9, gland - neck - 8), (9, gland - neck)], 16)
    kit.fit((_flange(bore - 2, studs) + dome).translate((0, 0, neck)))
    if rng.extra():
        kit.insert(elements.bolt(rng, _BOLT, neck - _FLANGE - 8, neck + _FLANGE), studs)
    if rng.extra():
        kit.fit(elements.nut(5.5, gland))
    if loose_wheel:
        kit.fit(wheel)


def _bolt_circle(bore: float, count: int, start: float = 0) -> Pattern:
    return around(count, start) @ along(X, [bore + 16])


def _flange(bore: float, holes: Pattern) -> Manifold:
    """Drilled for its bolts but not yet bored. Its face is z = 0."""
    rim = bore + 25
    blank = turned(
        [
            (rim, 0),
            (rim, _FLANGE - 1),
            (rim - 1, _FLANGE),
            (bore + 8, _FLANGE),
            (bore + 2, _FLANGE + 7),
        ],
        20,
    )
    return blank - repeated(cylinder(_BOLT, -1, _FLANGE + 1, 10), holes)


def _fitting(rng: Random, bore: float, holes: Pattern, style: str) -> Manifold:
    length = rng.between(35, 90)
    if style == "cap":
        return _flange(bore, holes) + cylinder(0.6 * bore, 1, _FLANGE + 16, 6)
    path = np.array([(0, -1), (0, 20), (0, 20 + length / 2), (0, 20 + length)])
    if style == "elbow":
        radius = bore + rng.between(14, 30)
        bend = arc(radius, 0, rng.pick(45, 90), 6) + np.array([-radius, 26])
        path = np.vstack([path[:1], bend, bend[-1] + 2 * (bend[-1] - bend[-2])])
    bores = np.full(len(path), bore)
    if style == "reducer":
        bores[2:] *= rng.between(0.45, 0.7)
    outside = path.copy()
    outside[0, 1], outside[-1] = 1, path[-1] + 0.02 * (path[-2] - path[-1])
    pipe = sweep(circle(1, 20), at_y(0, outside), Y, bores + _WALL)
    return _flange(bore, holes) + pipe - sweep(circle(1, 20), at_y(0, path), Y, bores)
