"""List the candidates of a state: every ready operation with every team that could do it.

The file gives a team its roles and targets, then lists the candidates, then adds any noise.

Noise on process times takes a draw for every candidate, in another order than that of the list. So
the list is made without noise, and then its teams are gone through again in the authors' order.
"""

import math

from assembly_suite.jit import copy_into, kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.extensions import is_skilled
from assemblygrid.rules.motion import bears, length, sweep, time_activity
from assemblygrid.rules.products import name_item
from assemblygrid.rules.stream import draw_normal
from assemblygrid.state import OPERATION, Activity, Product, World
from assemblygrid.tables.cell import FREE, Cell, Operation, Team

_TEAM_BITS = 16  # a 64×64 cell has fewer than 2**16 cliques
_OPERATION_BITS = 6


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


@kernel
def candidate_key(product: Product, operation: Operation, team: Team) -> int:
    """A candidate's identity, as a number that sorts as the authors' text key does."""
    task = product.text_rank << _OPERATION_BITS | operation.text_rank
    return task << _TEAM_BITS | team.text_rank


@kernel
def find_candidate(world: World, product_id: int, operation_row: int, team_row: int) -> int:
    """A candidate's row of `World.candidates`, or NONE. It may be in no robot's slots."""
    wanted, low, high = (
        (int(product_id), int(operation_row), int(team_row)),
        0,
        world.candidate_count,
    )
    while low < high:
        middle = (low + high) >> 1
        candidate = world.candidates[middle]
        found = candidate.plan.item.product, int(candidate.plan.operation), candidate.team
        if found == wanted:
            return middle
        low, high = (middle + 1, high) if found < wanted else (low, middle)
    return NONE


@kernel
def voter_count(world: World, team: Team, key: int) -> int:
    """How many members of a team vote for the candidate `key`."""
    count = 0
    for k in range(team.size):
        count += world.robots[team.members[k]].vote == key
    return count


@kernel
def is_logically_ready(cell: Cell, product: Product, operation: Operation) -> bool:
    """Whether an operation is still to do, with its inputs held and its predecessors complete.

    A rival may have closed it, which the authors' metrics do not look at.
    """
    lacking = (operation.input_bits & ~product.held) | (operation.predecessors & ~product.complete)
    if lacking | ((product.running | product.complete) & operation.bit):
        return False
    for k in range(operation.group_count):
        if not product.complete & cell.groups[operation.first_group + k].members:
            return False
    return True


@kernel
def is_open(product: Product, operation: Operation) -> bool:
    """Whether some team could do an operation, and no rival has closed it."""
    return operation.can_be_staffed and not product.closed & operation.bit


@kernel
def _add_candidate(cell: Cell, world: World, slot: int, operation_row: int, team_row: int) -> None:
    operation, team = cell.operations[operation_row], cell.teams[team_row]
    candidate = world.candidates[world.candidate_count]
    plan = candidate.plan
    plan.kind, plan.operation, plan.demand = OPERATION, operation_row, operation.demand
    name_item(plan.item, world, slot, operation.output)
    if not assign_roles(cell, world, plan, team):
        return
    place_targets(cell, world, plan)
    if not time_activity(cell, world, plan, operation.duration):
        world.totals.geometry_rejections += 1
        return
    if world.candidate_count + 1 == len(world.candidates):
        world.unlisted_count += 1
        world.info.hidden_options += team.size
        return
    sweep(cell, world, plan)
    candidate.key, candidate.team = candidate_key(world.products[slot], operation, team), team_row
    voters = voter_count(world, team, candidate.key) if cell.support_visible else 0
    candidate.support = voters / team.size
    world.candidate_count += 1


@kernel
def _add_teams(cell: Cell, world: World, slot: int, operation_row: int) -> None:
    """Try the teams around one holder; for an operation without inputs, every team of the cell."""
    product, operation = world.products[slot], cell.operations[operation_row]
    anywhere = operation.input_count == 0
    holder = 0 if anywhere else world.holders[slot, cell.tokens[operation.inputs[0]].place]
    if not anywhere and world.robots[holder].task != FREE:
        return
    around = cell.teams_with[holder, operation.kappa_max - 1]
    for k in range(len(cell.teams) if anywhere else around.count):
        team_row = k if anywhere else around.teams[k]
        team = cell.teams[team_row]
        right_size = operation.kappa <= team.size <= operation.kappa_max
        if right_size and is_available(cell, world, team, product, operation):
            _add_candidate(cell, world, slot, operation_row, team_row)


