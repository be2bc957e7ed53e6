"""The compiled entry points. Each visits the worlds whose indices are listed in `which`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import entry_point
from assemblygrid.actions import ACTION_COUNT
from assemblygrid.observation.compact import write_compact
from assemblygrid.observation.global_state import write_state
from assemblygrid.observation.mask import write_masks
from assemblygrid.observation.paper import write_paper
from assemblygrid.rules.reset import reset
from assemblygrid.rules.rewards import private_bonus
from assemblygrid.rules.tick import tick
from assemblygrid.state import open_world
from assemblygrid.tables.cell import open_cell

Memory = NDArray[Any]
Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Masks = NDArray[np.int8]


@entry_point
def all_in_range(actions: Integers) -> bool:
    stray = False
    for action in actions.flat:
        stray |= bool((action < 0) | (action >= ACTION_COUNT))
    return not stray


@entry_point
def step_worlds(
    cells: Memory, worlds: Memory, which: Integers, actions: Integers, flow_times: Integers
) -> bool:
    """True if a world is running out of room for flow times."""
    cell = open_cell(cells, 0)
    needs_room = False
    for index in which:
        world = open_world(worlds, index)
        logged = world.info.delivered
        tick(cell, world, actions[index])
        for k in range(world.events.deliveries):
            flow_times[index, logged + k] = world.flow_times[k]
        needs_room |= world.info.delivered + cell.rows > flow_times.shape[1]
    return needs_room


@entry_point
def reset_worlds(cells: Memory, worlds: Memory, which: Integers) -> None:
    for index in which:
        reset(open_cell(cells, 0), open_world(worlds, index))


@entry_point
def observe_paper(
    cells: Memory, worlds: Memory, which: Integers, out: Floats, masks: Masks
) -> None:
    for index in which:
        write_masks(open_world(worlds, index), masks[index])
        write_paper(open_cell(cells, 0), open_world(worlds, index), out[index])


@entry_point
def observe_compact(
    cells: Memory, worlds: Memory, which: Integers, out: Floats, masks: Masks
) -> None:
    for index in which:
        write_masks(open_world(worlds, index), masks[index])
        write_compact(open_cell(cells, 0), open_world(worlds, index), out[index])


@entry_point
def observe_masks(worlds: Memory, which: Integers, out: Masks) -> None:
    for index in which:
        write_masks(open_world(worlds, index), out[index])


@entry_point
def observe_states(cells: Memory, worlds: Memory, which: Integers, out: Floats) -> None:
    for index in which:
        write_state(open_cell(cells, 0), open_world(worlds, index), out, index)


@entry_point
def robot_rewards(cells: Memory, worlds: Memory, out: NDArray[np.float64]) -> None:
    cell = open_cell(cells, 0)
    for index in range(len(out)):
        world = open_world(worlds, index)
        for robot in range(len(world.robots)):
            out[index, robot] = world.outcome.shared_reward + private_bonus(cell, world, robot)
