"""Arms: what they reach, the room that their moves take, and how long the moves last."""

import math

from assembly_suite.jit import copy_into, kernel
from assemblygrid.rules.geometry import distance, length
from assemblygrid.state import Activity, Move, Travel, World
from assemblygrid.tables.cell import Cell, Model, Point

TOLERANCE = 1e-9  # on reach and on payload


@kernel
def model_of(cell: Cell, world: World, robot: int) -> Model:
    return cell.models[world.robots[robot].model]


@kernel
def reaches(cell: Cell, world: World, robot: int, x: float, y: float) -> bool:
    base = cell.stations[robot].base
    return length(x - base.x, y - base.y) <= model_of(cell, world, robot).reach + TOLERANCE


@kernel
def bears(cell: Cell, world: World, robot: int, mass: float) -> bool:
    return mass <= model_of(cell, world, robot).payload + TOLERANCE


@kernel
def shelf_point(cell: Cell, shelf: int) -> tuple[float, float]:
    return -0.5 * cell.spacing, shelf * cell.spacing


@kernel
def exit_point(cell: Cell, row: int) -> tuple[float, float]:
    return cell.columns * cell.spacing, row * cell.spacing


@kernel
def midpoint(cell: Cell, robot: int, other: int) -> tuple[float, float]:
    a, b = cell.stations[robot].base, cell.stations[other].base
    return (a.x + b.x) / 2, (a.y + b.y) / 2


@kernel
def sweep(cell: Cell, world: World, plan: Activity) -> None:
    """Given the members and their targets, work out the room that `plan` occupies."""
    box = plan.box
    box.west = box.east = plan.centre.x
    box.north = box.south = plan.centre.y
    plan.clearance = 0.0
    for k in range(plan.size):
        move = plan.moves[k]
        copy_into(move.start, world.arms[move.robot].tip)
        box.west = min(box.west, min(move.start.x, move.target.x))
        box.east = max(box.east, max(move.start.x, move.target.x))
        box.north = min(box.north, min(move.start.y, move.target.y))
        box.south = max(box.south, max(move.start.y, move.target.y))
        plan.clearance = max(plan.clearance, model_of(cell, world, move.robot).clearance)


@kernel
def _travel_to(cell: Cell, world: World, robot: int, target: Point) -> Travel:
    """A robot has the same target in most of its candidates, so the last answer is kept."""
    arm = world.arms[robot]
    travel = arm.considered
    if travel.known and travel.target.x == target.x and travel.target.y == target.y:
        return travel
    model, base = model_of(cell, world, robot), cell.stations[robot].base
    dx, dy = target.x - base.x, target.y - base.y
    radius = length(dx, dy)
    travel.known = True
    copy_into(travel.target, target)
    travel.in_reach, travel.margin = radius <= model.reach + TOLERANCE, model.reach - radius
    travel.bearing = math.atan2(dy, dx) if abs(dx) + abs(dy) > 1e-12 else 0.0
    travel.extension = min(math.pi, (radius / model.reach) * (math.pi / 2))
    travel.path = distance(arm.tip, target)
    # The turn is not wrapped to ±π, so an arm goes the long way round from north-west to west.
    turn = max(abs(travel.bearing - arm.bearing), abs(travel.extension - arm.extension))
    travel.ticks = math.ceil(max(travel.path / model.speed, turn / model.joint_speed))
    return travel


@kernel
def time_activity(cell: Cell, world: World, plan: Activity, process_ticks: int) -> bool:
    """Work out the duration, path length and reach margin. False if a target is out of reach."""
    plan.approach, plan.path_length, plan.reach_margin = 0, 0.0, math.inf
    for k in range(plan.size):
        travel = _travel_to(cell, world, plan.moves[k].robot, plan.moves[k].target)
        if not travel.in_reach:
            return False
        plan.approach = max(plan.approach, travel.ticks if cell.motion_planning else 0)
        plan.path_length += travel.path
        plan.reach_margin = min(plan.reach_margin, travel.margin)
    plan.retreat = math.ceil(plan.approach * cell.retreat_fraction)
    plan.duration = plan.approach + max(1, process_ticks) + plan.retreat
    return True


@kernel
def finish_move(cell: Cell, world: World, move: Move) -> None:
    """Leave the tip at its target. The retreat costs time, but moves nothing."""
    arm, travel = world.arms[move.robot], _travel_to(cell, world, move.robot, move.target)
    copy_into(arm.tip, move.target)
    arm.bearing, arm.extension, travel.known = travel.bearing, travel.extension, False
