"""Keep a plan in step with the world, and turn it into actions.

A plan is timed afresh in every tick. That is all it takes to ride out failures and delays.
"""

from assembly_suite.jit import Array, copy_into, kernel
from assemblygrid.actions import (
    DELIVER,
    DIRECTIONS,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    NONE,
    OPERATION_SLOTS,
    PICK_SLOTS,
)
from assemblygrid.rules.blocking import running_activity
from assemblygrid.rules.options import is_legal, option
from assemblygrid.rules.products import is_live
from assemblygrid.state import DELIVERY, HANDOFF, OPERATION, PICK, Activity, World
from assemblygrid.tables.cell import DOWN, FREE, Cell
from baselines.grid.planner.agenda import Agenda, Job, book, receiver_of, start_of
from baselines.grid.planner.jobs import holds
from baselines.grid.planner.timing import try_booking


@kernel
def open_books(cell: Cell, forecast: World, agenda: Agenda) -> None:
    """Start from a copy of the world, and book what runs in it, as if all of that will succeed."""
    agenda.count = 0
    for index in range(len(forecast.robots)):
        robot, calendar = forecast.robots[index], agenda.calendars[index]
        calendar.latest = NONE
        calendar.free_at = forecast.arms[index].repaired_at if robot.task == DOWN else forecast.t
        robot.task = FREE
    for rank in range(forecast.running_count):
        copy_into(agenda.draft.activity, running_activity(forecast, rank))
        book(cell, forecast, agenda, agenda.draft)


@kernel
def _is_done(cell: Cell, world: World, activity: Activity) -> bool:
    if not is_live(world, activity.item):
        return True
    if activity.kind == OPERATION:
        complete = world.products[activity.item.slot].complete
        return bool(complete & cell.operations[activity.operation].bit)
    return activity.kind != DELIVERY and holds(world, receiver_of(cell, activity), activity.item)


@kernel
def _is_running(world: World, agenda: Agenda, activity: Activity) -> bool:
    row = agenda.calendars[activity.moves[0].robot].latest
    if not 0 <= row < world.running_count:
        return False
    running = agenda.bookings[row].job.activity
    same_work = running.kind == activity.kind and running.operation == activity.operation
    return same_work and running.item.product == activity.item.product


@kernel
def take_up(cell: Cell, world: World, forecast: World, agenda: Agenda, job: Job) -> bool:
    """Book a job of the last tick's plan, unless it is done, running or no longer possible.

    True if it is running: it may yet fail, and is then booked again.
    """
    if job.issued and _is_done(cell, world, job.activity):
        return False
    if job.issued and _is_running(world, agenda, job.activity):
        return True
    try_booking(cell, forecast, agenda, job)
    return False


@kernel
def _pick_action(cell: Cell, world: World, activity: Activity, robot: int) -> int:
    for slot in range(world.robots[robot].pick_count):
        order = world.orders[world.picks[cell.stations[robot].row, slot]]
        if order.slot == activity.item.slot and order.token == activity.item.token:
            return FIRST_PICK + slot
    return NONE


@kernel
def _handoff_action(cell: Cell, activity: Activity, member: int) -> int:
    neighbours = cell.stations[activity.moves[member].robot].neighbours
    for direction in range(DIRECTIONS):
        if neighbours[direction] == activity.moves[1 - member].robot:
            return (FIRST_RECEIVE if member else FIRST_SEND) + direction
    return NONE


@kernel
def _vote_action(world: World, job: Job, robot: int) -> int:
    for slot in range(world.robots[robot].option_count):
        candidate = option(world, robot, slot)
        same_work = candidate.plan.operation == job.activity.operation
        same_product = candidate.plan.item.product == job.activity.item.product
        if candidate.team == job.team and same_work and same_product:
            return FIRST_VOTE + slot
    return NONE


@kernel
def _action(cell: Cell, world: World, job: Job, member: int) -> int:
    activity, robot = job.activity, job.activity.moves[member].robot
    if activity.kind == PICK:
        return _pick_action(cell, world, activity, robot)
    if activity.kind == HANDOFF:
        return _handoff_action(cell, activity, member)
    return DELIVER if activity.kind == DELIVERY else _vote_action(world, job, robot)


@kernel
def _may_issue(cell: Cell, world: World, job: Job) -> bool:
    for member in range(job.activity.size):
        action = _action(cell, world, job, member)
        if action == NONE or not is_legal(world.robots[job.activity.moves[member].robot], action):
            return False
    return True


@kernel
def _is_hidden(cell: Cell, world: World, job: Job) -> bool:
    """Whether a member's slots are full without the job, so that no action stands for it."""
    for member in range(job.activity.size):
        robot = world.robots[job.activity.moves[member].robot]
        full = robot.pick_count == PICK_SLOTS or robot.option_count == OPERATION_SLOTS
        if full and _action(cell, world, job, member) == NONE:
            return True
    return False


@kernel
def issue_due(cell: Cell, world: World, agenda: Agenda, actions: Array[int]) -> int:
    """Returns the slot of a product whose next job is hidden, or NONE."""
    stuck = NONE
    for row in range(world.running_count, agenda.count):
        job = agenda.bookings[row].job
        if start_of(job.activity) != world.t:
            continue
        if _may_issue(cell, world, job):
            job.issued = True
            for member in range(job.activity.size):
                actions[job.activity.moves[member].robot] = _action(cell, world, job, member)
        elif stuck == NONE and _is_hidden(cell, world, job):
            stuck = job.activity.item.slot
    return stuck
