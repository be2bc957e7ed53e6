"""Let a new product go ahead of earlier ones, where that makes the sum of their costs smaller."""

import math
from random import Random

from baselines.grid.planner.desk import Desk
from baselines.grid.planner.loops import Jobs
from baselines.grid.planner.search import Drafts, ProductSearch

# In ticks.
LEAST_GAIN = 2  # for the product that overtakes
MOST_LOSS = 25  # beyond which no new way is sought for one that was overtaken
TOO_LATE = 30  # added to a delivery after the episode's end


class Overtaking:
    def __init__(self, desk: Desk, drafts: Drafts, slot: int, rng: Random) -> None:
        self._desk, self._drafts, self._slot, self._rng = desk, drafts, slot, rng

    def move_up(self, first: int) -> None:
        """The new product has been booked last, from row `first` on."""
        for _ in range(self._desk.settings.overtakes):
            if first == self._desk.forecast.running_count:
                return
            first = self._start_of_product(first - 1)
            self._try_at(first)

    def _start_of_product(self, last: int) -> int:
        slots, first = self._desk.slots_from(0), last
        while first > self._desk.forecast.running_count and slots[first - 1] == slots[last]:
            first -= 1
        return first

    def _try_at(self, first: int) -> None:
        desk = self._desk
        jobs, slots = desk.jobs_from(first), desk.slots_from(first)
        plans = {slot: jobs[slots == slot] for slot in dict.fromkeys(slots.tolist())}
        desk.cancel_from(first)
        costs = {slot: self._rebook(plan) for slot, plan in plans.items()}
        former_total = sum(costs.values()) + self._waste(first)
        desk.cancel_from(first)
        total = self._revise(self._slot, costs[self._slot] - LEAST_GAIN)
        for slot, plan in plans.items():
            if slot != self._slot and total < math.inf:
                total += self._follow(slot, plan, costs[slot])
        if total + self._waste(first) >= former_total:
            desk.cancel_from(first)
            desk.book_jobs(jobs)

    def _waste(self, first: int) -> float:
        """A delivery helps less if it misses the episode's end, or waits for the next release."""
        cell, ends = self._desk.cell, self._desk.deliveries_from(first)
        waits = -ends % max(1, cell.spawn_interval)
        return float(TOO_LATE * (ends > cell.horizon).sum() + waits.sum() / 2)

    def _revise(self, slot: int, bound: float) -> float:
        return ProductSearch(self._desk, slot, self._rng).revise(self._drafts, bound)

    def _rebook(self, plan: Jobs) -> float:
        """The cost of a product's jobs at the agenda's end; infinite if they do not fit there."""
        first = self._desk.count
        if self._desk.book_jobs(plan):
            return sum(self._desk.tally(first))
        self._desk.cancel_from(first)
        return math.inf

    def _follow(self, slot: int, plan: Jobs, former_cost: float) -> float:
        """Book an overtaken product: on its old way or, if that has become dearer, a better one."""
        first, cost = self._desk.count, self._rebook(plan)
        if cost <= former_cost + 0.5:
            return cost
        self._desk.cancel_from(first)
        better = self._revise(slot, min(cost, former_cost + MOST_LOSS) - 0.01)
        return better if better < math.inf else self._rebook(plan)
