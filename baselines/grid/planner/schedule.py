"""The schedule of booked jobs, and the forecast: the world as it will be once they are done.

The file books and cancels jobs, then drafts the four kinds, then finds when one can run.
"""

from typing import Annotated

from assembly_suite.jit import Arena, Array, Struct, copy_into, kernel, opener, viewer
from assemblygrid.actions import NONE
from assemblygrid.limits import MAX_TEAM
from assemblygrid.rules.activities import add_member, begin_plan, can_pass, output_receiver
from assemblygrid.rules.blocking import interfere, lines_near, uses
from assemblygrid.rules.candidates import (
    assign_roles,
    is_available,
    is_logically_ready,
    place_targets,
)
from assemblygrid.rules.extensions import is_skilled
from assemblygrid.rules.motion import (
    exit_point,
    finish_move,
    midpoint,
    shelf_point,
    sweep,
    time_activity,
)
from assemblygrid.rules.products import is_live, name_item
from assemblygrid.state import (
    DELIVERY,
    HANDOFF,
    OPERATION,
    PICK,
    Activity,
    Arm,
    Item,
    Product,
    World,
)
from assemblygrid.tables.cell import PICK_SKILL, Cell

SPARE_ROWS = 2  # of the schedule, for what a route search books in passing


class PlannedJob(Struct):
    """An activity that the planner means to start."""

    activity: Activity  # with its expected end
    team: int  # of an operation
    issued: bool  # its robots have been told to start it


class Calendar(Struct):
    """One robot's bookings."""

    latest: int  # row of `Schedule.bookings`, or NONE
    free_at: int


class Member(Struct):
    """One robot's state before a booking."""

    arm: Arm
    item: Item
    calendar: Calendar


class Booking(Struct):
    """A job, and all that booking it changed, as it was before."""

    job: PlannedJob
    members: Annotated[Array[Member], MAX_TEAM]
    product: Product
    holder: int


class DelayCost(Struct):
    """What keeping a robot from later products costs, against a tick of a product's own delay."""

    price: float  # of a tick
    lead: int  # ticks before a product that is released now could want the robot


class Schedule(Arena):
    """The booked jobs, with each robot's calendar and delay cost."""

    count: int
    draft: PlannedJob  # working space
    bookings: Array[Booking]
    calendars: Array[Calendar]
    rates: Array[DelayCost]  # by robot


open_schedule = opener(Schedule)
job_at = viewer(PlannedJob)


@kernel
def start_of(activity: Activity) -> int:
    """The tick at which a timed activity starts."""
    return activity.end - activity.duration


@kernel
def receiver_of(cell: Cell, activity: Activity) -> int:
    """Who holds the activity's item afterwards."""
    if activity.kind == OPERATION:
        return output_receiver(cell, activity)
    return NONE if activity.kind == DELIVERY else activity.moves[activity.size - 1].robot


@kernel
def source_bin(cell: Cell, world: World, item: Item) -> int:
    """The bin from which a raw item is picked."""
    return world.source_bins[item.slot, cell.tokens[item.token].place]


@kernel
def booking_before(booking: Booking, robot: int) -> int:
    """The row of the booking that a member had before this one."""
    activity = booking.job.activity
    for k in range(activity.size):
        if activity.moves[k].robot == robot:
            return booking.members[k].calendar.latest
    return NONE


@kernel
def delay_cost(rate: DelayCost, t: int, free_at: int, end: int) -> float:
    """The cost of keeping a robot until `end`. Nothing is booked into gaps, so they count."""
    return rate.price * max(0, end - max(free_at, t + rate.lead))


@kernel
def _change_stock(cell: Cell, forecast: World, activity: Activity, units: int) -> None:
    """Stock goes below zero for picks that wait for a restock. A running pick has had its unit."""
    item = activity.item
    claimed = forecast.products[item.slot].claimed & cell.tokens[item.token].bit
    if activity.kind == PICK and is_live(forecast, item) and not claimed:
        forecast.stock[source_bin(cell, forecast, item)] += units


@kernel
def _advance_product(cell: Cell, forecast: World, activity: Activity) -> None:
    product, token = forecast.products[activity.item.slot], cell.tokens[activity.item.token]
    if activity.kind == PICK:
        product.claimed |= token.bit
    elif activity.kind == OPERATION:
        operation = cell.operations[activity.operation]
        product.held &= ~operation.input_bits
        product.running &= ~operation.bit
        product.complete |= operation.bit
        product.closed |= operation.rivals
    elif activity.kind == DELIVERY:
        product.id = NONE
    product.held |= token.bit
    forecast.holders[activity.item.slot, token.place] = receiver_of(cell, activity)


