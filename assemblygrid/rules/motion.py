"""Arms: what they reach, the room that their moves take, and how long the moves last."""

import math

from assembly_suite.jit import copy_into, kernel
from assemblygrid.rules.geometry import distance, length
from assemblygrid.state import Activity, Move, World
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
def _pose(base: Point, tip: Point, reach: float) -> tuple[float, float, float]:
    """The bearing and extension of an arm, and the distance from its base to its tip."""
    dx, dy = tip.x - base.x, tip.y - base.y
    radius = length(dx, dy)
    bearing = math.atan2(dy, dx) if abs(dx) + abs(dy) > 1e-12 else 0.0
    return bearing, min(math.pi, (radius / reach) * (math.pi / 2)), radius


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
def _add_travel(cell: Cell, world: World, plan: Activity, move: Move) -> bool:
    model, arm = model_of(cell, world, move.robot), world.arms[move.robot]
    bearing, extension, radius = _pose(cell.stations[move.robot].base, move.target, model.reach)
    path = distance(arm.tip, move.target)
    # The turn is not wrapped to ±π, so an arm goes the long way round from north-west to west.
    turn = max(abs(bearing - arm.bearing), abs(extension - arm.extension))
    if cell.motion_planning:
        travel = math.ceil(max(path / model.speed, turn / model.joint_speed))
        plan.approach = max(plan.approach, travel)
    plan.path_length += path
    plan.reach_margin = min(plan.reach_margin, model.reach - radius)
    return radius <= model.reach + TOLERANCE


@kernel
def time_activity(cell: Cell, world: World, plan: Activity, process_ticks: int) -> bool:
    """Work out the duration, path length and reach margin. False if a target is out of reach."""
    plan.approach, plan.path_length, plan.reach_margin = 0, 0.0, math.inf
    for k in range(plan.size):
        if not _add_travel(cell, world, plan, plan.moves[k]):
            return False
    plan.retreat = math.ceil(plan.approach * cell.retreat_fraction)
    plan.duration = plan.approach + max(1, process_ticks) + plan.retreat
    return True


@kernel
def finish_move(cell: Cell, world: World, move: Move) -> None:
    """Leave the tip at its target. The retreat costs time, but moves nothing."""
    arm, reach = world.arms[move.robot], model_of(cell, world, move.robot).reach
    copy_into(arm.tip, move.target)
    arm.bearing, arm.extension, _ = _pose(cell.stations[move.robot].base, move.target, reach)
