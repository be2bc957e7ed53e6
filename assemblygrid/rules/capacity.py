"""Productive concurrency: how many operations run, and the most that could run together.

`find_feasible` prepares a state, and `best_selection` then answers by count or by weight.
"""

from assembly_suite.jit import Array, copy_into, kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.blocking import clash, obstacle, running_activity, uses
from assemblygrid.rules.products import productive_weight
from assemblygrid.state import OPERATION, UNBLOCKED, Activity, Candidate, World
from assemblygrid.tables.cell import Cell

LEAST_GAIN = 1e-12


@kernel
def _running_operations(world: World) -> tuple[int, float]:
    count, weight = 0, 0.0
    for rank in range(world.running_count):
        activity = running_activity(world, rank)
        if activity.kind == OPERATION:
            count += 1
            weight += activity.weight
    return count, weight


@kernel
def measure_capacity(cell: Cell, world: World) -> None:
    """Measure how much could run in this tick, before any action has effect."""
    info, totals = world.info, world.totals
    info.K_feasible_star, info.P_productive_star = _running_operations(world)
    find_feasible(cell, world)
    info.capacity_exact = is_exact(cell, world)
    totals.ready_tasks += world.ready_tasks
    totals.feasible_tasks += world.task_count
    if world.task_count:
        info.P_productive_star += best_selection(cell, world, True)
        if not (info.capacity_exact and world.selection_size == world.task_count):
            best_selection(cell, world, False)
        info.K_feasible_star += world.selection_size


@kernel
def sample_concurrency(world: World) -> None:
    """Measure how much is running, once this tick's activities have started."""
    info, totals = world.info, world.totals
    info.K_realized, info.P_realized = _running_operations(world)
    totals.busy_robots += world.down_count
    for rank in range(world.running_count):
        activity = running_activity(world, rank)
        totals.busy_robots += activity.size
        totals.running_teams += activity.kind == OPERATION and activity.size > 1
    totals.running += info.K_realized
    totals.running_weight += info.P_realized
    totals.capacity += info.K_feasible_star
    totals.weighted_capacity += info.P_productive_star
    totals.exact_ticks += info.capacity_exact
    _sample_utilization(world)


@kernel
def _sample_utilization(world: World) -> None:
    info = world.info
    sums = world.totals.exact if info.capacity_exact else world.totals.estimated
    by_count = by_weight = 1.0
    if info.K_feasible_star > 0:
        by_count = info.K_realized / info.K_feasible_star
        sums.ticks += 1
        sums.by_count += by_count
    if info.P_productive_star > LEAST_GAIN:
        by_weight = info.P_realized / info.P_productive_star
        sums.weighted_ticks += 1
        sums.by_weight += by_weight
    write_utilization(world, min(1.0, by_count), min(1.0, by_weight))


@kernel
def write_utilization(world: World, by_count: float, by_weight: float) -> None:
    """Write the two utilizations into the info, under each of the authors' keys."""
    info = world.info
    info.K_utilization = info.productive_concurrency_utilization = by_count
    info.productive_parallelism_utilization = by_weight
    info.weighted_productive_parallelism_utilization = by_weight


@kernel
def find_feasible(cell: Cell, world: World) -> None:
    """List the unblocked candidates, weigh them and group them into tasks."""
    world.feasible_count = world.task_count = 0
    slot = operation = NONE
    weight = 0.0
    for index in range(world.candidate_count):
        plan = world.candidates[index].plan
        if obstacle(cell, world, plan) != UNBLOCKED:
            continue
        if plan.item.slot != slot or plan.operation != operation:
            slot, operation = plan.item.slot, plan.operation
            weight = productive_weight(
                cell, world, world.products[slot], cell.operations[operation]
            )
            task = world.tasks[world.task_count]
            task.first, task.count = world.feasible_count, 0
            world.task_count += 1
        plan.weight = weight
        world.tasks[world.task_count - 1].count += 1
        world.feasible[world.feasible_count] = index
        world.feasible_count += 1


@kernel
def is_exact(cell: Cell, world: World) -> bool:
    """Whether the state is small enough for the exact search. If not, the greedy answer stands."""
    if (
        world.unlisted_count > 0
        or world.feasible_count > cell.exact_candidate_limit
        or world.task_count > cell.exact_task_limit
    ):
        return False
    combinations = 1
    for k in range(world.task_count):
        combinations *= world.tasks[k].count + 1
        if combinations > cell.exact_combination_limit:
            return False
    return True


