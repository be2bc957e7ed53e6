"""Packed observations of a whole batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError
from assembly_suite.jit import entry_point, memory_of
from assemblygrid.actions import DIRECTIONS, IDLE
from assemblygrid.batch.worlds import Batch, Float32Array, Integers, Memory, batch_of
from assemblygrid.observation.local import blank_view, view_at, write_local_view
from assemblygrid.observation.packed import (
    CONTEXT_WIDTH,
    OPTION_WIDTH,
    context_at,
    list_actions,
    write_context,
    write_option,
)
from assemblygrid.state import open_world
from assemblygrid.tables.cell import FREE, open_cell


@dataclass(frozen=True)
class Packed:
    """The robots that have a choice (choosers), in order of env and robot, and their options."""

    shape: tuple[int, int]  # envs, robots
    contexts: Float32Array  # [chooser, feature]
    places: Integers  # [chooser]: env × robots + robot
    option_counts: Integers  # [chooser]
    options: Float32Array  # [option, feature]; those of one chooser lie together
    actions: Integers  # [option]

    @cached_property
    def owners(self) -> Integers:
        """The chooser of each option."""
        return np.repeat(np.arange(len(self.places)), self.option_counts)

    @cached_property
    def first_options(self) -> Integers:
        """The row of each chooser's first option, which is to idle."""
        return np.cumsum(self.option_counts) - self.option_counts

    def best(self, scores: NDArray[Any]) -> Integers:
        """Each chooser's option with the highest score, counting from 0."""
        by_owner_then_score = np.lexsort((-scores, self.owners))
        return by_owner_then_score[self.first_options] - self.first_options

    def joint_action(self, choices: ArrayLike) -> Integers:
        """The actions to step with, given the option that each chooser takes. The others idle."""
        taken = np.asarray(choices)
        fits = taken.shape == self.places.shape and (taken.dtype.kind in "iu" or not taken.size)
        if not fits or ((taken < 0) | (taken >= self.option_counts)).any():
            raise InputError("Give each chooser an integer from 0 to below its option count.")
        joint = np.full(self.shape, IDLE, np.int64)
        joint.flat[self.places] = self.actions[self.first_options + taken.astype(np.int64)]
        return joint

    def take(self, choosers: Integers) -> Self:
        """Select some choosers with their options, as for a minibatch."""
        counts = self.option_counts[choosers]
        shifts = self.first_options[choosers] - (np.cumsum(counts) - counts)
        rows = np.arange(counts.sum()) + np.repeat(shifts, counts)
        contexts, places = self.contexts[choosers], self.places[choosers]
        return type(self)(
            self.shape, contexts, places, counts, self.options[rows], self.actions[rows]
        )

    @classmethod
    def stack(cls, ticks: Sequence[Self]) -> Self:
        """Join several ticks of one batch, as if they were more envs."""
        envs, robots = ticks[0].shape
        return cls(
            (envs * len(ticks), robots),
            np.concatenate([tick.contexts for tick in ticks]),
            np.concatenate([tick.places + k * envs * robots for k, tick in enumerate(ticks)]),
            np.concatenate([tick.option_counts for tick in ticks]),
            np.concatenate([tick.options for tick in ticks]),
            np.concatenate([tick.actions for tick in ticks]),
        )


class Packer:
    """Packs the present state of an AssemblyGrid env or vector env, each time that it is called.

    With `prune`, handoffs that visibly cannot happen are left out. They do the same as idling.
    """

    context_width = CONTEXT_WIDTH
    option_width = OPTION_WIDTH

    def __init__(self, env: Any, prune: bool = True) -> None:
        self._batch = batch = env if isinstance(env, Batch) else batch_of(env)
        self._cells, self._prune, self._view = batch.cells, bool(prune), blank_view()
        world, robots = batch.world(0), batch.size * batch.robot_count
        most_options = robots * (2 + DIRECTIONS + world.picks.shape[1] + world.options.shape[1])
        self._room = (
            np.empty((robots, CONTEXT_WIDTH), np.float32),
            np.empty(robots, np.int64),
            np.empty(robots, np.int64),
            np.empty((most_options, OPTION_WIDTH), np.float32),
            np.empty(most_options, np.int64),
        )

    def __call__(self) -> Packed:
        """Pack the present state into fresh arrays."""
        batch, room = self._batch, self._room
        choosers, options = _pack(
            memory_of(self._cells), batch.world_memory, self._view, self._prune, *room
        )
        filled: list[Any] = [array[:choosers].copy() for array in room[:3]]
        filled += [array[:options].copy() for array in room[3:]]
        return Packed((batch.size, batch.robot_count), *filled)

    def contexts(self) -> Float32Array:
        """The context of every robot, choosing or not: [env, robot, feature]."""
        batch, table = self._batch, np.empty_like(self._room[0])
        _pack_contexts(memory_of(self._cells), batch.world_memory, self._view, table)
        return table.reshape(batch.size, batch.robot_count, CONTEXT_WIDTH)


@entry_point
def _pack(
    cells: Memory,
    worlds: Memory,
    scratch: Memory,
    prune: bool,
    contexts: Float32Array,
    places: Integers,
    option_counts: Integers,
    options: Float32Array,
    actions: Integers,
) -> tuple[int, int]:
    cell, view = open_cell(cells, 0), view_at(scratch, 0, 0)
    choosers = start = 0
    for place in range(len(places)):
        world, robot = open_world(worlds, place // len(cell.stations)), place % len(cell.stations)
        if world.robots[robot].task != FREE:
            continue
        write_local_view(cell, world, robot, view)
        end = list_actions(view, prune, actions, start)
        if end - start > 1:
            write_context(view, context_at(contexts, choosers, 0))
            for row in range(start, end):
                write_option(view, actions[row], options, row)
            places[choosers], option_counts[choosers] = place, end - start
            choosers, start = choosers + 1, end
    return choosers, start


@entry_point
def _pack_contexts(cells: Memory, worlds: Memory, scratch: Memory, contexts: Float32Array) -> None:
    cell, view = open_cell(cells, 0), view_at(scratch, 0, 0)
    for place in range(len(contexts)):
        write_local_view(
            cell, open_world(worlds, place // len(cell.stations)), place % len(cell.stations), view
        )
        write_context(view, context_at(contexts, place, 0))
