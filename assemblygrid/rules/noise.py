"""Noise on process times.

Every candidate of a state takes a draw, and in another order than that of the list. So the list is
made without noise, and then its teams are gone through again in the authors' order.
"""

from assembly_suite.jit import kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.candidates import find_candidate, is_logically_ready, is_open
from assemblygrid.rules.products import name_item
from assemblygrid.rules.stream import draw_normal
from assemblygrid.rules.teams import assign_roles, is_available
from assemblygrid.state import World
from assemblygrid.tables.cell import FREE, Cell, Team


@kernel
def blur(cell: Cell, world: World, process_ticks: int, in_reach: bool) -> int:
    """Process ticks with noise. Without motion planning the authors draw again, if in reach."""
    noise = 0.0
    for _ in range(2 if in_reach and not cell.motion_planning else 1):
        noise = draw_normal(world.execution[0]) * cell.duration_noise
    return max(1, round(process_ticks * max(0.1, 1.0 + noise)))


@kernel
def _blur_team(cell: Cell, world: World, slot: int, operation_row: int, team_row: int) -> None:
    """A team that fails only by its reach is not listed, but takes a draw."""
    product, operation = world.products[slot], cell.operations[operation_row]
    team, trial = cell.teams[team_row], world.candidates[world.candidate_count].plan
    trial.operation = operation_row
    name_item(trial.item, world, slot, operation.output)
    available = is_available(cell, world, team, product, operation)
    if available and assign_roles(cell, world, trial, team):
        listed = find_candidate(world, product.id, operation_row, team_row)
        ticks = blur(cell, world, operation.duration, listed != NONE)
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
def _blur_around_holder(cell: Cell, world: World, slot: int, operation_row: int) -> None:
    """Teams go by size, and then by their members."""
    operation = cell.operations[operation_row]
    holder = world.holders[slot, cell.tokens[operation.inputs[0]].place]
    for size in range(operation.kappa, operation.kappa_max + 1):
        around = cell.teams_with[holder, size - 1]
        for k in range(around.count):
            if cell.teams[around.teams[k]].size == size:
                _blur_team(cell, world, slot, operation_row, around.teams[k])


@kernel
def _blur_in_sight(cell: Cell, world: World, slot: int, operation_row: int, onlooker: int) -> None:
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
                    _blur_team(cell, world, slot, operation_row, around.teams[k])


@kernel
def blur_candidates(cell: Cell, world: World) -> None:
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
                _blur_around_holder(cell, world, slot, row)
            else:
                for onlooker in range(len(world.robots)):
                    _blur_in_sight(cell, world, slot, row, onlooker)
