"""Draft the four kinds of job, and tell whether the forecast allows one."""

from assembly_suite.jit import copy_into, kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.candidates import is_logically_ready
from assemblygrid.rules.logistics import can_pass
from assemblygrid.rules.motion import exit_point, midpoint, shelf_point
from assemblygrid.rules.products import is_live, name_item
from assemblygrid.rules.skills import is_skilled
from assemblygrid.rules.teams import is_available
from assemblygrid.state import DELIVERY, HANDOFF, OPERATION, PICK, Activity, Item, World
from assemblygrid.tables.cell import NO_DEMAND, NO_ROLE, PICK_SKILL, Cell
from baselines.grid.planner.agenda import Job, source_bin


@kernel
def _draft(job: Job, kind: int, centre: tuple[float, float]) -> Activity:
    activity = job.activity
    job.issued = False
    activity.kind, activity.size, activity.operation, activity.demand = kind, 0, NONE, NO_DEMAND
    activity.centre.x, activity.centre.y = centre
    return activity


@kernel
def _enlist(activity: Activity, robot: int) -> None:
    move = activity.moves[activity.size]
    move.robot, move.role = robot, NO_ROLE
    copy_into(move.target, activity.centre)
    activity.size += 1


@kernel
def draft_pick(cell: Cell, forecast: World, job: Job, robot: int, slot: int, token: int) -> None:
    name_item(job.activity.item, forecast, slot, token)
    source = cell.bins[source_bin(cell, forecast, job.activity.item)]
    activity = _draft(job, PICK, shelf_point(cell, source.shelf))
    activity.demand = source.demand
    _enlist(activity, robot)


@kernel
def draft_handoff(cell: Cell, forecast: World, job: Job, sender: int, receiver: int) -> None:
    activity = _draft(job, HANDOFF, midpoint(cell, sender, receiver))
    copy_into(activity.item, forecast.robots[sender].item)
    _enlist(activity, sender)
    _enlist(activity, receiver)


@kernel
def draft_operation(
    cell: Cell, forecast: World, job: Job, team: int, slot: int, operation: int
) -> None:
    """Its members, their roles and their targets follow when it is timed."""
    activity = _draft(job, OPERATION, (0.0, 0.0))
    job.team = team
    activity.operation, activity.demand = operation, cell.operations[operation].demand
    name_item(activity.item, forecast, slot, cell.operations[operation].output)


@kernel
def draft_delivery(cell: Cell, forecast: World, job: Job, robot: int) -> None:
    activity = _draft(job, DELIVERY, exit_point(cell, cell.stations[robot].row))
    copy_into(activity.item, forecast.robots[robot].item)
    _enlist(activity, robot)


@kernel
def holds(world: World, robot: int, item: Item) -> bool:
    held = world.robots[robot].item
    return held.token == item.token and held.product == item.product


@kernel
def _can_pick(cell: Cell, forecast: World, robot: int, item: Item) -> bool:
    source = source_bin(cell, forecast, item)
    return (
        forecast.robots[robot].item.token == NONE
        and is_skilled(cell, forecast, robot, PICK_SKILL)
        and forecast.access[cell.stations[robot].row, cell.bins[source].shelf]
        and not forecast.products[item.slot].claimed & cell.tokens[item.token].bit
        and (forecast.stock[source] > 0 or cell.restock_interval > 0)
    )


@kernel
def _can_hand_over(cell: Cell, forecast: World, sender: int, receiver: int, item: Item) -> bool:
    return (
        forecast.robots[receiver].item.token == NONE
        and holds(forecast, sender, item)
        and can_pass(cell, forecast, sender, item.mass)
        and can_pass(cell, forecast, receiver, item.mass)
    )


@kernel
def has_hands(cell: Cell, forecast: World, job: Job) -> bool:
    """Whether the job's robots hold what it needs, and nothing else."""
    activity, item, first = job.activity, job.activity.item, job.activity.moves[0].robot
    if activity.kind == PICK:
        return _can_pick(cell, forecast, first, item)
    if activity.kind == HANDOFF:
        return _can_hand_over(cell, forecast, first, activity.moves[1].robot, item)
    if activity.kind == DELIVERY:
        return holds(forecast, first, item)
    product, operation = forecast.products[item.slot], cell.operations[activity.operation]
    return is_available(cell, forecast, cell.teams[job.team], product, operation)


@kernel
def is_in_order(cell: Cell, forecast: World, activity: Activity) -> bool:
    """Whether the recipe allows the activity at this point."""
    product = forecast.products[activity.item.slot]
    recipe = cell.recipes[product.recipe]
    # A plan may be left from another episode, whose product of this id had another recipe.
    in_recipe = 0 <= activity.item.token - recipe.first_token < recipe.token_count
    if not (in_recipe and is_live(forecast, activity.item)):
        return False
    if activity.kind != OPERATION:
        return True
    operation = cell.operations[activity.operation]
    return is_logically_ready(cell, product, operation) and not product.closed & operation.bit