@kernel
def _fits(cell: Cell, world: World, plan: Activity, chosen: Array[int], count: int) -> bool:
    """Whether `plan` can start along with the first `count` candidates of `chosen`."""
    rivals = cell.operations[plan.operation].rivals
    for k in range(count):
        other = world.candidates[chosen[k]].plan
        if other.item.slot == plan.item.slot and rivals & cell.operations[other.operation].bit:
            return False
        if clash(cell, plan, other):
            return False
    demand = cell.demands[plan.demand]
    for j in range(demand.count):
        resource = demand.resources[j]
        spare = cell.capacities[resource] - world.in_use[resource]
        for k in range(count):
            spare -= uses(cell, world.candidates[chosen[k]].plan, resource)
        if spare < 1:
            return False
    return True


@kernel
def _goes_first(a: Candidate, b: Candidate, weighted: bool) -> bool:
    if weighted and a.plan.weight != b.plan.weight:
        return a.plan.weight > b.plan.weight
    if a.plan.size != b.plan.size:
        return a.plan.size < b.plan.size
    if not weighted and a.plan.duration != b.plan.duration:
        return a.plan.duration < b.plan.duration
    if a.plan.reach_margin != b.plan.reach_margin:
        return a.plan.reach_margin > b.plan.reach_margin
    return a.key < b.key


@kernel
def _sort_for_greed(world: World, weighted: bool) -> None:
    """Sort the feasible candidates into `trial` (Shell's method: short lists are the rule)."""
    order, count = world.trial, world.feasible_count
    for k in range(count):
        order[k] = world.feasible[k]
    gap = count
    while gap > 1:
        gap = gap // 4 | 1
        for k in range(gap, count):
            index, place = order[k], k
            while place >= gap and _goes_first(
                world.candidates[index], world.candidates[order[place - gap]], weighted
            ):
                order[place] = order[place - gap]
                place -= gap
            order[place] = index


@kernel
def _select_greedily(cell: Cell, world: World, weighted: bool) -> float:
    _sort_for_greed(world, weighted)
    world.selection_size, score = 0, 0.0
    for k in range(world.feasible_count):
        plan = world.candidates[world.trial[k]].plan
        if _fits(cell, world, plan, world.selection, world.selection_size):
            world.selection[world.selection_size] = world.trial[k]
            world.selection_size += 1
            score += plan.weight if weighted else 1.0
            if world.selection_size == world.task_count:
                break
    return score


@kernel
def _rank_tasks(world: World, weighted: bool) -> None:
    """Put tasks with few candidates first. The order decides which of equal optima is found."""
    tasks, spare = world.tasks, world.tasks[len(world.tasks) - 1]
    for k in range(1, world.task_count):
        copy_into(spare, tasks[k])
        place = k
        while place > 0 and tasks[place - 1].count > spare.count:
            copy_into(tasks[place], tasks[place - 1])
            place -= 1
        copy_into(tasks[place], spare)
    potential = 0.0
    for k in range(world.task_count - 1, -1, -1):
        task = tasks[k]
        task.worth = world.candidates[world.feasible[task.first]].plan.weight if weighted else 1.0
        potential += task.worth
        task.potential = potential


@kernel
def _enter(world: World, depth: int, chosen: int, score: float) -> None:
    task = world.tasks[depth]
    task.tried, task.chosen_above, task.score_above = 0, chosen, score


@kernel
def _improve_exactly(cell: Cell, world: World, best: float) -> float:
    """Branch and bound. Each task takes one of its candidates in turn, and lastly none."""
    depth = 0
    _enter(world, 0, 0, 0.0)
    while depth >= 0:
        task = world.tasks[depth]
        turn, chosen, score = task.tried, task.chosen_above, task.score_above
        task.tried += 1
        if turn > task.count or score + task.potential <= best + LEAST_GAIN:
            depth -= 1
            continue
        if turn < task.count:
            index = world.feasible[task.first + turn]
            if not _fits(cell, world, world.candidates[index].plan, world.trial, chosen):
                continue
            world.trial[chosen] = index
            chosen, score = chosen + 1, score + task.worth
        if depth + 1 < world.task_count:
            depth += 1
            _enter(world, depth, chosen, score)
        elif score > best + LEAST_GAIN:
            best, world.selection_size = score, chosen
            for k in range(chosen):
                world.selection[k] = world.trial[k]
    return best


@kernel
def best_selection(cell: Cell, world: World, weighted: bool) -> float:
    """Fill `world.selection` with compatible candidates. Returns their weight, or their number."""
    score = _select_greedily(cell, world, weighted)
    if world.selection_size == world.task_count or not is_exact(cell, world):
        return score
    _rank_tasks(world, weighted)
    return _improve_exactly(cell, world, score)
