"""A* in space and time for one leg: an item's way to its goal, with the work done on it en route.

A turn of the arm costs more than a handoff itself, so a state includes the holder's pose.
"""

from typing import NamedTuple

from assembly_suite.jit import kernel
from assemblygrid.actions import DIRECTIONS, NONE
from assemblygrid.state import DELIVERY, World
from assemblygrid.tables.cell import Cell
from baselines.grid.planner.agenda import Agenda, Job, book, cancel_latest, receiver_of, rent
from baselines.grid.planner.frontier import AT_WORK, POSES, Frontier, Label, forget, pop, push
from baselines.grid.planner.jobs import (
    draft_delivery,
    draft_handoff,
    draft_operation,
    draft_pick,
    has_hands,
)
from baselines.grid.planner.outlook import ANYWHERE, EXIT, Errand, expected_delivery, look_ahead
from baselines.grid.planner.timing import measure, schedule, try_booking


class Search(NamedTuple):
    cell: Cell
    forecast: World
    agenda: Agenda
    frontier: Frontier


@kernel
def _has_arrived(errand: Errand, label: Label) -> bool:
    if errand.goal == EXIT:
        return label.has_job and label.job.activity.kind == DELIVERY
    return label.stage == len(errand.stages) and errand.goal in (ANYWHERE, label.holder)


@kernel
def _state(forecast: World, stage: int, holder: int, pose: int) -> int:
    return (stage * len(forecast.robots) + holder) * POSES + pose


@kernel
def _next_job(frontier: Frontier) -> Job:
    return frontier.labels[frontier.label_count].job


@kernel
def _offer(search: Search, errand: Errand, parent: int, stage: int, pose: int) -> None:
    """Time the job drafted in `_next_job`, and keep it if it is the best way to its state."""
    cell, forecast, agenda, frontier = search
    label = frontier.labels[frontier.label_count]
    activity = label.job.activity
    if not (has_hands(cell, forecast, label.job) and measure(cell, forecast, label.job)):
        return
    schedule(cell, forecast, agenda, activity)
    label.has_job, label.parent, label.stage = True, parent, stage
    label.holder = max(0, receiver_of(cell, activity))
    label.state = _state(forecast, stage, label.holder, pose)
    label.rent = 0.0 if parent == NONE else frontier.labels[parent].rent
    for k in range(activity.size):
        robot = activity.moves[k].robot
        free_at = agenda.calendars[robot].free_at
        label.rent += rent(agenda.tariffs[robot], forecast.t, free_at, activity.end)
    label.cost = activity.end + label.rent
    if label.cost >= frontier.least_costs[label.state]:
        return
    priority = label.rent + expected_delivery(cell, agenda, frontier, errand, label)
    if priority <= errand.bound and frontier.label_count + 1 < len(frontier.labels):
        push(frontier, priority)


@kernel
def _offer_team(search: Search, errand: Errand, parent: int, stage: int, team: int) -> None:
    cell, forecast, _, frontier = search
    row = errand.stages[stage]
    if cell.operations[row].kappa <= cell.teams[team].size <= cell.operations[row].kappa_max:
        draft_operation(cell, forecast, _next_job(frontier), team, errand.slot, row)
        _offer(search, errand, parent, stage + 1, AT_WORK)


@kernel
def _offer_starts(search: Search, errand: Errand) -> None:
    """The item is made from nothing by any team, or is in a hand, or has to be picked."""
    cell, forecast, agenda, frontier = search
    token = cell.tokens[max(0, errand.token)]
    if errand.token == NONE:
        for team in range(len(cell.teams)):
            _offer_team(search, errand, NONE, 0, team)
    elif forecast.products[errand.slot].held & token.bit:
        label = frontier.labels[0]
        label.has_job, label.parent, label.stage, label.rent = False, NONE, 0, 0.0
        label.holder = forecast.holders[errand.slot, token.place]
        label.state = _state(forecast, 0, label.holder, AT_WORK)
        label.cost = agenda.calendars[label.holder].free_at
        push(frontier, label.cost)
    elif cell.recipes[forecast.products[errand.slot].recipe].raw_bits & token.bit:
        for robot in range(0, len(forecast.robots), cell.columns):
            draft_pick(cell, forecast, _next_job(frontier), robot, errand.slot, errand.token)
            _offer(search, errand, NONE, 0, AT_WORK)


@kernel
def _offer_work(search: Search, errand: Errand, parent: int) -> None:
    cell, forecast, _, frontier = search
    holder, stage = frontier.labels[parent].holder, frontier.labels[parent].stage
    if stage < len(errand.stages):
        around = cell.teams_with[holder, cell.operations[errand.stages[stage]].kappa_max - 1]
        for k in range(around.count):
            _offer_team(search, errand, parent, stage, around.teams[k])
    elif errand.goal == EXIT and forecast.robots[holder].reaches_exit:
        draft_delivery(cell, forecast, _next_job(frontier), holder)
        _offer(search, errand, parent, stage + 1, AT_WORK)


@kernel
def _offer_handoffs(search: Search, errand: Errand, parent: int) -> None:
    cell, forecast, _, frontier = search
    label = frontier.labels[parent]
    for direction in range(DIRECTIONS):
        if forecast.robots[label.holder].usable_directions >> direction & 1:
            receiver = cell.stations[label.holder].neighbours[direction]
            state = _state(forecast, label.stage, receiver, direction)
            if label.cost < frontier.least_costs[state]:
                draft_handoff(cell, forecast, _next_job(frontier), label.holder, receiver)
                _offer(search, errand, parent, label.stage, direction)


@kernel
def _expand(search: Search, errand: Errand, row: int) -> None:
    """Only the label's latest job is booked meanwhile. The route found is timed again in full."""
    cell, forecast, agenda, frontier = search
    label = frontier.labels[row]
    if label.has_job:
        book(cell, forecast, agenda, label.job)
    _offer_work(search, errand, row)
    _offer_handoffs(search, errand, row)
    if label.has_job:
        cancel_latest(cell, forecast, agenda)


@kernel
def _book_route(search: Search, last: int) -> bool:
    cell, forecast, agenda, frontier = search
    length, row = 0, last
    while row != NONE and frontier.labels[row].has_job:
        frontier.trail[length] = row
        length, row = length + 1, frontier.labels[row].parent
    for k in range(length - 1, -1, -1):
        if not try_booking(cell, forecast, agenda, frontier.labels[frontier.trail[k]].job):
            return False
    return True


@kernel
def carry(search: Search, errand: Errand) -> bool:
    """Find a route and book it. After a failure, a part of it may be booked."""
    frontier = search.frontier
    forget(frontier)
    look_ahead(search.cell, search.forecast, frontier, errand)
    _offer_starts(search, errand)
    while frontier.heap_size:
        row = pop(frontier)
        label = frontier.labels[row]
        if _has_arrived(errand, label):
            return _book_route(search, row)
        if label.cost <= frontier.least_costs[label.state]:
            _expand(search, errand, row)
    return False
