"""The planner's compiled entry points. `desk` is the memory that they share."""

from assembly_suite.jit import Array, copy_into, entry_point
from assemblygrid.batch.loops import Integers, Memory
from assemblygrid.state import open_world
from assemblygrid.tables.cell import open_cell
from baselines.grid.planner.agenda import cancel_latest, job_at, open_agenda, rent
from baselines.grid.planner.following import issue_due, open_books, take_up
from baselines.grid.planner.frontier import open_frontier
from baselines.grid.planner.outlook import Errand
from baselines.grid.planner.routes import Search, carry
from baselines.grid.planner.timing import try_booking

Memories = tuple[Memory, Memory, Memory, Memory]  # cell, forecast, agenda, frontier
Jobs = Memory  # a row of bytes each


@entry_point
def review(desk: Memories, worlds: Memory, index: int, plan: Jobs) -> int:
    """Book a world's plan. Its running jobs are moved to its front, and their number returned."""
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    open_books(cell, forecast, agenda)
    running = 0
    for row in range(len(plan)):
        if take_up(cell, open_world(worlds, index), forecast, agenda, job_at(plan, row, 0)):
            copy_into(job_at(plan, running, 0), job_at(plan, row, 0))
            running += 1
    return running


@entry_point
def book_jobs(desk: Memories, jobs: Jobs) -> bool:
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    for row in range(len(jobs)):
        if not try_booking(cell, forecast, agenda, job_at(jobs, row, 0)):
            return False
    return True


@entry_point
def book_leg(
    desk: Memories, slot: int, token: int, stages: Integers, goal: int, pace: float, bound: float
) -> bool:
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    search = Search(cell, forecast, agenda, open_frontier(desk[3], 0))
    return carry(search, Errand(slot, token, stages, goal, pace, bound))


@entry_point
def tally(desk: Memories, first: int) -> tuple[int, float]:
    """The last end of the bookings from row `first` on, and their rent."""
    t, agenda = open_world(desk[1], 0).t, open_agenda(desk[2], 0)
    end, total = 0, 0.0
    for row in range(first, agenda.count):
        activity, before = agenda.bookings[row].job.activity, agenda.bookings[row].members
        end = max(end, activity.end)
        for k in range(activity.size):
            tariff = agenda.tariffs[activity.moves[k].robot]
            total += rent(tariff, t, before[k].calendar.free_at, activity.end)
    return end, total


@entry_point
def cancel_from(desk: Memories, first: int) -> None:
    cell, forecast, agenda = open_cell(desk[0], 0), open_world(desk[1], 0), open_agenda(desk[2], 0)
    while agenda.count > first:
        cancel_latest(cell, forecast, agenda)


@entry_point
def direct(desk: Memories, worlds: Memory, index: int, actions: Array[int]) -> int:
    cell, agenda = open_cell(desk[0], 0), open_agenda(desk[2], 0)
    return issue_due(cell, open_world(worlds, index), agenda, actions)
