"""Slides: how far a group can go, what a push takes along, and when a part splits."""

from assembly_suite.jit import kernel
from chain_env.interlock.bench import ENDLESS, Bench, gap, measure_gaps


@kernel
def room(bench: Bench, group: int, way: int) -> int:
    """How far a group can slide. Only pieces of their own part are in its members' way."""
    least = ENDLESS
    for piece in range(bench.count):
        obstacles = bench.part[piece] & ~group if group >> piece & 1 else 0
        for other in range(bench.count if obstacles else 0):
            if obstacles >> other & 1:
                least = min(least, gap(bench, way, piece, other))
    return least


@kernel
def slide(bench: Bench, group: int, way: int, distance: int) -> None:
    """Move a group that has the room. Wherever it could go on for ever, it splits off."""
    for piece in range(bench.count):
        part = bench.part[piece]
        may_split = not bench.assemble and group >> piece & 1 and part & ~group
        if may_split and room(bench, part & group, way) == ENDLESS:
            _split(bench, part & group, part & ~group)
    for piece in range(bench.count):
        if group >> piece & 1:
            bench.corners[piece, way // 2] += -distance if way % 2 else distance
    measure_gaps(bench, group, True)


@kernel
def _split(bench: Bench, leaving: int, staying: int) -> None:
    bench.parts += 1
    for piece in range(bench.count):
        if (leaving | staying) >> piece & 1:
            bench.part[piece] = leaving if leaving >> piece & 1 else staying


@kernel
def measure_reach(bench: Bench, way: int) -> None:
    """A slide pushes all to which a chain of shorter gaps leads (Floyd's closure, for minimax)."""
    count, reach = bench.count, bench.reach
    for piece in range(count):
        for other in range(count):
            apart = not bench.part[piece] >> other & 1
            reach[piece, other] = ENDLESS if apart else gap(bench, way, piece, other)
        reach[piece, piece] = 0
    for middle in range(count):
        for piece in range(count):
            to_middle = reach[piece, middle]
            for other in range(count if to_middle < bench.side else 0):
                reach[piece, other] = min(reach[piece, other], max(to_middle, reach[middle, other]))


@kernel
def longest_push(bench: Bench, piece: int) -> int:
    """How far a push can go, in the way just measured, and take at most half of its part along.

    The larger side is held still. Moving it would only repeat the opposite moves of the smaller
    side, and would let nearly any piece stand in for the one that is loose.
    """
    part, reach = bench.part[piece], bench.reach
    size = 0
    for other in range(bench.count):
        size += part >> other & 1
    longest = ENDLESS if part else 0
    for last in range(bench.count if part else 0):
        taken = 0
        for other in range(bench.count):
            taken += reach[piece, other] <= reach[piece, last]
        if 2 * taken > size:
            longest = min(longest, reach[piece, last])
    return longest


@kernel
def pushed(bench: Bench, piece: int, way: int, distance: int) -> int:
    """The smallest group with this piece that can slide so far. A blocked push has none."""
    measure_reach(bench, way)
    if distance > longest_push(bench, piece):
        return 0
    group = 0
    for other in range(bench.count):
        if bench.reach[piece, other] < distance:
            group |= 1 << other
    return group


@kernel
def measure_progress(bench: Bench) -> float:
    """From 0 to 1: the parts split off or, in assembly, the most pieces that fit together."""
    if not bench.assemble:
        return (bench.parts - 1) / (bench.count - 1)
    most = 1
    for piece in range(bench.count):
        fitting = 0
        for other in range(bench.count):
            fitting += _fit_together(bench, piece, other)
        most = max(most, fitting)
    return (most - 1) / (bench.count - 1)


@kernel
def _fit_together(bench: Bench, piece: int, other: int) -> bool:
    corners, goal = bench.corners, bench.goal
    for axis in range(3):
        if corners[piece, axis] - goal[piece, axis] != corners[other, axis] - goal[other, axis]:
            return False
    return bench.upright[piece] and bench.upright[other]
