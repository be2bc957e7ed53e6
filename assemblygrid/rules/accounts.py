"""The books of a tick: concurrency figures, totals and the step's info."""

from assembly_suite.jit import kernel
from assemblygrid.rules.blocking import running_activity
from assemblygrid.rules.capacity import LEAST_GAIN, best_selection, find_feasible, is_exact
from assemblygrid.state import BY_GEOMETRY, BY_RESOURCE, BY_ROBOT, OPERATION, Events, World
from assemblygrid.tables.cell import Cell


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
    """How much could be running in this tick. Taken before any action has effect."""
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
    """How much is running, once this tick's activities have started."""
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
    show_utilization(world, min(1.0, by_count), min(1.0, by_weight))


@kernel
def show_utilization(world: World, by_count: float, by_weight: float) -> None:
    info = world.info
    info.K_utilization = info.productive_concurrency_utilization = by_count
    info.productive_parallelism_utilization = by_weight
    info.weighted_productive_parallelism_utilization = by_weight


@kernel
def _add_events(total: Events, new: Events) -> None:
    total.progress += new.progress
    total.operations_started += new.operations_started
    total.operations_completed += new.operations_completed
    total.deliveries += new.deliveries
    total.formation_failures += new.formation_failures
    total.churn += new.churn
    total.tardiness += new.tardiness
    total.value += new.value


@kernel
def close_books(world: World) -> None:
    totals = world.totals
    _add_events(totals.events, world.events)
    totals.wip += world.wip
    ended = totals.events.operations_completed + totals.failures[OPERATION]
    world.info.active_teams = totals.events.operations_started - ended
    # As the authors count it, a tick of plain transport in which nothing ends is a deadlock too.
    stalled = world.events.progress == 0 and world.info.active_teams == 0
    totals.deadlock_ticks += stalled and world.wip > 0


@kernel
def show_totals(world: World) -> None:
    info, totals = world.info, world.totals
    info.t, info.wip = world.t, world.wip
    info.delivered, info.spawned = totals.events.deliveries, totals.released
    info.throughput = info.delivered / max(1, world.t)
    info.geometry_block_count = totals.blocks[BY_GEOMETRY]
    info.resource_block_count = totals.blocks[BY_RESOURCE]
    info.robot_block_count = totals.blocks[BY_ROBOT]
    info.trajectory_conflicts = (
        info.geometry_block_count + info.resource_block_count + info.robot_block_count
    )
    info.unmasked_invalid_attempts = totals.invalid_actions