@kernel
def list_candidates(cell: Cell, world: World) -> None:
    """Fill `world.candidates` with each ready operation and each team that could do it."""
    world.candidate_count = world.unlisted_count = world.ready_tasks = 0
    for rank in range(world.wip):
        slot = world.live[rank]
        product = world.products[slot]
        recipe = cell.recipes[product.recipe]
        for row in range(recipe.first_operation, recipe.first_operation + recipe.operation_count):
            operation = cell.operations[row]
            if is_logically_ready(cell, product, operation):
                world.ready_tasks += 1
                if is_open(product, operation):
                    _add_teams(cell, world, slot, row)


@kernel
def noisy_ticks(cell: Cell, world: World, process_ticks: int, in_reach: bool) -> int:
    """Process ticks with noise. Without motion planning the authors draw again, if in reach."""
    noise = 0.0
    for _ in range(2 if in_reach and not cell.motion_planning else 1):
        noise = draw_normal(world.execution[0]) * cell.duration_noise
    return max(1, round(process_ticks * max(0.1, 1.0 + noise)))


@kernel
def _add_noise_to_team(
    cell: Cell, world: World, slot: int, operation_row: int, team_row: int
) -> None:
    """A team that fails only by its reach is not listed, but takes a draw."""
    product, operation = world.products[slot], cell.operations[operation_row]
    team, trial = cell.teams[team_row], world.candidates[world.candidate_count].plan
    trial.operation = operation_row
    name_item(trial.item, world, slot, operation.output)
    available = is_available(cell, world, team, product, operation)
    if available and assign_roles(cell, world, trial, team):
        listed = find_candidate(world, product.id, operation_row, team_row)
        ticks = noisy_ticks(cell, world, operation.duration, listed != NONE)
        if listed != NONE:
            world.candidates[listed].plan.duration += ticks - operation.duration


@kernel
def _first_onlooker(cell: Cell, world: World, team: Team) -> int:
    """The first free, empty-handed robot that has the whole team in its 3×3 surroundings."""
    north, south, west, east = 0, cell.rows - 1, 0, cell.columns - 1
    for k in range(team.size):
        station = cell.stations[team.members[k]]
        north, south = max(north, station.row - 1), min(south, station.row + 1)
        west, east = max(west, station.column - 1), min(east, station.column + 1)
    for row in range(north, south + 1):
        for index in range(row * cell.columns + west, row * cell.columns + east + 1):
            if world.robots[index].task == FREE and world.robots[index].item.token == NONE:
                return index
    return NONE


@kernel
def _add_noise_around_holder(cell: Cell, world: World, slot: int, operation_row: int) -> None:
    """Teams go by size, and then by their members."""
    operation = cell.operations[operation_row]
    holder = world.holders[slot, cell.tokens[operation.inputs[0]].place]
    for size in range(operation.kappa, operation.kappa_max + 1):
        around = cell.teams_with[holder, size - 1]
        for k in range(around.count):
            if cell.teams[around.teams[k]].size == size:
                _add_noise_to_team(cell, world, slot, operation_row, around.teams[k])


@kernel
def _add_noise_in_sight(
    cell: Cell, world: World, slot: int, operation_row: int, onlooker: int
) -> None:
    """Without inputs, teams go by their first onlooker before all else."""
    operation, end = cell.operations[operation_row], len(cell.stations)
    for size in range(operation.kappa, operation.kappa_max + 1):
        for leader in range(
            max(0, onlooker - cell.columns - 1), min(end, onlooker + cell.columns + 2)
        ):
            around = cell.teams_with[leader, size - 1]
            near = abs(cell.stations[leader].column - cell.stations[onlooker].column) <= 1
            for k in range(around.count if near else 0):
                team = cell.teams[around.teams[k]]
                led = team.size == size and team.members[0] == leader
                if led and _first_onlooker(cell, world, team) == onlooker:
                    _add_noise_to_team(cell, world, slot, operation_row, around.teams[k])


@kernel
def add_duration_noise(cell: Cell, world: World) -> None:
    """Put noise on the durations of newly listed candidates."""
    for rank in range(world.wip):
        slot = world.live[rank]
        product = world.products[slot]
        recipe = cell.recipes[product.recipe]
        for k in range(recipe.operation_count):
            row = cell.draw_order[recipe.first_operation + k]
            operation = cell.operations[row]
            if not (is_logically_ready(cell, product, operation) and is_open(product, operation)):
                continue
            if operation.input_count:
                _add_noise_around_holder(cell, world, slot, row)
            else:
                for onlooker in range(len(world.robots)):
                    _add_noise_in_sight(cell, world, slot, row, onlooker)
