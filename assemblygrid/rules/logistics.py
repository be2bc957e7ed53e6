"""Picks, handoffs and deliveries: the activities that need no vote."""

from assembly_suite.jit import copy_into, kernel
from assemblygrid.actions import DIRECTIONS, FIRST_RECEIVE, NONE
from assemblygrid.rules.activities import next_activity, start_next
from assemblygrid.rules.blocking import admit
from assemblygrid.rules.motion import (
    bears,
    exit_point,
    midpoint,
    shelf_point,
    sweep,
    time_activity,
)
from assemblygrid.rules.noise import blur
from assemblygrid.rules.products import name_item
from assemblygrid.rules.skills import is_skilled
from assemblygrid.state import DELIVERY, HANDOFF, PICK, Activity, World
from assemblygrid.tables.cell import FREE, HANDOFF_SKILL, NO_DEMAND, NO_ROLE, Cell


@kernel
def _plan(world: World, kind: int, centre: tuple[float, float]) -> Activity:
    plan = next_activity(world)
    plan.kind, plan.size, plan.operation, plan.demand = kind, 0, NONE, NO_DEMAND
    plan.centre.x, plan.centre.y = centre
    return plan


@kernel
def _join(plan: Activity, robot: int) -> None:
    move = plan.moves[plan.size]
    move.robot, move.role = robot, NO_ROLE
    copy_into(move.target, plan.centre)
    plan.size += 1


@kernel
def _try_start(cell: Cell, world: World, plan: Activity, process_ticks: int) -> bool:
    if cell.duration_noise > 0.0:  # a blocked attempt takes its draw too
        process_ticks = blur(cell, world, process_ticks, True)
    sweep(cell, world, plan)
    if not admit(cell, world, plan):
        return False
    time_activity(cell, world, plan, process_ticks)  # the mask has vouched for the reach
    start_next(cell, world)
    return True


@kernel
def try_pick(cell: Cell, world: World, robot: int, slot: int) -> None:
    order = world.orders[world.picks[cell.stations[robot].row, slot]]
    product, bit = world.products[order.slot], cell.tokens[order.token].bit
    if product.claimed & bit or world.stock[order.bin] == 0:
        return
    plan = _plan(world, PICK, shelf_point(cell, order.shelf))
    plan.bin, plan.demand = order.bin, cell.bins[order.bin].demand
    name_item(plan.item, world, order.slot, order.token)
    _join(plan, robot)
    if _try_start(cell, world, plan, cell.pick_duration):
        world.stock[order.bin] -= 1
        product.claimed |= bit


@kernel
def can_pass(cell: Cell, world: World, robot: int, mass: float) -> bool:
    """Whether the robot can be either partner of a handoff. Masks do not show this."""
    return bears(cell, world, robot, mass) and is_skilled(cell, world, robot, HANDOFF_SKILL)


@kernel
def try_handoff(cell: Cell, world: World, sender: int, direction: int) -> None:
    receiver = cell.stations[sender].neighbours[direction]
    item, partner = world.robots[sender].item, world.robots[receiver]
    if cell.bilateral_handoff:
        willing = partner.action == FIRST_RECEIVE + (direction + 4) % DIRECTIONS
    else:
        willing = partner.task == FREE and partner.item.token == NONE
    if (
        willing
        and can_pass(cell, world, sender, item.mass)
        and can_pass(cell, world, receiver, item.mass)
    ):
        plan = _plan(world, HANDOFF, midpoint(cell, sender, receiver))
        copy_into(plan.item, item)
        _join(plan, sender)
        _join(plan, receiver)
        _try_start(cell, world, plan, cell.handoff_duration)


@kernel
def try_delivery(cell: Cell, world: World, robot: int) -> None:
    plan = _plan(world, DELIVERY, exit_point(cell, cell.stations[robot].row))
    copy_into(plan.item, world.robots[robot].item)
    _join(plan, robot)
    _try_start(cell, world, plan, cell.deliver_duration)
