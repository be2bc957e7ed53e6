"""Geometry and arm motion: what arms reach, the room that moves take, and how long they last."""

import math

from assembly_suite.jit import copy_into, kernel
from assemblygrid.state import Activity, Move, Travel, World
from assemblygrid.tables.cell import Cell, Model, Point

_SPLITTER = 2.0**27 + 1

TOLERANCE = 1e-9  # on reach and on payload


@kernel
def _exact_square(x: float) -> tuple[float, float]:
    """x² as its rounded value and the rounding error (Dekker's product)."""
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    low = x - high
    square = x * x
    return square, ((high * high - square) + 2.0 * high * low) + low * low


@kernel
def length(dx: float, dy: float) -> float:
    """`math.hypot` as CPython rounds it.

    The C library's can differ in the last bit, and that bit of a reach margin decides between
    mirror-image teams.
    """
    larger, larger_error = _exact_square(max(abs(dx), abs(dy)))
    smaller, smaller_error = _exact_square(min(abs(dx), abs(dy)))
    root = math.sqrt(larger + smaller)
    if root == 0.0:
        return 0.0
    square, square_error = _exact_square(root)
    residual = ((larger - square) + smaller) + ((larger_error + smaller_error) - square_error)
    return root + residual / (2.0 * root)


@kernel
def distance(a: Point, b: Point) -> float:
    """The distance between two points."""
    return length(b.x - a.x, b.y - a.y)


@kernel
def squared_distance(a: Point, b: Point) -> float:
    """The square of the distance between two points."""
    dx, dy = b.x - a.x, b.y - a.y
    return dx * dx + dy * dy


@kernel
def _side(a: Point, b: Point, p: Point) -> float:
    return (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x)


@kernel
def _squared_distance_to_segment(p: Point, a: Point, b: Point) -> float:
    dx, dy = b.x - a.x, b.y - a.y
    span = dx * dx + dy * dy
    along = ((p.x - a.x) * dx + (p.y - a.y) * dy) / span if span > 1e-15 else 0.0
    along = min(1.0, max(0.0, along))
    gap_x, gap_y = p.x - (a.x + along * dx), p.y - (a.y + along * dy)
    return gap_x * gap_x + gap_y * gap_y


@kernel
def segments_within(a: Point, b: Point, c: Point, d: Point, gap: float) -> bool:
    """Whether the segments ab and cd come closer than `gap`, which is positive."""
    across = max(min(a.x, b.x) - max(c.x, d.x), min(c.x, d.x) - max(a.x, b.x))
    down = max(min(a.y, b.y) - max(c.y, d.y), min(c.y, d.y) - max(a.y, b.y))
    if max(across, down) >= gap:
        return False
    if _side(a, b, c) * _side(a, b, d) < 0.0 and _side(c, d, a) * _side(c, d, b) < 0.0:
        return True
    nearest = min(
        min(_squared_distance_to_segment(a, c, d), _squared_distance_to_segment(b, c, d)),
        min(_squared_distance_to_segment(c, a, b), _squared_distance_to_segment(d, a, b)),
    )
    return nearest < gap * gap


@kernel
def model_of(cell: Cell, world: World, robot: int) -> Model:
    """The model of a robot."""
    return cell.models[world.robots[robot].model]


@kernel
def reaches(cell: Cell, world: World, robot: int, x: float, y: float) -> bool:
    """Whether a robot reaches the point (x, y)."""
    base = cell.stations[robot].base
    return length(x - base.x, y - base.y) <= model_of(cell, world, robot).reach + TOLERANCE


@kernel
def bears(cell: Cell, world: World, robot: int, mass: float) -> bool:
    """Whether a robot can carry this mass."""
    return mass <= model_of(cell, world, robot).payload + TOLERANCE


@kernel
def shelf_point(cell: Cell, shelf: int) -> tuple[float, float]:
    """The point at which robots pick from a shelf."""
    return -0.5 * cell.spacing, shelf * cell.spacing


@kernel
def exit_point(cell: Cell, row: int) -> tuple[float, float]:
    """The point at which a row delivers."""
    return cell.columns * cell.spacing, row * cell.spacing


@kernel
def midpoint(cell: Cell, robot: int, other: int) -> tuple[float, float]:
    """The point halfway between two robots' bases, where they hand items over."""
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
