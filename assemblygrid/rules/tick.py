"""One tick of the cell, phase by phase."""

from assembly_suite.jit import Array, clear, kernel
from assemblygrid.actions import (
    ACTION_COUNT,
    DELIVER,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    IDLE,
)
from assemblygrid.rules.accounts import (
    close_books,
    measure_capacity,
    sample_concurrency,
    show_totals,
)
from assemblygrid.rules.activities import finish_due
from assemblygrid.rules.disturbances import break_and_repair, lose_stock
from assemblygrid.rules.logistics import try_delivery, try_handoff, try_pick
from assemblygrid.rules.noise import blur_candidates
from assemblygrid.rules.options import is_legal, list_options
from assemblygrid.rules.products import offer_product, restock
from assemblygrid.rules.rewards import pay
from assemblygrid.rules.votes import cast_vote, expire_proposals, settle_proposals
from assemblygrid.state import World
from assemblygrid.tables.cell import Cell


@kernel
def tick(cell: Cell, world: World, actions: Array[int]) -> None:
    """Play one joint action, whose entries must lie in range."""
    clear(world.events)
    measure_capacity(cell, world)
    _take_actions(world, actions)
    _act(cell, world, FIRST_PICK, FIRST_SEND)
    _act(cell, world, FIRST_SEND, FIRST_RECEIVE)
    _act(cell, world, FIRST_VOTE, ACTION_COUNT)
    settle_proposals(cell, world)
    _act(cell, world, DELIVER, FIRST_PICK)
    sample_concurrency(world)
    _advance(cell, world)
    close_books(world)
    show_totals(world)
    _check_end(cell, world)
    list_options(cell, world)
    if cell.duration_noise > 0.0:
        blur_candidates(cell, world)
    pay(cell, world)


@kernel
def _take_actions(world: World, actions: Array[int]) -> None:
    """A masked action is counted, and becomes idle."""
    acting = 0
    for index in range(len(world.robots)):
        robot, action = world.robots[index], actions[index]
        if not is_legal(robot, action):
            world.totals.invalid_actions += 1
            action = IDLE
        robot.action = action
        # Written always and kept only if it counts: a branch here would be unpredictable.
        world.acting[acting] = index
        acting += (action != IDLE) & ((action < FIRST_RECEIVE) | (action >= FIRST_VOTE))
    world.acting_count = acting


@kernel
def _act(cell: Cell, world: World, first: int, end: int) -> None:
    """Carry out, in robot order, the actions numbered from `first` up to `end`."""
    for k in range(world.acting_count):
        robot = world.acting[k]
        action = world.robots[robot].action
        if not first <= action < end:
            continue
        if action >= FIRST_VOTE:
            cast_vote(cell, world, robot, action - FIRST_VOTE)
        elif action >= FIRST_SEND:
            try_handoff(cell, world, robot, action - FIRST_SEND)
        elif action >= FIRST_PICK:
            try_pick(cell, world, robot, action - FIRST_PICK)
        else:
            try_delivery(cell, world, robot)


@kernel
def _is_due(world: World, interval: int) -> bool:
    return interval > 0 and world.t % interval == 0


@kernel
def _advance(cell: Cell, world: World) -> None:
    world.t += 1
    finish_due(cell, world)
    if _is_due(world, cell.restock_interval):
        restock(cell, world)
    if cell.stock_loss_chance > 0.0:
        lose_stock(cell, world)
    if cell.breakdown_chance > 0.0:
        break_and_repair(cell, world)
    if _is_due(world, cell.spawn_interval):
        offer_product(cell, world)
    expire_proposals(cell, world)


@kernel
def _check_end(cell: Cell, world: World) -> None:
    outcome = world.outcome
    outcome.terminated = cell.batch_mode and world.totals.events.deliveries >= cell.batch_size
    outcome.truncated = world.t >= cell.horizon and not outcome.terminated
