"""The paper's observation: 1,566 values a robot, with names hashed to numbers."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import Array, Float32, Struct, copy_into, kernel, viewer
from assemblygrid.actions import DIRECTIONS, NONE, OPERATION_SLOTS, PICK_SLOTS
from assemblygrid.limits import MAX_TEAM
from assemblygrid.observation.common import (
    clip,
    margin_feature,
    product_feature,
    role_label,
    stock_feature,
    wipe,
)
from assemblygrid.rules.coalitions import proposal_place
from assemblygrid.rules.options import option
from assemblygrid.state import Candidate, Order, Robot, World
from assemblygrid.tables.cell import DOWN, FREE, Cell
from assemblygrid.tables.names import HASH_BASE, HASH_MODULUS, text_hash

_KEY_PREFIX = text_hash("op:")
_ZERO = ord("0")


class Hand(Struct):
    """What a robot holds, and whether it is busy or down."""

    token_class: Annotated[Array[Float32], 4]  # nothing, raw, intermediate, final
    product: Float32
    busy: Float32
    failed: Float32


class Neighbour(Struct):
    """What a robot sees of the one beside it."""

    hand: Hand
    task: Float32
    role: Float32
    present: Float32


class PickSlot(Struct):
    """A raw token that a robot may pick."""

    present: Float32
    token: Float32
    recipe: Float32
    shelf: Float32
    stock: Float32
    product: Float32


class Offset(Struct):
    """Where a team member stands, relative to the observing robot."""

    row: Float32
    column: Float32


class OperationSlot(Struct):
    """A candidate for which a robot may vote."""

    present: Float32
    kappa: Float32
    size: Float32
    kind: Float32
    role: Float32
    product: Float32
    operation: Float32
    candidate: Float32
    recipe: Float32
    duration: Float32
    reach_margin: Float32
    support: Float32
    members: Annotated[Array[Offset], MAX_TEAM]


class PaperObservation(Struct):
    """One robot's observation, in the paper's order."""

    hand: Hand
    voting: Float32
    proposal: Float32
    row: Float32
    column: Float32
    time: Float32
    neighbours: Annotated[Array[Neighbour], DIRECTIONS]
    pick_count: Float32
    operation_count: Float32
    picks: Annotated[Array[PickSlot], PICK_SLOTS]
    operations: Annotated[Array[OperationSlot], OPERATION_SLOTS]


_observation_at = viewer(PaperObservation)


@kernel
def _candidate_code(cell: Cell, product_id: int, operation_row: int, team_row: int) -> float:
    """The hash of "op:{product}:{operation}:{members}", without making the text."""
    value, power = _KEY_PREFIX, 1
    while power * 10 <= product_id:
        power *= 10
    while power:
        value = (value * HASH_BASE + _ZERO + product_id // power % 10) % HASH_MODULUS
        power //= 10
    operation, team = cell.operations[operation_row].text, cell.teams[team_row].text
    value = (value * operation.scale + operation.offset) * team.scale + team.offset
    return value % HASH_MODULUS / (HASH_MODULUS - 1)


@kernel
def _write_own(cell: Cell, world: World, index: int, seen: PaperObservation) -> None:
    robot, station = world.robots[index], cell.stations[index]
    if robot.item.token == NONE:
        seen.hand.token_class[0] = 1.0
    else:
        seen.hand.token_class[cell.tokens[robot.item.token].paper_class] = 1.0
        seen.hand.product = product_feature(robot.item.product)
    seen.hand.busy, seen.hand.failed = robot.task != FREE, robot.task == DOWN
    if robot.vote != NONE:
        proposal = world.proposals[proposal_place(world, robot.vote)]
        seen.voting = 1.0
        seen.proposal = _candidate_code(cell, proposal.product, proposal.operation, proposal.team)
    seen.row, seen.column = station.row_fraction, station.column_fraction
    seen.time = world.t / (1 + world.t)
    seen.pick_count = robot.pick_count / PICK_SLOTS
    seen.operation_count = robot.option_count / OPERATION_SLOTS


@kernel
def _write_neighbour(cell: Cell, robot: Robot, hand: Hand, seen: Neighbour) -> None:
    copy_into(seen.hand, hand)
    seen.task = cell.tasks[robot.task].code
    seen.role = cell.roles[robot.role].label.code
    seen.present = 1.0


@kernel
def _write_pick(cell: Cell, world: World, order: Order, seen: PickSlot) -> None:
    product = world.products[order.slot]
    seen.present = 1.0
    seen.token = cell.tokens[order.token].label.code
    seen.recipe = cell.recipes[product.recipe].label.code
    seen.shelf = order.shelf / max(1, cell.rows - 1)
    seen.stock = stock_feature(cell, world, order)
    seen.product = product_feature(product.id)


@kernel
def _write_operation(
    cell: Cell, world: World, index: int, candidate: Candidate, seen: OperationSlot
) -> None:
    plan = candidate.plan
    operation = cell.operations[plan.operation]
    seen.present = 1.0
    seen.kappa, seen.size = operation.kappa / MAX_TEAM, plan.size / MAX_TEAM
    seen.kind = cell.tasks[operation.task].code
    seen.role = role_label(cell, plan, index).code
    seen.product = product_feature(plan.item.product)
    seen.operation = operation.label.code
    seen.candidate = _candidate_code(cell, plan.item.product, plan.operation, candidate.team)
    seen.recipe = cell.recipes[world.products[plan.item.slot].recipe].label.code
    seen.duration = clip(plan.duration / 30)
    seen.reach_margin = margin_feature(plan)
    seen.support = candidate.support
    own = cell.stations[index]
    for k in range(MAX_TEAM):
        member = cell.stations[plan.moves[k].robot if k < plan.size else index]
        seen.members[k].row = (member.row - own.row + 1) / 2
        seen.members[k].column = (member.column - own.column + 1) / 2


@kernel
def write_paper(cell: Cell, world: World, table: NDArray[np.float32]) -> None:
    """Write the paper's observation of each robot of a world."""
    wipe(table)
    for index in range(len(world.robots)):
        robot, station = world.robots[index], cell.stations[index]
        seen = _observation_at(table, index, 0)
        _write_own(cell, world, index, seen)
        for direction in range(DIRECTIONS):  # show this robot to its neighbours
            if station.neighbours[direction] != NONE:
                theirs = _observation_at(table, station.neighbours[direction], 0).neighbours
                _write_neighbour(cell, robot, seen.hand, theirs[(direction + 4) % DIRECTIONS])
        for slot in range(robot.pick_count):
            order = world.orders[world.picks[station.row, slot]]
            _write_pick(cell, world, order, seen.picks[slot])
        for slot in range(robot.option_count):
            _write_operation(cell, world, index, option(world, index, slot), seen.operations[slot])
