"""Picks, handoffs, operations and deliveries: what each would take, and what stands in its way."""

import math
from dataclasses import dataclass, field

from tests.grid.naive.geometry import distance, distance_between_segments
from tests.grid.naive.recipes import Operation, Product


@dataclass(eq=False)
class Activity:
    kind: str
    product: Product
    centre: tuple
    segments: dict  # member: (tip, target); a handoff's sender comes first
    resources: set
    overhead: int  # approach and retreat
    process_ticks: int
    duration: int
    reach_margin: float
    key: str = ""
    token: str = ""
    operation: Operation | None = None
    roles: dict = field(default_factory=dict)
    weight: float = 0.0
    end_tick: int | None = None
    fails: bool = False

    @property
    def members(self):
        return list(self.segments)

    @property
    def path_length(self):
        return sum(distance(target, tip) for tip, target in self.segments.values())


def motion(cell, centre, targets, process_ticks):
    """The fields of an activity that depend on where the tips are and where they must go."""
    config, layout = cell.config, cell.layout
    segments = {robot: (cell.tips[robot], target) for robot, target in targets.items()}
    travel = max(layout.travel(robot, *segment) for robot, segment in segments.items())
    approach = travel if config.motion_planning else 0
    retreat = math.ceil(approach * max(0, config.retreat_fraction))
    return {
        "centre": centre,
        "segments": segments,
        "overhead": approach + retreat,
        "process_ticks": process_ticks,
        "duration": approach + max(1, process_ticks) + retreat,
        "reach_margin": min(layout.reach_margin(*each) for each in targets.items()),
    }


def add_noise(cell, activity):
    sigma = cell.config.duration_noise
    if sigma > 0:
        g = cell.execution.gauss(0, sigma)
        if not cell.config.motion_planning and within_reach(cell, activity):
            g = cell.execution.gauss(0, sigma)
        ticks = max(1, round(activity.process_ticks * max(0.1, 1 + g)))
        activity.duration = activity.overhead + ticks
    return activity


def plan_pick(cell, robot, product, token):
    shelf = product.source_shelf[token]
    centre = cell.layout.shelf_point(shelf)
    return Activity(
        "pick",
        product,
        key=f"pick:{product.id}:{token}:{shelf}",
        token=token,
        resources={f"shelf:{shelf}:{token}"},
        **motion(cell, centre, {robot: centre}, cell.config.pick_duration),
    )


def plan_handoff(cell, sender, receiver):
    product, token = cell.held[sender]
    centre = cell.layout.centre([sender, receiver])
    return Activity(
        "handoff",
        product,
        resources={("item", product.id, token)},
        **motion(cell, centre, {sender: centre, receiver: centre}, cell.config.handoff_duration),
    )


def plan_delivery(cell, robot):
    product, _ = cell.held[robot]
    centre = cell.layout.delivery_point(robot)
    return Activity(
        "delivery",
        product,
        resources={("product", product.id)},
        **motion(cell, centre, {robot: centre}, cell.config.deliver_duration),
    )


def plan_operation(cell, product, operation, roles):
    team = sorted(roles)
    holders = [robot for robot in team if robot in cell.held]
    centre = cell.layout.centre(holders or team)
    targets = {robot: cell.layout.work_point(robot, centre, roles) for robot in team}
    items = [("item", product.id, token) for token in operation.inputs]
    return Activity(
        "operation",
        product,
        key=f"op:{product.id}:{operation.id}:" + ";".join(f"{i},{j}" for i, j in team),
        operation=operation,
        roles=roles,
        weight=weight(cell, product, operation),
        resources={("task", product.id, operation.id), *items, *operation.resources},
        **motion(cell, centre, targets, operation.duration),
    )


def weight(cell, product, operation):
    recipe = product.recipe
    work = max(1, product.remaining_work() + cell.config.deliver_duration)
    urgency = min(3, max(1, 2 - (product.due_tick - cell.t) / work))
    criticality = 1 + recipe.tail(operation.id) / max(1, recipe.critical_path())
    return max(1e-6, operation.productive_weight * criticality * urgency * recipe.value)


def within_reach(cell, activity):
    return all(
        cell.layout.reaches(robot, target) for robot, (_, target) in activity.segments.items()
    )


def units(cell, resource):
    return max(1, int(cell.config.resource_capacities.get(resource, 1)))


def share_a_robot(one, other):
    return not set(one.members).isdisjoint(other.members)


def share_a_single_unit(cell, one, other):
    return any(units(cell, resource) == 1 for resource in one.resources & other.resources)


def interfere(cell, one, other):
    clearance = max(cell.layout.models[robot].clearance for robot in one.members + other.members)
    gamma = cell.config.workspace_conflict_radius + clearance
    distances = [distance(one.centre, other.centre)] + [
        distance_between_segments(mine, theirs)
        for mine in one.segments.values()
        for theirs in other.segments.values()
    ]
    return cell.config.trajectory_conflicts and min(distances) < gamma - 1e-12


def clash(cell, one, other):
    return (
        share_a_robot(one, other)
        or share_a_single_unit(cell, one, other)
        or interfere(cell, one, other)
    )


def lacks_a_resource(cell, activity, users):
    return any(
        sum(resource in user.resources for user in users) >= units(cell, resource)
        for resource in activity.resources
    )


def block(cell, activity):
    """The class of what blocks a would-be activity, or None if it can start."""
    for other in cell.running:
        if share_a_robot(activity, other):
            return "robot"
        if share_a_single_unit(cell, activity, other):
            return "resource"
    if lacks_a_resource(cell, activity, cell.running):
        return "resource"
    if any(interfere(cell, activity, other) for other in cell.running):
        return "geometry"
    return None
