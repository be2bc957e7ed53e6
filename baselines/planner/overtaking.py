"""Let a new product go ahead of earlier ones, where that makes the sum of their costs smaller."""

import math
from random import Random

from baselines.planner.desk import Desk
from baselines.planner.loops import Jobs
from baselines.planner.search import Drafts, ProductSearch

LEAST_GAIN = 2  # ticks, for the product that overtakes
MOST_LOSS = 25  # ticks, beyond which no new way is sought for one that was overtaken

Plans = dict[int, Jobs]  # by product slot, in the order of booking


def move_up(desk: Desk, drafts: Drafts, slot: int, first: int, rng: Random) -> None:
    """`slot` is the product booked last, from row `first` on."""
    for _ in range(desk.settings.overtakes):
        if first == desk.forecast.running_count:
            return
        first = _start_of_run(desk, first - 1)
        _try_ahead(desk, drafts, slot, first, rng)


def _start_of_run(desk: Desk, last: int) -> int:
    """The first of the unbroken rows, up to `last`, that are for one product."""
    slots, first = desk.slots_from(0), last
    while first > desk.forecast.running_count and slots[first - 1] == slots[last]:
        first -= 1
    return first


def _try_ahead(desk: Desk, drafts: Drafts, slot: int, first: int, rng: Random) -> None:
    jobs, slots = desk.jobs_from(first), desk.slots_from(first)
    plans = {other: jobs[slots == other] for other in dict.fromkeys(slots.tolist())}
    desk.cancel_from(first)
    costs, old = {}, 0
    for other, plan in plans.items():
        mark = desk.count
        costs[other] = _rebook(desk, plan)
        old += costs[other] + _extra(desk, mark)
    desk.cancel_from(first)
    total = ProductSearch(desk, slot, rng).revise(drafts, costs[slot] - LEAST_GAIN)
    total += _extra(desk, first)
    for other, plan in plans.items():
        if other != slot and total < math.inf:
            mark = desk.count
            total += _follow(desk, drafts, other, plan, costs[other], rng)
            total += _extra(desk, mark)
    if total >= old:
        desk.cancel_from(first)
        desk.book_jobs(jobs)


def _extra(desk, first):
    end, st = desk.tally(first)[0], desk.settings
    return st.late * (end > desk.cell.horizon) + st.quant * (-end % desk.cell.spawn_interval)


def _rebook(desk: Desk, plan: Jobs) -> float:
    """The cost of a product's jobs at the end of the agenda; infinite if they do not fit there."""
    first = desk.count
    if desk.book_jobs(plan):
        return sum(desk.tally(first))
    desk.cancel_from(first)
    return math.inf


def _follow(desk: Desk, drafts: Drafts, slot: int, plan: Jobs, former_cost: float, rng: Random) -> float:
    """Book an overtaken product: on its old way or, if that has become dearer, a better one."""
    first, cost = desk.count, _rebook(desk, plan)
    if cost <= former_cost + 0.5:
        return cost
    desk.cancel_from(first)
    better = ProductSearch(desk, slot, rng).revise(drafts, min(cost, former_cost + MOST_LOSS) - 0.01)
    return better if better < math.inf else _rebook(desk, plan)
