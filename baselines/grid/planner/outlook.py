"""What a route search is asked, and its estimate of when the product will be delivered."""

from typing import NamedTuple

from assembly_suite.jit import kernel
from assemblygrid.actions import NONE
from assemblygrid.batch.loops import Integers
from assemblygrid.state import World
from assemblygrid.tables.cell import Cell
from baselines.grid.planner.agenda import Agenda
from baselines.grid.planner.frontier import Frontier, Label

EXIT, ANYWHERE = -1, -2  # goals other than a robot


class Errand(NamedTuple):
    slot: int
    token: int  # NONE if the first stage makes the item from nothing
    stages: Integers  # operations; any other inputs of theirs wait where they were parked
    goal: int
    pace: float  # expected ticks of a hop
    bound: float  # on the delivery tick plus the leg's rent; a dearer route is of no use


@kernel
def _hops(cell: Cell, robot: int, other: int) -> int:
    a, b = cell.stations[robot], cell.stations[other]
    return max(abs(a.row - b.row), abs(a.column - b.column))


@kernel
def _hops_out(cell: Cell, errand: Errand, robot: int) -> int:
    """By way of the leg's goal, to the exit."""
    goal = errand.goal if errand.goal >= 0 else robot
    return _hops(cell, robot, goal) + cell.columns - 1 - cell.stations[goal].column


@kernel
def _partner(cell: Cell, forecast: World, errand: Errand, stage: int) -> int:
    operation = cell.operations[errand.stages[stage]]
    carried = cell.operations[errand.stages[stage - 1]].output if stage else errand.token
    for k in range(operation.input_count):
        token = cell.tokens[operation.inputs[k]]
        if operation.inputs[k] != carried and forecast.products[errand.slot].held & token.bit:
            return forecast.holders[errand.slot, token.place]
    return NONE


@kernel
def look_ahead(cell: Cell, forecast: World, frontier: Frontier, errand: Errand) -> None:
    """Fill in the outlooks, from the last stage back. A join may end a hop beyond its partner."""
    last = frontier.outlooks[len(errand.stages)]
    last.partner, last.work_before, last.cost_after = NONE, 0.0, cell.deliver_duration
    for stage in range(len(errand.stages) - 1, -1, -1):
        outlook, later = frontier.outlooks[stage], frontier.outlooks[stage + 1]
        partner = _partner(cell, forecast, errand, stage)
        work = later.work_before + cell.operations[errand.stages[stage]].duration
        if partner == NONE:
            outlook.partner, outlook.work_before = later.partner, work
            outlook.cost_after = later.cost_after
        else:
            hops = _hops_out(cell, errand, partner)
            hops = hops if later.partner == NONE else _hops(cell, partner, later.partner) - 1
            outlook.partner, outlook.work_before = partner, 0.0
            outlook.cost_after = work + errand.pace * max(0, hops) + later.cost_after


@kernel
def expected_delivery(
    cell: Cell, agenda: Agenda, frontier: Frontier, errand: Errand, label: Label
) -> float:
    end = label.job.activity.end
    if label.stage > len(errand.stages):
        return end
    outlook = frontier.outlooks[label.stage]
    worked = end + outlook.work_before
    if outlook.partner == NONE:
        return worked + errand.pace * _hops_out(cell, errand, label.holder) + outlook.cost_after
    beside = worked + errand.pace * (_hops(cell, label.holder, outlook.partner) - 1)
    return max(beside, agenda.calendars[outlook.partner].free_at) + outlook.cost_after
