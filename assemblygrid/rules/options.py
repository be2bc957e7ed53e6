"""What each robot may do next: its pick slots, its operation slots and its mask."""

from assembly_suite.jit import kernel
from assemblygrid.actions import (
    DELIVER,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    IDLE,
    NONE,
)
from assemblygrid.rules.candidates import list_candidates
from assemblygrid.rules.extensions import is_skilled
from assemblygrid.rules.products import is_live, list_orders
from assemblygrid.state import Candidate, Robot, World
from assemblygrid.tables.cell import FREE, PICK_SKILL, Cell


@kernel
def is_legal(robot: Robot, action: int) -> bool:
    """Whether the robot's mask allows an action."""
    if action < FIRST_VOTE:
        return bool(robot.legal >> action & 1)
    return robot.first_legal_slot <= action - FIRST_VOTE < robot.end_legal_slot


@kernel
def option(world: World, robot: int, slot: int) -> Candidate:
    """The candidate in one of a robot's operation slots."""
    return world.candidates[world.options[robot, slot]]


@kernel
def find_slot(world: World, robot: int, key: int) -> int:
    """The robot's operation slot that holds the candidate `key`, or NONE."""
    for slot in range(world.robots[robot].option_count):
        if option(world, robot, slot).key == key:
            return slot
    return NONE


@kernel
def _logistic_actions(cell: Cell, robot: Robot) -> int:
    """The bits of all legal actions but picks and votes. The neighbours' state plays no part."""
    if robot.task != FREE or robot.vote != NONE:
        return 1 << IDLE
    if robot.item.token == NONE:
        return 1 << IDLE | robot.usable_directions << FIRST_RECEIVE
    may_deliver = robot.reaches_exit and cell.tokens[robot.item.token].is_final
    return 1 << IDLE | robot.usable_directions << FIRST_SEND | int(may_deliver) << DELIVER


@kernel
def _survey_robots(cell: Cell, world: World) -> None:
    """Empty every robot's slots, and note who holds what."""
    for rank in range(world.wip):
        world.products[world.live[rank]].held = 0
    for index in range(len(world.robots)):
        robot = world.robots[index]
        robot.first_legal_slot = robot.end_legal_slot = robot.pick_count = robot.option_count = 0
        robot.legal = _logistic_actions(cell, robot)
        if robot.item.token != NONE and is_live(world, robot.item):
            token = cell.tokens[robot.item.token]
            world.products[robot.item.slot].held |= token.bit
            world.holders[robot.item.slot, token.place] = index


@kernel
def _fill_pick_slots(cell: Cell, world: World, row: int) -> None:
    robot = world.robots[row * cell.columns]
    if robot.task != FREE or robot.item.token != NONE or robot.vote != NONE:
        return
    if not is_skilled(cell, world, row * cell.columns, PICK_SKILL):
        return
    for index in range(world.order_count):
        if not world.access[row, world.orders[index].shelf]:
            continue
        if robot.pick_count == world.picks.shape[1]:
            world.info.hidden_options += 1
        else:
            world.picks[row, robot.pick_count] = index
            robot.pick_count += 1
    robot.legal |= ((1 << robot.pick_count) - 1) << FIRST_PICK


@kernel
def _comes_before(a: Candidate, b: Candidate) -> bool:
    return a.support > b.support or (a.support == b.support and a.key < b.key)


@kernel
def _add_option(world: World, member: int, index: int) -> None:
    """Keep the slots sorted by falling support, then by key. When full, the last gives way."""
    robot, new = world.robots[member], world.candidates[index]
    slot = robot.option_count
    if slot == world.options.shape[1]:
        world.info.hidden_options += 1
        slot -= 1
        if _comes_before(option(world, member, slot), new):
            return
    robot.option_count = robot.end_legal_slot = slot + 1
    while slot > 0 and not _comes_before(option(world, member, slot - 1), new):
        world.options[member, slot] = world.options[member, slot - 1]
        slot -= 1
    world.options[member, slot] = index


@kernel
def _lock_voters(world: World) -> None:
    """Until its commitment expires, a voter can only repeat its vote."""
    for index in range(len(world.robots)):
        robot = world.robots[index]
        if robot.vote != NONE and world.t < robot.lock_expiry:
            slot = find_slot(world, index, robot.vote)
            robot.first_legal_slot, robot.end_legal_slot = max(0, slot), slot + 1


@kernel
def list_options(cell: Cell, world: World) -> None:
    """Derive all options and masks from the rest of the state."""
    _survey_robots(cell, world)
    list_orders(cell, world)
    for row in range(cell.rows if world.order_count else 0):
        _fill_pick_slots(cell, world, row)
    list_candidates(cell, world)
    for index in range(world.candidate_count):
        plan = world.candidates[index].plan
        for k in range(plan.size):
            _add_option(world, plan.moves[k].robot, index)
    if cell.commitment_horizon > 1:  # a shorter one has expired by the next decision
        _lock_voters(world)
