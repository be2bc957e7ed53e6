"""Whether a team can do an operation, who takes which role, and where each member works."""

import math

from assembly_suite.jit import copy_into, kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.geometry import length
from assemblygrid.rules.motion import bears
from assemblygrid.rules.skills import is_skilled
from assemblygrid.state import Activity, Product, World
from assemblygrid.tables.cell import FREE, Cell, Operation, Team


@kernel
def is_available(
    cell: Cell, world: World, team: Team, product: Product, operation: Operation
) -> bool:
    """Whether the members are free, and hold the operation's inputs and nothing else."""
    missing = operation.input_bits
    for k in range(team.size):
        member = team.members[k]
        robot, item = world.robots[member], world.robots[member].item
        if robot.task != FREE:
            return False
        if item.token != NONE:
            token = cell.tokens[item.token]
            if item.product != product.id or not missing & token.bit:
                return False
            if world.holders[item.slot, token.place] != member:  # a second copy waits its turn
                return False
            missing &= ~token.bit
    return missing == 0


@kernel
def _holder_role(operation: Operation, token: int) -> int:
    for k in range(operation.input_count):
        if operation.inputs[k] == token:
            return operation.holder_roles[k]
    return NONE


@kernel
def is_qualified(cell: Cell, world: World, robot: int, role: int) -> bool:
    """Whether the robot has the role's tools and its skill."""
    has_tools = cell.has_tools[role, world.robots[robot].model]
    return has_tools and is_skilled(cell, world, robot, cell.roles[role].skill)


@kernel
def assign_roles(cell: Cell, world: World, plan: Activity, team: Team) -> bool:
    """Give every member its role. False if one lacks the strength, tools or skill for it."""
    operation = cell.operations[plan.operation]
    plan.size = team.size
    others = 0
    for k in range(team.size):
        member = team.members[k]
        role = _holder_role(operation, world.robots[member].item.token)
        if role == NONE:
            if others == operation.other_role_count:
                return False
            role = operation.other_roles[others]
            others += 1
        elif not bears(cell, world, member, plan.item.mass / operation.holder_role_count):
            return False
        if not is_qualified(cell, world, member, role):
            return False
        plan.moves[k].robot, plan.moves[k].role = member, role
    return True


@kernel
def _find_centre(cell: Cell, world: World, plan: Activity) -> None:
    """The mean of the holders' bases; with no inputs, of all members'."""
    everyone = cell.operations[plan.operation].input_count == 0
    x, y, count = 0.0, 0.0, 0
    for k in range(plan.size):
        member = plan.moves[k].robot
        if everyone or world.robots[member].item.token != NONE:
            x += cell.stations[member].base.x
            y += cell.stations[member].base.y
            count += 1
    plan.centre.x, plan.centre.y = x / count, y / count


@kernel
def _rank_by_role_name(cell: Cell, plan: Activity, member: int) -> int:
    own = cell.roles[plan.moves[member].role].name_rank
    rank = 0
    for k in range(plan.size):
        other = cell.roles[plan.moves[k].role].name_rank
        rank += other < own or (other == own and k < member)
    return rank


@kernel
def place_targets(cell: Cell, world: World, plan: Activity) -> None:
    """Spread a team around its centre, each member on the side of its own base."""
    _find_centre(cell, world, plan)
    centre, offset = plan.centre, cell.role_offset
    for k in range(plan.size):
        base, target = cell.stations[plan.moves[k].robot].base, plan.moves[k].target
        copy_into(target, centre)
        if plan.size == 1 or offset == 0.0:
            continue
        dx, dy = base.x - centre.x, base.y - centre.y
        apart = length(dx, dy)
        if apart > 1e-12:
            target.x += offset * dx / apart
            target.y += offset * dy / apart
        else:  # a lone holder stands on the centre
            angle = -math.pi / 2 + 2 * math.pi * _rank_by_role_name(cell, plan, k) / plan.size
            target.x += offset * math.cos(angle)
            target.y += offset * math.sin(angle)
