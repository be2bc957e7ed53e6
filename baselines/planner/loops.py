"""The planner's compiled entry points. `desk` is the memory that they share."""

from assembly_suite.jit import Array, copy_into, entry_point
from assemblygrid.actions import NONE
from assemblygrid.batch.loops import Integers, Memory
from assemblygrid.rules.products import name_item
from assemblygrid.state import open_world
from assemblygrid.tables.cell import open_cell
from baselines.planner.agenda import cancel_latest, open_agenda
from baselines.planner.following import book_plan, issue_due, open_books, open_plan
from baselines.planner.frontier import open_frontier
from baselines.planner.jobs import draft_operation
from baselines.planner.routes import Errand, Search, carry
from baselines.planner.timing import measure, try_booking

Memories = tuple[Memory, Memory, Memory, Memory]  # cell, forecast, agenda, frontier


@entry_point
def review(desk: Memories, worlds: Memory, plans: Memory, index: int) -> int:
    """Book a world's plan. Returns the number of products that it does not deliver."""
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    open_books(cell, forecast, agenda)
    book_plan(cell, open_world(worlds, index), forecast, agenda, open_plan(plans, index))
    unplanned = 0
    for rank in range(forecast.wip):
        unplanned += forecast.products[forecast.live[rank]].id != NONE
    return unplanned


@entry_point
def book_leg(
    desk: Memories,
    item: tuple[int, int],
    stages: Integers,
    goal: tuple[int, float, float],
    costs: tuple[float, float, float],
) -> bool:
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    search = Search(cell, forecast, agenda, open_frontier(desk[3], 0))
    return carry(search, Errand(item[0], item[1], stages, *goal, *costs))


@entry_point
def book_join(desk: Memories, slot: int, operation: int, team: int) -> bool:
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    draft_operation(cell, forecast, agenda.draft, team, slot, operation)
    return try_booking(cell, forecast, agenda, agenda.draft)


@entry_point
def could_join(desk: Memories, slot: int, operation: int, team: int, seats: Integers) -> bool:
    """Whether a team would have the tools, strength and reach, with the inputs in these hands."""
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    members, saved = cell.teams[team].members, agenda.bookings[agenda.count].members
    for k in range(cell.teams[team].size):
        copy_into(saved[k].item, forecast.robots[members[k]].item)
        forecast.robots[members[k]].item.token = NONE
    for k in range(len(seats)):
        token = cell.operations[operation].inputs[k]
        name_item(forecast.robots[seats[k]].item, forecast, slot, token)
    draft_operation(cell, forecast, agenda.draft, team, slot, operation)
    able = measure(cell, forecast, agenda.draft)
    for k in range(cell.teams[team].size):
        copy_into(forecast.robots[members[k]].item, saved[k].item)
    return able


@entry_point
def tally(desk: Memories, first: int) -> tuple[int, int]:
    """The last end of the bookings from row `first` on, and the robots' ticks that they take."""
    agenda, end, robot_ticks = open_agenda(desk[2], 0), 0, 0
    for row in range(first, agenda.count):
        activity = agenda.bookings[row].job.activity
        end, robot_ticks = max(end, activity.end), robot_ticks + activity.size * activity.duration
    return end, robot_ticks


@entry_point
def cancel_from(desk: Memories, first: int) -> None:
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    while agenda.count > first:
        cancel_latest(cell, forecast, agenda)


@entry_point
def direct(
    desk: Memories, worlds: Memory, plans: Memory, index: int, first: int, actions: Array[int]
) -> None:
    """Add the bookings from row `first` on to a world's plan, and start its jobs that are due."""
    cell, agenda = open_cell(desk[0], 0), open_agenda(desk[2], 0)
    plan = open_plan(plans, index)
    for row in range(first, agenda.count):
        copy_into(plan.jobs[plan.count], agenda.bookings[row].job)
        plan.count += 1
    issue_due(cell, open_world(worlds, index), plan, actions)
