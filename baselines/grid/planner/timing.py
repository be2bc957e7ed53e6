"""When a job can run, given all that is booked."""

from assembly_suite.jit import kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.blocking import interfere, lines_near, uses
from assemblygrid.rules.motion import sweep, time_activity
from assemblygrid.rules.teams import assign_roles, place_targets
from assemblygrid.state import HANDOFF, OPERATION, PICK, Activity, World
from assemblygrid.tables.cell import Cell
from baselines.grid.planner.agenda import Agenda, Job, book, booking_before, source_bin, start_of
from baselines.grid.planner.jobs import has_hands, is_in_order

SPARE_ROWS = 2  # of the agenda, for what a route search books in passing


@kernel
def _process_ticks(cell: Cell, activity: Activity) -> int:
    if activity.kind == OPERATION:
        return cell.operations[activity.operation].duration
    if activity.kind == HANDOFF:
        return cell.handoff_duration
    return cell.pick_duration if activity.kind == PICK else cell.deliver_duration


@kernel
def measure(cell: Cell, forecast: World, job: Job) -> bool:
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
def _prepared_at(cell: Cell, agenda: Agenda, activity: Activity) -> int:
    """When the booked operations end that this one may have to follow."""
    operation, end = cell.operations[activity.operation], 0
    earlier = operation.predecessors
    for k in range(operation.group_count):
        earlier |= cell.groups[operation.first_group + k].members
    for row in range(agenda.count if earlier else 0):
        other = agenda.bookings[row].job.activity
        if other.kind == OPERATION and other.item.product == activity.item.product:
            end = max(end, other.end if cell.operations[other.operation].bit & earlier else 0)
    return end


@kernel
def _ready_at(cell: Cell, forecast: World, agenda: Agenda, activity: Activity) -> int:
    start = forecast.t
    if activity.kind == PICK:
        start = _stocked_at(cell, forecast, activity)
    elif activity.kind == OPERATION:
        start = max(start, _prepared_at(cell, agenda, activity))
    for k in range(activity.size):
        start = max(start, agenda.calendars[activity.moves[k].robot].free_at)
    return start


@kernel
def _after_robot(cell: Cell, agenda: Agenda, activity: Activity, robot: int, start: int) -> int:
    """The end of a booking of `robot` that would be in the way, or else `start`."""
    row = agenda.calendars[robot].latest
    while row != NONE:
        other = agenda.bookings[row].job.activity
        if other.end <= start:
            break
        if start_of(other) < start + activity.duration and interfere(cell, activity, other):
            return other.end
        row = booking_before(agenda.bookings[row], robot)
    return start


@kernel
def _after_arms(cell: Cell, agenda: Agenda, activity: Activity, start: int) -> int:
    box = activity.box
    for row in lines_near(cell, box.north, box.south, cell.rows):
        for column in lines_near(cell, box.west, box.east, cell.columns):
            robot = row * cell.columns + column
            if agenda.calendars[robot].free_at > start:
                start = _after_robot(cell, agenda, activity, robot, start)
    return start


@kernel
def _after_users(cell: Cell, agenda: Agenda, activity: Activity, resource: int, start: int) -> int:
    """If others have booked all of the resource for this time, when the first of them ends."""
    users, first_end = 0, 0
    for row in range(agenda.count):
        other = agenda.bookings[row].job.activity
        overlaps = other.end > start and start_of(other) < start + activity.duration
        if overlaps and uses(cell, other, resource):
            first_end = min(first_end, other.end) if users else other.end
            users += 1
    return first_end if users >= cell.capacities[resource] else start


@kernel
def schedule(cell: Cell, forecast: World, agenda: Agenda, activity: Activity) -> None:
    """Give a measured activity the earliest time at which nothing booked is in its way."""
    sweep(cell, forecast, activity)
    demand = cell.demands[activity.demand]
    start, tried = _ready_at(cell, forecast, agenda, activity), NONE
    while start != tried:
        tried = start
        start = _after_arms(cell, agenda, activity, start)
        for k in range(demand.count):
            start = _after_users(cell, agenda, activity, demand.resources[k], start)
    activity.end = start + activity.duration


@kernel
def try_booking(cell: Cell, forecast: World, agenda: Agenda, job: Job) -> bool:
    """Check a job, time it and book it. Every job of a plan has come through here."""
    possible = (
        agenda.count + SPARE_ROWS < len(agenda.bookings)
        and is_in_order(cell, forecast, job.activity)
        and has_hands(cell, forecast, job)
        and measure(cell, forecast, job)
    )
    if possible:
        schedule(cell, forecast, agenda, job.activity)
        book(cell, forecast, agenda, job)
    return possible
