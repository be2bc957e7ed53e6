"""One robot's observation as exact records, for compiled policies.

A kernel that is handed a `LocalView` and no `World` cannot use what the robot does not see.
"""

from typing import Annotated

from assembly_suite.jit import Array, Struct, kernel
from assemblygrid.actions import DIRECTIONS, FIRST_VOTE, NONE, OPERATION_SLOTS
from assemblygrid.rules.options import is_legal, option
from assemblygrid.state import Robot, World
from assemblygrid.tables.cell import FREE, Cell


class Sighting(Struct):
    present: bool
    busy: bool
    token: int  # index into `Names.token_names`; NONE in an empty hand
    product: int


class Choice(Struct):
    """An operation slot."""

    legal: bool
    key: int  # ordered as the candidate's id is as text
    support: float
    duration: int
    reach_margin: float


class LocalView(Struct):
    row: int
    column: int
    own: Sighting
    vote: int  # a key, or NONE
    legal: int  # bit a is set if action a, below the votes, is legal
    neighbours: Annotated[Array[Sighting], DIRECTIONS]
    choice_count: int
    choices: Annotated[Array[Choice], OPERATION_SLOTS]


@kernel
def _sight(cell: Cell, robot: Robot, seen: Sighting) -> None:
    seen.present, seen.busy = True, robot.task != FREE
    seen.token = seen.product = NONE
    if robot.item.token != NONE:
        seen.token, seen.product = cell.tokens[robot.item.token].name, robot.item.product


@kernel
def look(cell: Cell, world: World, index: int, view: LocalView) -> None:
    robot, station = world.robots[index], cell.stations[index]
    view.row, view.column = station.row, station.column
    view.vote, view.legal, view.choice_count = robot.vote, robot.legal, robot.option_count
    _sight(cell, robot, view.own)
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        seen.present, seen.busy, seen.token, seen.product = False, False, NONE, NONE
        if station.neighbours[direction] != NONE:
            _sight(cell, world.robots[station.neighbours[direction]], seen)
    for slot in range(robot.option_count):
        candidate, choice = option(world, index, slot), view.choices[slot]
        choice.legal = is_legal(robot, FIRST_VOTE + slot)
        choice.key, choice.support = candidate.key, candidate.support
        choice.duration, choice.reach_margin = candidate.plan.duration, candidate.plan.reach_margin
