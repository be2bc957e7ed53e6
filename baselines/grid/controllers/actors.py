"""Bind each kind of controller to a batch. An actor returns the joint action of every world."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import memory_of
from assemblygrid import sample_legal
from assemblygrid.batch.loops import Integers, Memory
from assemblygrid.batch.worlds import Batch
from assemblygrid.observation.local import blank_view
from baselines.evaluation.batched import Seeds
from baselines.grid.controllers import loops
from baselines.grid.controllers.atlas import build_atlas
from baselines.grid.controllers.lanes import build_lanes
from baselines.grid.controllers.local_plus import act_in_lanes
from baselines.grid.planner.controller import Planner

Actor = Callable[[], Integers]  # made with `partial`, so that it is copied along with its batch


def at_random(batch: Batch, seeds: Seeds) -> Actor:
    return partial(_sample, batch, [np.random.default_rng(seed) for seed in seeds])


def by_rule(rule: int, batch: Batch, _seeds: Seeds) -> Actor:
    return partial(_follow_rule, batch, build_atlas(batch), blank_view(), rule)


def centralized(batch: Batch, seeds: Seeds) -> Actor:
    return partial(_direct, batch, by_rule(loops.PARALLEL_AWARE, batch, seeds), blank_view())


def in_lanes(batch: Batch, _seeds: Seeds) -> Actor:
    return partial(_follow_lanes, batch, build_lanes(batch), blank_view())


def by_plan(batch: Batch, _seeds: Seeds) -> Actor:
    return Planner(batch)


def _sample(batch: Batch, generators: list[np.random.Generator]) -> Integers:
    return np.array(list(map(sample_legal, batch.masks(), generators)))


def _follow_rule(batch: Batch, atlas: NDArray[Any], view: Memory, rule: int) -> Integers:
    actions = np.empty_like(batch.actions)
    loops.act_locally(batch.cell_memory, batch.world_memory, memory_of(atlas), view, rule, actions)
    return actions


def _direct(batch: Batch, local: Actor, view: Memory) -> Integers:
    actions = local()
    loops.direct_teams(batch.cell_memory, batch.world_memory, view, actions)
    return actions


def _follow_lanes(batch: Batch, lanes: NDArray[Any], view: Memory) -> Integers:
    actions = np.empty_like(batch.actions)
    act_in_lanes(batch.cell_memory, batch.world_memory, memory_of(lanes), view, actions)
    return actions
