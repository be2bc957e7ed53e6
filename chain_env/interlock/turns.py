"""A turn at the bench: make a move, keep the account, and show the result."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.interlock.bench import Bench, index_cells, measure_gaps, open_bench
from chain_env.interlock.rules import (
    longest_push,
    measure_progress,
    measure_reach,
    pushed,
    room,
    slide,
)
from chain_env.reward import score

Memory = NDArray[np.uint8]
FARTHEST_SHOWN = 2**15 - 1


@entry_point
def start(memory: Memory) -> None:
    bench = open_bench(memory, 0)
    everyone = (1 << bench.count) - 1
    for piece in range(len(bench.part)):
        bench.part[piece] = everyone if piece < bench.count else 0
        bench.upright[piece] = True
        index_cells(bench, piece)
    measure_gaps(bench, everyone, False)
    bench.steps, bench.refused, bench.parts = 0, 0, 1
    bench.truncated, bench.steps_left[0] = False, 1.0
    _update(bench)
    bench.reward = 0.0


@entry_point
def play(memory: Memory, action: int) -> None:
    """Push a piece, unless the push is blocked or the steps are used up."""
    bench = open_bench(memory, 0)
    group, bench.reward = 0, 0.0
    if bench.action_mask[action] and bench.steps < bench.max_steps:
        group, way, distance = _decode(bench, action)
        if group:
            slide(bench, group, way, distance)
            _update(bench)
    _account(bench, group == 0)


@entry_point
def decode(memory: Memory, action: int) -> tuple[int, int, int]:
    return _decode(open_bench(memory, 0), action)


@entry_point
def try_slide(memory: Memory, group: int, way: int, distance: int) -> bool:
    """If the group lacks the room, nothing changes and no step is counted."""
    bench = open_bench(memory, 0)
    if room(bench, group, way) < distance:
        return False
    slide(bench, group, way, distance)
    _update(bench)
    _account(bench, False)
    return True


@entry_point
def reshape(memory: Memory, piece: int) -> None:
    """End a turn in which a piece's cells and corner were rewritten."""
    bench = open_bench(memory, 0)
    index_cells(bench, piece)
    measure_gaps(bench, 1 << piece, True)
    _update(bench)
    _account(bench, False)


@entry_point
def pass_turn(memory: Memory, refused: bool) -> None:
    bench = open_bench(memory, 0)
    bench.reward = 0.0
    _account(bench, refused)


@kernel
def _decode(bench: Bench, action: int) -> tuple[int, int, int]:
    """The group, way and distance of a push. The group of a blocked push is empty."""
    move, distance = divmod(action, bench.side)
    return pushed(bench, move // 6, move % 6, distance + 1), move % 6, distance + 1


@kernel
def _account(bench: Bench, refused: bool) -> None:
    bench.steps = min(bench.steps + 1, bench.max_steps)
    bench.refused += refused
    bench.truncated = bench.steps >= bench.max_steps and not bench.solved
    bench.steps_left[0] = (bench.max_steps - bench.steps) / bench.max_steps


@kernel
def _update(bench: Bench) -> None:
    before = score(bench.progress, bench.solved)
    bench.progress = measure_progress(bench)
    bench.solved = bench.progress == 1
    bench.reward = score(bench.progress, bench.solved) - before
    for piece in range(len(bench.part)):
        _show_place(bench, piece)
    if bench.collision_mask:
        for way in range(6):
            _mask_blocked_pushes(bench, way)
    else:
        _mask_free_pieces(bench)


@kernel
def _show_place(bench: Bench, piece: int) -> None:
    """Positions count from the corner of the piece's own part, so that drifting does not show."""
    for axis in range(3):
        least = own = bench.corners[piece, axis]
        for other in range(bench.count):
            if bench.part[piece] >> other & 1:
                least = min(least, bench.corners[other, axis])
        bench.positions[piece, axis] = min(own - least, FARTHEST_SHOWN)
    for other in range(len(bench.part)):
        bench.together[piece, other] = bench.part[piece] >> other & 1


@kernel
def _mask_free_pieces(bench: Bench) -> None:
    """Allow every push of a piece that still has others in its part."""
    mask, pushes = bench.action_mask, 6 * bench.side
    for piece in range(len(bench.part)):
        is_held = bench.part[piece] & ~(1 << piece) != 0
        for push in range(piece * pushes, (piece + 1) * pushes):
            mask[push] = is_held


@kernel
def _mask_blocked_pushes(bench: Bench, way: int) -> None:
    measure_reach(bench, way)
    mask, side = bench.action_mask, bench.side
    for piece in range(len(bench.part)):
        longest, first = longest_push(bench, piece), (6 * piece + way) * side
        for distance in range(side):
            mask[first + distance] = distance < longest
