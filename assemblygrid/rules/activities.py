"""How an activity starts, and what its end brings about."""

from assembly_suite.jit import copy_into, kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.blocking import running_activity
from assemblygrid.rules.disturbances import draw_doom, undo_claims
from assemblygrid.rules.motion import finish_move
from assemblygrid.rules.products import deliver_product, is_live, work_left
from assemblygrid.rules.skills import learn_from
from assemblygrid.state import HANDOFF, OPERATION, PICK, Activity, World
from assemblygrid.tables.cell import DELIVERING, FREE, NO_ROLE, PICKING, RECEIVING, SENDING, Cell


@kernel
def next_activity(world: World) -> Activity:
    """The unused row in which to plan an activity. `start_next` sets it running."""
    return running_activity(world, world.running_count)


@kernel
def _task(cell: Cell, activity: Activity, member: int) -> int:
    if activity.kind == OPERATION:
        return cell.operations[activity.operation].task
    if activity.kind == HANDOFF:
        return SENDING if member == 0 else RECEIVING
    return PICKING if activity.kind == PICK else DELIVERING


@kernel
def _change_use(cell: Cell, world: World, activity: Activity, units: int) -> None:
    demand = cell.demands[activity.demand]
    for k in range(demand.count):
        world.in_use[demand.resources[k]] += units


@kernel
def start_next(cell: Cell, world: World) -> None:
    activity, totals = next_activity(world), world.totals
    world.running_count += 1
    activity.end = world.t + activity.duration
    activity.doomed = cell.disturbed and draw_doom(cell, world, activity)
    _change_use(cell, world, activity, 1)
    for k in range(activity.size):
        robot = world.robots[activity.moves[k].robot]
        robot.task, robot.role = _task(cell, activity, k), activity.moves[k].role
        robot.activity = world.running[world.running_count - 1]
    totals.activity_ticks += activity.duration
    totals.motion_ticks += activity.approach + activity.retreat
    totals.path_length += activity.path_length
    totals.least_reach_margin = min(totals.least_reach_margin, activity.reach_margin)
    totals.safety_violations += activity.reach_margin < 0.0


@kernel
def output_receiver(cell: Cell, activity: Activity) -> int:
    """The holder furthest east, and of those the furthest north. With no holder role, anyone."""
    anyone = cell.operations[activity.operation].holder_role_count == 0
    receiver = column = NONE
    for k in range(activity.size):
        move = activity.moves[k]
        eligible = anyone or cell.roles[move.role].holds_input
        if eligible and cell.stations[move.robot].column > column:
            receiver, column = move.robot, cell.stations[move.robot].column
    return receiver


@kernel
def _book_operation(cell: Cell, world: World, activity: Activity) -> None:
    world.events.operations_completed += 1
    if is_live(world, activity.item):
        product, bit = world.products[activity.item.slot], cell.operations[activity.operation].bit
        product.running &= ~bit
        product.complete |= bit
        product.work_left = work_left(cell, product)


@kernel
def _settle_item(cell: Cell, world: World, activity: Activity) -> None:
    """Empty the members' hands, and give the activity's item to whoever gets it."""
    item = activity.item
    for k in range(activity.size):
        world.robots[activity.moves[k].robot].item.token = NONE
    if activity.kind == PICK:
        copy_into(world.robots[activity.moves[0].robot].item, item)
        if is_live(world, item):
            world.products[item.slot].picked |= cell.tokens[item.token].bit
    elif activity.kind == HANDOFF:
        copy_into(world.robots[activity.moves[1].robot].item, item)
        world.totals.handoffs += 1
    elif activity.kind == OPERATION:
        copy_into(world.robots[output_receiver(cell, activity)].item, item)
        _book_operation(cell, world, activity)
    elif is_live(world, item):
        deliver_product(cell, world, item.slot)


@kernel
def _finish(cell: Cell, world: World, activity: Activity) -> None:
    _change_use(cell, world, activity, -1)
    for k in range(activity.size):
        finish_move(cell, world, activity.moves[k])
        robot = world.robots[activity.moves[k].robot]
        robot.task, robot.role = FREE, NO_ROLE
    if cell.learns_skills:
        learn_from(cell, world, activity)
    if activity.doomed:
        undo_claims(cell, world, activity)
    else:
        _settle_item(cell, world, activity)
        world.events.progress += 1


@kernel
def finish_due(cell: Cell, world: World) -> None:
    """End the activities whose time has come. The others keep their order."""
    kept = 0
    for rank in range(world.running_count):
        activity = running_activity(world, rank)
        if activity.end == world.t:
            _finish(cell, world, activity)
        else:
            world.running[kept], world.running[rank] = world.running[rank], world.running[kept]
            kept += 1
    world.running_count = kept
