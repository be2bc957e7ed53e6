"""List the candidates of a state: every ready operation with every team that could do it."""

from assembly_suite.jit import kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.motion import sweep, time_activity
from assemblygrid.rules.products import name_item
from assemblygrid.rules.teams import assign_roles, is_available, place_targets
from assemblygrid.state import OPERATION, Product, World
from assemblygrid.tables.cell import FREE, Cell, Operation, Team

_TEAM_BITS = 16  # a 64×64 cell has fewer than 2**16 cliques
_OPERATION_BITS = 6


@kernel
def candidate_key(product: Product, operation: Operation, team: Team) -> int:
    task = product.text_rank << _OPERATION_BITS | operation.text_rank
    return task << _TEAM_BITS | team.text_rank


@kernel
def find_candidate(world: World, product_id: int, operation_row: int, team_row: int) -> int:
    """The row of `World.candidates`, or NONE. A listed candidate may be in no robot's slots."""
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
    count = 0
    for k in range(team.size):
        count += world.robots[team.members[k]].vote == key
    return count


@kernel
def is_logically_ready(cell: Cell, product: Product, operation: Operation) -> bool:
    """Ready but for being closed by a rival, which the authors' metrics do not look at."""
    lacking = (operation.input_bits & ~product.held) | (operation.predecessors & ~product.complete)
    if lacking | ((product.running | product.complete) & operation.bit):
        return False
    for k in range(operation.group_count):
        if not product.complete & cell.groups[operation.first_group + k].members:
            return False
    return True


@kernel
def is_open(product: Product, operation: Operation) -> bool:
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