@kernel
def book(cell: Cell, forecast: World, schedule: Schedule, job: PlannedJob) -> None:
    """Add a job that has been timed, and bring about in the forecast what its success does."""
    booking, activity, item = schedule.bookings[schedule.count], job.activity, job.activity.item
    copy_into(booking.job, job)
    copy_into(booking.product, forecast.products[item.slot])
    booking.holder = forecast.holders[item.slot, cell.tokens[item.token].place]
    for k in range(activity.size):
        robot, before = activity.moves[k].robot, booking.members[k]
        calendar = schedule.calendars[robot]
        copy_into(before.arm, forecast.arms[robot])
        copy_into(before.item, forecast.robots[robot].item)
        copy_into(before.calendar, calendar)
        finish_move(cell, forecast, activity.moves[k])
        forecast.robots[robot].item.token = NONE
        calendar.latest, calendar.free_at = schedule.count, activity.end
    if activity.kind != DELIVERY:
        copy_into(forecast.robots[receiver_of(cell, activity)].item, item)
    _change_stock(cell, forecast, activity, -1)
    if is_live(forecast, item):
        _advance_product(cell, forecast, activity)
    schedule.count += 1


@kernel
def cancel_latest(cell: Cell, forecast: World, schedule: Schedule) -> None:
    """Remove the latest booking, and restore the forecast to what it was before."""
    schedule.count -= 1
    booking = schedule.bookings[schedule.count]
    activity, item = booking.job.activity, booking.job.activity.item
    copy_into(forecast.products[item.slot], booking.product)
    forecast.holders[item.slot, cell.tokens[item.token].place] = booking.holder
    _change_stock(cell, forecast, activity, 1)
    for k in range(activity.size):
        robot, before = activity.moves[k].robot, booking.members[k]
        copy_into(forecast.arms[robot], before.arm)
        copy_into(forecast.robots[robot].item, before.item)
        copy_into(schedule.calendars[robot], before.calendar)


@kernel
def _draft(job: PlannedJob, kind: int, centre: tuple[float, float]) -> Activity:
    job.issued = False
    return begin_plan(job.activity, kind, centre)


@kernel
def draft_pick(
    cell: Cell, forecast: World, job: PlannedJob, robot: int, slot: int, token: int
) -> None:
    """Make `job` the pick of a product's raw token."""
    name_item(job.activity.item, forecast, slot, token)
    source = cell.bins[source_bin(cell, forecast, job.activity.item)]
    activity = _draft(job, PICK, shelf_point(cell, source.shelf))
    activity.demand = source.demand
    add_member(activity, robot)


@kernel
def draft_handoff(cell: Cell, forecast: World, job: PlannedJob, sender: int, receiver: int) -> None:
    """Make `job` a handoff of the sender's item."""
    activity = _draft(job, HANDOFF, midpoint(cell, sender, receiver))
    copy_into(activity.item, forecast.robots[sender].item)
    add_member(activity, sender)
    add_member(activity, receiver)


@kernel
def draft_operation(
    cell: Cell, forecast: World, job: PlannedJob, team: int, slot: int, operation: int
) -> None:
    """Make `job` an operation by a team.

    Its members, their roles and their targets follow when it is timed.
    """
    activity = _draft(job, OPERATION, (0.0, 0.0))
    job.team = team
    activity.operation, activity.demand = operation, cell.operations[operation].demand
    name_item(activity.item, forecast, slot, cell.operations[operation].output)


@kernel
def draft_delivery(cell: Cell, forecast: World, job: PlannedJob, robot: int) -> None:
    """Make `job` the delivery of the robot's item."""
    activity = _draft(job, DELIVERY, exit_point(cell, cell.stations[robot].row))
    copy_into(activity.item, forecast.robots[robot].item)
    add_member(activity, robot)


@kernel
def holds(world: World, robot: int, item: Item) -> bool:
    """Whether a robot holds this item."""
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
def has_hands(cell: Cell, forecast: World, job: PlannedJob) -> bool:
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


@kernel
def _process_ticks(cell: Cell, activity: Activity) -> int:
    if activity.kind == OPERATION:
        return cell.operations[activity.operation].duration
    if activity.kind == HANDOFF:
        return cell.handoff_duration
    return cell.pick_duration if activity.kind == PICK else cell.deliver_duration


