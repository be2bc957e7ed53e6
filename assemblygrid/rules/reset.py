"""Draw a new episode from where the generation stream stands."""

import math

from assembly_suite.jit import clear, copy_into, kernel
from assemblygrid.actions import DIRECTIONS, NONE
from assemblygrid.rules.accounts import show_totals, show_utilization
from assemblygrid.rules.motion import exit_point, midpoint, reaches, shelf_point
from assemblygrid.rules.noise import blur_candidates
from assemblygrid.rules.options import list_options
from assemblygrid.rules.products import offer_product
from assemblygrid.rules.progress import take_progress
from assemblygrid.rules.stream import draw_event, draw_index
from assemblygrid.state import World
from assemblygrid.tables.cell import AT_RANDOM, FOREIGN_SKILL, ROUND_ROBIN, Cell


@kernel
def reset(cell: Cell, world: World) -> None:
    _clear_books(world)
    _clear_floor(cell, world)
    _equip_robots(cell, world)
    for robot in range(len(world.robots)):
        _survey_reach(cell, world, robot)
    _draw_access(cell, world)
    offer_product(cell, world)
    show_totals(world)
    list_options(cell, world)
    if cell.duration_noise > 0.0:
        blur_candidates(cell, world)
    take_progress(cell, world)


@kernel
def _clear_books(world: World) -> None:
    world.t = 0
    clear(world.events)
    clear(world.outcome)
    clear(world.totals)
    clear(world.info)
    world.totals.least_reach_margin = math.inf
    world.info.capacity_exact = True
    show_utilization(world, 1.0, 1.0)


@kernel
def _clear_floor(cell: Cell, world: World) -> None:
    world.wip = world.running_count = world.proposal_count = world.acting_count = 0
    world.down_count = 0
    for index in range(len(world.robots)):
        robot, arm = world.robots[index], world.arms[index]
        clear(robot)
        robot.item.token = robot.vote = NONE
        clear(arm)
        copy_into(arm.tip, cell.stations[index].base)
    for index in range(len(world.running)):
        world.running[index] = index
    for index in range(len(world.live)):
        world.live[index] = index
    for index in range(len(world.stock)):
        world.stock[index] = cell.shelf_cap
    for index in range(len(world.in_use)):
        world.in_use[index] = 0


@kernel
def _equip_robots(cell: Cell, world: World) -> None:
    """Give each robot its model, which is the first unless they are mixed, and its skills."""
    for index in range(len(world.robots)):
        if cell.assignment == ROUND_ROBIN:
            world.robots[index].model = index % len(cell.models)
        elif cell.assignment == AT_RANDOM:
            world.robots[index].model = draw_index(world.generation[0], len(cell.models))
    for index in range(world.skills.shape[0]):
        for skill in range(FOREIGN_SKILL):
            world.skills[index, skill] = cell.initial_skill


@kernel
def _survey_reach(cell: Cell, world: World, index: int) -> None:
    robot, station = world.robots[index], cell.stations[index]
    for direction in range(DIRECTIONS):
        neighbour = station.neighbours[direction]
        if neighbour != NONE:
            x, y = midpoint(cell, index, neighbour)
            if reaches(cell, world, index, x, y) and reaches(cell, world, neighbour, x, y):
                robot.usable_directions |= 1 << direction
    x, y = exit_point(cell, station.row)
    robot.reaches_exit = station.column == cell.columns - 1 and reaches(cell, world, index, x, y)


@kernel
def _draw_access(cell: Cell, world: World) -> None:
    """A robot may use the shelf of its row, and by chance each other one that it reaches."""
    for shelf in range(cell.rows):
        x, y = shelf_point(cell, shelf)
        for row in range(cell.rows):
            world.access[row, shelf] = reaches(cell, world, row * cell.columns, x, y) and (
                row == shelf or draw_event(world.generation[0], cell.extra_access_chance)
            )
