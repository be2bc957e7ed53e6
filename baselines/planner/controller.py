"""The planner, for every world of a batch."""

from dataclasses import dataclass, field
from random import Random

import numpy as np

from assembly_suite.jit import memory_of
from assemblygrid.actions import NONE
from assemblygrid.batch.loops import Integers
from assemblygrid.batch.worlds import Batch
from baselines.planner import loops
from baselines.planner.desk import Desk
from baselines.planner.following import Plan
from baselines.planner.search import ProductSearch, Settings

LONGEST_PAUSE = 32  # ticks between searches for a product that has no way out


@dataclass
class _Memory:
    t: int = 0  # of the latest call
    retries: dict[int, tuple[int, int]] = field(default_factory=dict)  # by product: tick, pause


class Planner:
    def __init__(self, batch: Batch, settings: Settings | None = None) -> None:
        self._batch, self._settings, self._desk = batch, settings or Settings(), Desk(batch)
        jobs = self._desk.room + batch.robot_count
        self._plans = Plan.allocate(batch.size, Plan.layout(jobs=jobs))
        self._memories = [_Memory() for _ in range(batch.size)]

    def __call__(self) -> Integers:
        actions = np.zeros_like(self._batch.actions)
        for index in range(self._batch.size):
            self._act(index, actions[index])
        return actions

    def _act(self, index: int, actions: Integers) -> None:
        desk, worlds, plans = self._desk, self._batch.world_memory, memory_of(self._plans)
        desk.take(self._batch, index)
        t = desk.forecast.t
        if t == 0 or t - self._memories[index].t not in (0, 1):  # another episode
            self._plans["count"][index], self._memories[index] = 0, _Memory()
        self._memories[index].t = t
        unplanned = loops.review(desk.memory, worlds, plans, index)
        first = desk.agenda.count
        if unplanned:
            self._plan_products(self._memories[index])
        loops.direct(desk.memory, worlds, plans, index, first, actions)

    def _plan_products(self, memory: _Memory) -> None:
        forecast = self._desk.forecast
        for slot in np.asarray(forecast.live)[: forecast.wip].tolist():
            product = forecast.products[slot].id
            due, pause = memory.retries.get(product, (0, 1))
            if product == NONE or due > memory.t:
                continue
            rng = Random(f"{product} {memory.t}")
            if ProductSearch(self._desk, slot, self._settings, rng).book_best():
                memory.retries.pop(product, None)
            else:
                memory.retries[product] = memory.t + pause, min(2 * pause, LONGEST_PAUSE)
