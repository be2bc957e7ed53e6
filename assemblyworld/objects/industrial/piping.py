"""Flanged pipes and valves."""

import numpy as np
from manifold3d import Manifold

from assemblyworld.objects.dice import Dice
from assemblyworld.objects.industrial import elements
from assemblyworld.objects.kit import Kit
from assemblyworld.objects.outlines import arc, circle
from assemblyworld.objects.patterns import LEFT_AND_RIGHT, Pattern, along, around, repeated
from assemblyworld.objects.solids import X, Y, at_y, cylinder, egg, sweep, turned

_WALL, _FLANGE, _BOLT = 4, 8, 4


def pipe_joint(kit: Kit, dice: Dice) -> None:
    bore, bolts = dice.between(14, 28), dice.pick(3, 4, 5, 6, 8)
    gap, kit.turn = 1.5 * dice.extra(), elements.LYING
    holes = _bolt_circle(bore, bolts)
    kit.add(
        _fitting(dice, bore, holes, dice.pick("pipe", "elbow", "reducer")).translate((0, 0, gap))
    )
    if gap:
        kit.add(cylinder(bore + 9, -gap, gap, 20) - cylinder(bore, -2, 2, 20))
    other = _fitting(dice, bore, holes, dice.pick("pipe", "elbow", "reducer", "cap"))
    kit.add(other.translate((0, 0, gap)).rotate((180, 0, 0)))
    if dice.extra():
        seat = gap + _FLANGE
        kit.add(elements.bolt(dice, _BOLT, -seat - 2.2 * _BOLT, seat), holes)
        if dice.extra():
            kit.fit(elements.nut(_BOLT, -seat - 1.5 * _BOLT), holes)


def valve(kit: Kit, dice: Dice) -> None:
    """A globe valve. The flow runs along X."""
    bore, reach = dice.between(12, 19), dice.between(52, 68)
    neck, outlet = bore + dice.between(22, 32), _bolt_circle(bore, dice.pick(4, 6), 45)
    arm = _flange(bore, outlet) + cylinder(bore + _WALL, 1, reach - 5, 20)
    arms = repeated(arm.rotate((0, -90, 0)).translate((reach, 0, 0)), LEFT_AND_RIGHT)
    studs = _bolt_circle(bore - 2, dice.pick(4, 4, 6, 8), 45)
    body = arms + egg(bore + dice.between(9, 13), (0, 0, 0)) + cylinder(bore + 2, 0, neck - 1, 20)
    body += _flange(bore - 2, studs).rotate((180, 0, 0)).translate((0, 0, neck))
    body -= cylinder(bore, -reach - 1, reach + 1, 20).rotate((0, 90, 0))
    kit.add(body - cylinder(bore - 3, 0, neck + 1))
    gland = neck + dice.between(26, 42)
    top = gland + dice.between(12, 26)
    plug = [(bore - 7, 0), (bore - 3, 5), (bore - 3, neck - 12), (4.5, neck - 8), (4.5, top - 6)]
    stem = turned(plug, 16) + cylinder(3.6, top - 7, top + 13, 4)
    wheel = elements.handwheel(dice, dice.between(26, 42), 9).translate((0, 0, top - 2))
    loose_wheel = dice.extra()
    kit.add(stem if loose_wheel else stem + wheel)
    dome = turned([(bore, 1), (bore - 1, 14), (9, gland - neck - 8), (9, gland - neck)], 16)
    kit.fit((_flange(bore - 2, studs) + dome).translate((0, 0, neck)))
    if dice.extra():
        kit.insert(elements.bolt(dice, _BOLT, neck - _FLANGE - 8, neck + _FLANGE), studs)
    if dice.extra():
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


def _fitting(dice: Dice, bore: float, holes: Pattern, style: str) -> Manifold:
    length = dice.between(35, 90)
    if style == "cap":
        return _flange(bore, holes) + cylinder(0.6 * bore, 1, _FLANGE + 16, 6)
    path = np.array([(0, -1), (0, 20), (0, 20 + length / 2), (0, 20 + length)])
    if style == "elbow":
        radius = bore + dice.between(14, 30)
        bend = arc(radius, 0, dice.pick(45, 90), 6) + np.array([-radius, 26])
        path = np.vstack([path[:1], bend, bend[-1] + 2 * (bend[-1] - bend[-2])])
    bores = np.full(len(path), bore)
    if style == "reducer":
        bores[2:] *= dice.between(0.45, 0.7)
    outside = path.copy()
    outside[0, 1], outside[-1] = 1, path[-1] + 0.02 * (path[-2] - path[-1])
    pipe = sweep(circle(1, 20), at_y(0, outside), Y, bores + _WALL)
    return _flange(bore, holes) + pipe - sweep(circle(1, 20), at_y(0, path), Y, bores)