@kernel
def measure(cell: Cell, forecast: World, job: PlannedJob) -> bool:
    """Find the job's roles and duration. False if its robots lack a tool or the reach."""
    activity = job.activity
    if activity.kind == OPERATION:
        if not assign_roles(cell, forecast, activity, cell.teams[job.team]):
            return False
        place_targets(cell, forecast, activity)
    return time_activity(cell, forecast, activity, _process_ticks(cell, activity))


@kernel
def _stocked_at(cell: Cell, forecast: World, activity: Activity) -> int:
    lacking = 1 - forecast.stock[source_bin(cell, forecast, activity.item)]
    if lacking <= 0:
        return forecast.t
    return (forecast.t // cell.restock_interval + lacking) * cell.restock_interval


@kernel
def _prepared_at(cell: Cell, schedule: Schedule, activity: Activity) -> int:
    """When the booked operations end that this one may have to follow."""
    operation, end = cell.operations[activity.operation], 0
    earlier = operation.predecessors
    for k in range(operation.group_count):
        earlier |= cell.groups[operation.first_group + k].members
    for row in range(schedule.count if earlier else 0):
        other = schedule.bookings[row].job.activity
        if other.kind == OPERATION and other.item.product == activity.item.product:
            end = max(end, other.end if cell.operations[other.operation].bit & earlier else 0)
    return end


@kernel
def _ready_at(cell: Cell, forecast: World, schedule: Schedule, activity: Activity) -> int:
    start = forecast.t
    if activity.kind == PICK:
        start = _stocked_at(cell, forecast, activity)
    elif activity.kind == OPERATION:
        start = max(start, _prepared_at(cell, schedule, activity))
    for k in range(activity.size):
        start = max(start, schedule.calendars[activity.moves[k].robot].free_at)
    return start


@kernel
def _after_robot(cell: Cell, schedule: Schedule, activity: Activity, robot: int, start: int) -> int:
    """The end of a booking of `robot` that would be in the way, or else `start`."""
    row = schedule.calendars[robot].latest
    while row != NONE:
        other = schedule.bookings[row].job.activity
        if other.end <= start:
            break
        if start_of(other) < start + activity.duration and interfere(cell, activity, other):
            return other.end
        row = booking_before(schedule.bookings[row], robot)
    return start


@kernel
def _after_arms(cell: Cell, schedule: Schedule, activity: Activity, start: int) -> int:
    box = activity.box
    for row in lines_near(cell, box.north, box.south, cell.rows):
        for column in lines_near(cell, box.west, box.east, cell.columns):
            robot = row * cell.columns + column
            if schedule.calendars[robot].free_at > start:
                start = _after_robot(cell, schedule, activity, robot, start)
    return start


@kernel
def _after_users(
    cell: Cell, schedule: Schedule, activity: Activity, resource: int, start: int
) -> int:
    """If others have booked all of the resource for this time, when the first of them ends."""
    users, first_end = 0, 0
    for row in range(schedule.count):
        other = schedule.bookings[row].job.activity
        overlaps = other.end > start and start_of(other) < start + activity.duration
        if overlaps and uses(cell, other, resource):
            first_end = min(first_end, other.end) if users else other.end
            users += 1
    return first_end if users >= cell.capacities[resource] else start


@kernel
def set_earliest_time(cell: Cell, forecast: World, schedule: Schedule, activity: Activity) -> None:
    """Give a measured activity the earliest time at which nothing booked is in its way."""
    sweep(cell, forecast, activity)
    demand = cell.demands[activity.demand]
    start, tried = _ready_at(cell, forecast, schedule, activity), NONE
    while start != tried:
        tried = start
        start = _after_arms(cell, schedule, activity, start)
        for k in range(demand.count):
            start = _after_users(cell, schedule, activity, demand.resources[k], start)
    activity.end = start + activity.duration


@kernel
def try_booking(cell: Cell, forecast: World, schedule: Schedule, job: PlannedJob) -> bool:
    """Check a job, time it and book it. Every job of a plan has come through here."""
    possible = (
        schedule.count + SPARE_ROWS < len(schedule.bookings)
        and is_in_order(cell, forecast, job.activity)
        and has_hands(cell, forecast, job)
        and measure(cell, forecast, job)
    )
    if possible:
        set_earliest_time(cell, forecast, schedule, job.activity)
        book(cell, forecast, schedule, job)
    return possible
