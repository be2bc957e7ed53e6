"""One step of a lock: make a move, count it, and write the observation and the mask."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point, kernel
from chain_env.interlock.rules import (
    LockState,
    index_cells,
    longest_push,
    measure_gaps,
    measure_progress,
    measure_reach,
    open_state,
    pushed,
    room,
    slide,
)
from chain_env.reward import score

Memory = NDArray[np.uint8]
FARTHEST_SHOWN = 2**15 - 1


@entry_point
def start(memory: Memory) -> None:
    """Begin an episode with the pieces that have been loaded."""
    state = open_state(memory, 0)
    everyone = (1 << state.count) - 1
    for piece in range(len(state.part)):
        state.part[piece] = everyone if piece < state.count else 0
        state.upright[piece] = True
        index_cells(state, piece)
    measure_gaps(state, everyone, False)
    state.steps, state.refused, state.parts = 0, 0, 1
    state.truncated, state.steps_left[0] = False, 1.0
    _update(state)
    state.reward = 0.0


@entry_point
def play(memory: Memory, action: int) -> None:
    """Push a piece, unless the push is blocked or the steps are used up."""
    state = open_state(memory, 0)
    group, state.reward = 0, 0.0
    if state.action_mask[action] and state.steps < state.max_steps:
        group, way, distance = _decode(state, action)
        if group:
            slide(state, group, way, distance)
            _update(state)
    _count_step(state, group == 0)


@entry_point
def decode(memory: Memory, action: int) -> tuple[int, int, int]:
    """The group, way and distance of a push. The group of a blocked push is empty."""
    return _decode(open_state(memory, 0), action)


@entry_point
def try_slide(memory: Memory, group: int, way: int, distance: int) -> bool:
    """If the group lacks the room, nothing changes and no step is counted."""
    state = open_state(memory, 0)
    if room(state, group, way) < distance:
        return False
    slide(state, group, way, distance)
    _update(state)
    _count_step(state, False)
    return True


@entry_point
def reshape(memory: Memory, piece: int) -> None:
    """End a turn in which a piece's cells and corner were rewritten."""
    state = open_state(memory, 0)
    index_cells(state, piece)
    measure_gaps(state, 1 << piece, True)
    _update(state)
    _count_step(state, False)


@entry_point
def count_step(memory: Memory, refused: bool) -> None:
    """Count a step in which nothing moves."""
    state = open_state(memory, 0)
    state.reward = 0.0
    _count_step(state, refused)


@kernel
def _decode(state: LockState, action: int) -> tuple[int, int, int]:
    """The group, way and distance of a push. The group of a blocked push is empty."""
    move, distance = divmod(action, state.side)
    return pushed(state, move // 6, move % 6, distance + 1), move % 6, distance + 1


@kernel
def _count_step(state: LockState, refused: bool) -> None:
    state.steps = min(state.steps + 1, state.max_steps)
    state.refused += refused
    state.truncated = state.steps >= state.max_steps and not state.solved
    state.steps_left[0] = (state.max_steps - state.steps) / state.max_steps


@kernel
def _update(state: LockState) -> None:
    before = score(state.progress, state.solved)
    state.progress = measure_progress(state)
    state.solved = state.progress == 1
    state.reward = score(state.progress, state.solved) - before
    for piece in range(len(state.part)):
        _show_place(state, piece)
    if state.collision_mask:
        for way in range(6):
            _mask_blocked_pushes(state, way)
    else:
        _mask_free_pieces(state)


@kernel
def _show_place(state: LockState, piece: int) -> None:
    """Positions count from the corner of the piece's own part, so that drifting does not show."""
    for axis in range(3):
        least = own = state.corners[piece, axis]
        for other in range(state.count):
            if state.part[piece] >> other & 1:
                least = min(least, state.corners[other, axis])
        state.positions[piece, axis] = min(own - least, FARTHEST_SHOWN)
    for other in range(len(state.part)):
        state.together[piece, other] = state.part[piece] >> other & 1


@kernel
def _mask_free_pieces(state: LockState) -> None:
    """Allow every push of a piece that still has others in its part."""
    mask, pushes = state.action_mask, 6 * state.side
    for piece in range(len(state.part)):
        is_held = state.part[piece] & ~(1 << piece) != 0
        for push in range(piece * pushes, (piece + 1) * pushes):
            mask[push] = is_held


@kernel
def _mask_blocked_pushes(state: LockState, way: int) -> None:
    measure_reach(state, way)
    mask, side = state.action_mask, state.side
    for piece in range(len(state.part)):
        longest, first = longest_push(state, piece), (6 * piece + way) * side
        for distance in range(side):
            mask[first + distance] = distance < longest
