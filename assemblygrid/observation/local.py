"""One robot's observation as exact records, for compiled policies.

A kernel that is handed a `LocalView` and no `World` cannot use what the robot does not see.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import Array, Struct, kernel, viewer
from assemblygrid.actions import DIRECTIONS, FIRST_VOTE, NONE, OPERATION_SLOTS, PICK_SLOTS
from assemblygrid.observation.common import stock_feature
from assemblygrid.rules.options import is_legal, option
from assemblygrid.state import Order, Robot, World
from assemblygrid.tables.cell import FREE, Cell


class SeenHand(Struct):
    """A robot as it is seen: whether it is there and busy, and what it holds."""

    present: bool
    busy: bool
    final: bool
    token: int  # index into `Names.token_names`; NONE in an empty hand
    product: int


class PickOption(Struct):
    """A pick slot."""

    item: SeenHand
    rank: int  # among its recipe's raw tokens, as they were declared
    shelf: int
    stock: float


class OperationOption(Struct):
    """An operation slot."""

    legal: bool
    key: int  # ordered as the candidate's id is as text
    size: int
    support: float
    duration: int
    reach_margin: float


class LocalView(Struct):
    """All that one robot sees, with the actions that it may take."""

    rows: int
    columns: int
    row: int
    column: int
    own: SeenHand
    vote: int  # a key, or NONE
    legal: int  # bit a is set if action a, below the votes, is legal
    neighbours: Annotated[Array[SeenHand], DIRECTIONS]
    offers: Annotated[Array[PickOption], PICK_SLOTS]
    choice_count: int
    choices: Annotated[Array[OperationOption], OPERATION_SLOTS]


view_at = viewer(LocalView)


def blank_view() -> NDArray[np.uint8]:
    """Room for one view, at `view_at(room, 0, 0)`."""
    return np.zeros((1, LocalView.dtype.itemsize), np.uint8)


@kernel
def _write_item(cell: Cell, token: int, product: int, seen: SeenHand) -> None:
    seen.token, seen.product, seen.final = NONE, NONE, False
    if token != NONE:
        seen.token, seen.product = cell.tokens[token].name, product
        seen.final = cell.tokens[token].is_final


@kernel
def _write_hand(cell: Cell, robot: Robot, seen: SeenHand) -> None:
    seen.present, seen.busy = True, robot.task != FREE
    _write_item(cell, robot.item.token, robot.item.product, seen)


@kernel
def _write_offer(cell: Cell, world: World, order: Order, offer: PickOption) -> None:
    _write_item(cell, order.token, world.products[order.slot].id, offer.item)
    offer.rank = cell.tokens[order.token].raw_rank
    offer.shelf, offer.stock = order.shelf, stock_feature(cell, world, order)


@kernel
def write_local_view(cell: Cell, world: World, index: int, view: LocalView) -> None:
    """Fill `view` with what the robot `index` sees."""
    robot, station = world.robots[index], cell.stations[index]
    view.rows, view.columns = cell.rows, cell.columns
    view.row, view.column = station.row, station.column
    view.vote, view.legal, view.choice_count = robot.vote, robot.legal, robot.option_count
    _write_hand(cell, robot, view.own)
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        if station.neighbours[direction] == NONE:
            seen.present = seen.busy = False
            _write_item(cell, NONE, NONE, seen)
        else:
            _write_hand(cell, world.robots[station.neighbours[direction]], seen)
    for slot in range(robot.pick_count):
        _write_offer(cell, world, world.orders[world.picks[station.row, slot]], view.offers[slot])
    for slot in range(robot.option_count):
        candidate, choice = option(world, index, slot), view.choices[slot]
        choice.legal = is_legal(robot, FIRST_VOTE + slot)
        choice.key, choice.support = candidate.key, candidate.support
        choice.size = candidate.plan.size
        choice.duration, choice.reach_margin = candidate.plan.duration, candidate.plan.reach_margin
