"""A* in space and time for one leg: an item's way to its goal, with the work done on it en route.

A turn of the arm costs more than a handoff itself, so a state includes the holder's pose.
"""

from typing import NamedTuple

from assembly_suite.jit import kernel
from assemblygrid.actions import DIRECTIONS, NONE
from assemblygrid.batch.loops import Integers
from assemblygrid.rules.motion import time_activity
from assemblygrid.state import DELIVERY, World
from assemblygrid.tables.cell import Cell
from baselines.planner.agenda import Agenda, Job, book, cancel_latest, receiver_of
from baselines.planner.frontier import AT_WORK, POSES, Frontier, Label, forget, pop, push
from baselines.planner.jobs import (
    draft_delivery,
    draft_handoff,
    draft_operation,
    draft_pick,
    draft_turn,
    has_hands,
)
from baselines.planner.timing import measure, schedule, try_booking

EXIT, ANYWHERE = -1, -2  # goals other than a robot


class Errand(NamedTuple):
    """What a search is asked."""

    slot: int
    token: int
    stages: Integers  # operations with this one input, in order
    goal: int
    facing_x: float  # where the goal's arm works next
    facing_y: float
    pace: float  # expected cost of a hop
    thrift: float  # cost of one robot's tick, against a tick of delay
    bound: float  # a route is of no use if the product's delivery would cost more


class Search(NamedTuple):
    cell: Cell
    forecast: World
    agenda: Agenda
    frontier: Frontier


@kernel
def _has_arrived(errand: Errand, label: Label) -> bool:
    if errand.goal == EXIT:
        return label.has_job and label.job.activity.kind == DELIVERY
    return label.stage == len(errand.stages) and (errand.goal == ANYWHERE or errand.goal == label.holder)


@kernel
def _cost_to_come(cell: Cell, errand: Errand, label: Label) -> float:
    """An estimate, up to the product's delivery."""
    if label.has_job and label.job.activity.kind == DELIVERY:
        return 0.0
    here = cell.stations[label.holder]
    goal = cell.stations[errand.goal if errand.goal >= 0 else label.holder]
    hops = max(abs(goal.row - here.row), abs(goal.column - here.column))
    hops += cell.columns - 1 - goal.column
    work = cell.deliver_duration
    for stage in range(label.stage, len(errand.stages)):
        work += cell.operations[errand.stages[stage]].duration
    return errand.pace * hops + work


@kernel
def _turn_at_goal(search: Search, errand: Errand, label: Label) -> int:
    """What the pose in which the item arrives adds to the operation that waits for it."""
    cell, forecast, agenda, _ = search
    book(cell, forecast, agenda, label.job)
    turn = draft_turn(agenda.draft, label.holder, (errand.facing_x, errand.facing_y))
    ticks = turn.approach + turn.retreat if time_activity(cell, forecast, turn, 1) else 0
    cancel_latest(cell, forecast, agenda)
    return ticks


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
    label.robot_ticks = activity.size * activity.duration
    label.robot_ticks += 0 if parent == NONE else frontier.labels[parent].robot_ticks
    label.cost = activity.end + errand.thrift * label.robot_ticks
    if label.cost >= frontier.least_costs[label.state]:
        return
    priority = label.cost + _cost_to_come(cell, errand, label)
    if label.holder == errand.goal and _has_arrived(errand, label):
        priority += _turn_at_goal(search, errand, label)
    if priority <= errand.bound and frontier.label_count + 1 < len(frontier.labels):
        push(frontier, priority)


@kernel
def _offer_starts(search: Search, errand: Errand) -> None:
    """The item is in a hand, or any robot with access to its shelf may pick it."""
    cell, forecast, agenda, frontier = search
    token = cell.tokens[errand.token]
    if forecast.products[errand.slot].held & token.bit:
        label = frontier.labels[0]
        label.has_job, label.parent, label.stage, label.robot_ticks = False, NONE, 0, 0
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
        row = errand.stages[stage]
        around = cell.teams_with[holder, cell.operations[row].kappa_max - 1]
        for k in range(around.count):
            if cell.teams[around.teams[k]].size >= cell.operations[row].kappa:
                job = _next_job(frontier)
                draft_operation(cell, forecast, job, around.teams[k], errand.slot, row)
                _offer(search, errand, parent, stage + 1, AT_WORK)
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
    _offer_starts(search, errand)
    while frontier.heap_size:
        row = pop(frontier)
        label = frontier.labels[row]
        if _has_arrived(errand, label):
            return _book_route(search, row)
        if label.cost <= frontier.least_costs[label.state]:
            _expand(search, errand, row)
    return False
