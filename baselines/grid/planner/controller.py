"""The planner, for every world of a batch."""

import math
from dataclasses import dataclass, field
from random import Random

import numpy as np

from assemblygrid.actions import NONE
from assemblygrid.batch.loops import Integers
from assemblygrid.batch.worlds import Batch
from baselines.grid.planner.agenda import Job
from baselines.grid.planner.desk import Desk
from baselines.grid.planner.loops import Jobs
from baselines.grid.planner.overtaking import Overtaking
from baselines.grid.planner.search import Drafts, ProductSearch
from baselines.grid.planner.settings import Settings

LONGEST_PAUSE = 32  # ticks between searches for a product that has no way out
HIDDEN_PAUSE = 8  # and for one whose job lay beyond a robot's slots


@dataclass
class _Episode:
    t: int = 0  # of the latest call
    plan: Jobs = field(default_factory=lambda: np.zeros((0, Job.dtype.itemsize), np.uint8))
    drafts: Drafts = field(default_factory=dict)
    retries: dict[int, tuple[int, int]] = field(default_factory=dict)  # by product: tick, pause


class Planner:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._desk = batch, Desk(batch, Settings.of(batch.cell))
        self._episodes = [_Episode() for _ in range(batch.size)]

    def __call__(self) -> Integers:
        actions = np.zeros_like(self._batch.actions)
        for index, t in enumerate(self._batch.worlds["t"].tolist()):
            if t == 0 or t - self._episodes[index].t not in (0, 1):
                self._episodes[index] = _Episode()
            self._episodes[index].t = t
            self._act(index, self._episodes[index], actions[index])
        return actions

    def _act(self, index: int, episode: _Episode, actions: Integers) -> None:
        desk = self._desk
        running = desk.take(index, episode.plan)
        for slot in np.asarray(desk.forecast.live)[: desk.forecast.wip].tolist():
            self._plan(episode, slot)
        stuck, first = desk.direct(index, actions), desk.forecast.running_count
        booked = desk.jobs_from(first)
        if stuck != NONE:  # all that was booked after it would wait for ever
            booked = booked[desk.slots_from(first) != stuck]
            product = self._batch.world(index).products[stuck].id
            episode.retries[product] = episode.t + HIDDEN_PAUSE, 1
        episode.plan = np.concatenate([running, booked])

    def _plan(self, episode: _Episode, slot: int) -> None:
        """Book the rest of a product's way, unless the forecast delivers it already."""
        desk, product = self._desk, self._desk.forecast.products[slot].id
        due, pause = episode.retries.get(product, (0, 1))
        if product == NONE or due > episode.t:
            return
        first, rng = desk.count, Random(f"{product} {episode.t}")
        if ProductSearch(desk, slot, rng).book(episode.drafts) == math.inf:
            episode.retries[product] = episode.t + pause, min(2 * pause, LONGEST_PAUSE)
        else:
            episode.retries.pop(product, None)
            Overtaking(desk, episode.drafts, slot, rng).move_up(first)
