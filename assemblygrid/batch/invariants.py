"""Check the benchmark's invariants on a live environment. Each check yields the faults it finds."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

from assemblygrid.actions import ACTION_COUNT, IDLE, NONE
from assemblygrid.batch.readout import Readout, members, moves
from assemblygrid.batch.worlds import batch_of
from assemblygrid.rules.blocking import clash, uses
from assemblygrid.rules.options import is_legal
from assemblygrid.state import DELIVERY, HANDOFF, OPERATION, Item, Product
from assemblygrid.tables.cell import DOWN, FREE, NO_ROLE, Operation

Faults = Iterator[str]


class InvariantError(AssertionError):
    """Raised for a state that the rules cannot reach."""


class InvariantChecker:
    """A checker of the invariants of a Gymnasium, vector or PettingZoo AssemblyGrid.

    Call `check` after any reset or step. Checks of consecutive ticks also compare them.
    """

    def __init__(self, env: Any) -> None:
        self._batch = batch_of(env)
        self._previous: dict[int, _Snapshot] = {}

    def check(self) -> None:
        """Raise `InvariantError` if the present state of any env breaks an invariant."""
        for index in range(self._batch.size):
            view = Readout(self._batch, index)
            faults = [f"{name}: {fault}" for name, rule in RULES.items() for fault in rule(view)]
            trail = _Snapshot.of(view)
            previous, self._previous[index] = self._previous.get(index), trail
            if previous is not None and trail.t == previous.t + 1:
                faults += (f"lifetime: {fault}" for fault in previous.changes(trail))
            if faults:
                raise InvariantError(f"Env {index}, tick {trail.t}:\n" + "\n".join(faults))


@dataclass(frozen=True)
class _Snapshot:
    """What the next tick must be consistent with."""

    t: int
    released: int
    delivered: int
    teams: set[tuple[str, tuple[int, ...], int]]  # key, roles, end

    @classmethod
    def of(cls, view: Readout) -> Self:
        teams = {
            (view.plan_id(team), tuple(move.role for move in moves(team)), team.end)
            for team in view.teams()
        }
        totals = view.world.totals
        return cls(view.world.t, totals.released, totals.events.deliveries, teams)

    def changes(self, later: Self) -> Faults:
        if later.released < self.released or later.delivered < self.delivered:
            yield "a count of products fell"
        for name, _, end in self.teams - later.teams:
            if end > later.t:
                yield f"{name} changed while it ran"


def _product_of(view: Readout, item: Item) -> Product | None:
    return next((product for product in view.products() if product.id == item.product), None)


def _operations_of(view: Readout, product: Product) -> list[Operation]:
    recipe = view.cell.recipes[product.recipe]
    return [view.cell.operations[recipe.first_operation + k] for k in range(recipe.operation_count)]


def _check_teams(view: Readout) -> Faults:
    for team in view.teams():
        operation, product = view.cell.operations[team.operation], _product_of(view, team.item)
        name = view.plan_id(team)
        if not operation.kappa <= team.size <= operation.kappa_max:
            yield f"{name} has the wrong size"
        if any(
            b not in view.cell.stations[a].neighbours for a, b in combinations(members(team), 2)
        ):
            yield f"{name} is not a clique"
        if any(move.role == NO_ROLE for move in moves(team)):
            yield f"{name} has a member without a role"
        if product is not None and not product.running & operation.bit:
            yield f"{name} is not marked as running"


def _check_activities(view: Readout) -> Faults:
    engaged = Counter(member for activity in view.running() for member in members(activity))
    for index, robot in enumerate(view.world.robots):
        if engaged[index] != (robot.task not in (FREE, DOWN)):
            state = {FREE: "free", DOWN: "down"}.get(robot.task, "busy")
            yield f"robot {index} is {state}, with {engaged[index]} places in activities"
    if any(activity.end <= view.world.t for activity in view.running()):
        yield "an activity should have ended"
    for a, b in combinations(view.running(), 2):
        if clash(view.cell, a, b):
            yield f"the activities of robots {members(a)} and {members(b)} clash"


def _check_capacity(view: Readout) -> Faults:
    info = view.world.info
    if not info.active_teams == len(view.teams()) <= info.K_realized:
        yield "the count of running operations is wrong"
    too_heavy = info.P_realized > info.P_productive_star + 1e-9
    if info.capacity_exact and (info.K_realized > info.K_feasible_star or too_heavy):
        yield "more ran than the exact capacity allows"
    for resource, capacity in enumerate(view.cell.capacities):
        users = sum(uses(view.cell, activity, resource) for activity in view.running())
        if not users == view.world.in_use[resource] <= capacity:
            yield f"resource {resource} has {users} users, and a capacity of {capacity}"


def _check_items(view: Readout) -> Faults:
    items = [robot.item for robot in view.world.robots if robot.item.token != NONE]
    for item in items:
        if not 0 <= item.product < view.world.totals.released:
            yield f"{view.item(item)} belongs to no released product"
    for product in view.products():
        held = Counter(item.token for item in items if item.product == product.id)
        if product.held != sum(view.cell.tokens[token].bit for token in held):
            yield f"product {product.id} and the robots disagree on what is held"
        for token, copies in held.items():
            yield from _check_origin(view, product, token, copies)


def _check_origin(view: Readout, product: Product, token: int, copies: int) -> Faults:
    """An item comes from a pick or an output. Only a token with two producers can exist twice."""
    bit = view.cell.tokens[token].bit
    done = [step for step in _operations_of(view, product) if product.complete & step.bit]
    made = bool(product.picked & bit) + sum(step.output == token for step in done)
    used = sum(bool(step.input_bits & bit) for step in done)
    if copies != made - used:
        yield f"{view.token(token)} of product {product.id} is in {copies} hands, not {made - used}"


def _check_ownership(view: Readout) -> Faults:
    for activity in view.running():
        hands = [view.world.robots[member].item for member in members(activity)]
        held = [view.item(item) for item in hands if item.token != NONE]
        expected = [view.item(activity.item)] if activity.kind in (HANDOFF, DELIVERY) else []
        if activity.kind == OPERATION:
            step = view.cell.operations[activity.operation]
            inputs = (view.token(step.inputs[k]) for k in range(step.input_count))
            expected = [(activity.item.product, token) for token in inputs]
        if Counter(held) != Counter(expected):
            yield f"robots {members(activity)} hold {held}, not {expected}"
        if activity.kind == DELIVERY and not view.cell.tokens[activity.item.token].is_final:
            yield f"{view.item(activity.item)} is being delivered, but is not final"


def _check_recipe_order(view: Readout) -> Faults:
    for product in view.products():
        begun = product.running | product.complete
        if product.running & product.complete:
            yield f"an operation of product {product.id} is both running and complete"
        for step in _operations_of(view, product):
            groups = (view.cell.groups[step.first_group + k] for k in range(step.group_count))
            waiting = any(not group.members & product.complete for group in groups)
            if begun & step.bit and (waiting or step.predecessors & ~product.complete):
                yield f"an operation of product {product.id} began before its predecessors ended"
            if begun & step.bit and begun & step.rivals:
                yield f"two rival operations of product {product.id} have begun"


def _check_stock(view: Readout) -> Faults:
    if not all(0 <= stock <= view.cell.shelf_cap for stock in view.world.stock):
        yield f"a stock lies outside 0 to {view.cell.shelf_cap}"


def _check_accounting(view: Readout) -> Faults:
    totals = view.world.totals
    if not view.world.wip == totals.released - totals.events.deliveries <= view.cell.max_wip:
        yield "work in progress is not released less delivered, or is over its limit"


def _check_masks(view: Readout) -> Faults:
    for index, robot in enumerate(view.world.robots):
        if not is_legal(robot, IDLE):
            yield f"robot {index} may not idle"
        if robot.task != FREE and any(is_legal(robot, k) for k in range(1, ACTION_COUNT)):
            yield f"robot {index} is busy, but may act"


def _check_votes(view: Readout) -> Faults:
    keys = [proposal.key for proposal in view.proposals()]
    if len(set(keys)) < len(keys):
        yield "a candidate has two proposals"
    counted = {voter for proposal in view.proposals() for voter in view.voters(proposal)}
    for index, robot in enumerate(view.world.robots):
        if robot.vote != NONE and index not in counted:
            yield f"robot {index} votes for no open proposal of which it is a member"


def _check_repairs(view: Readout) -> Faults:
    world = view.world
    down = [index for index, robot in enumerate(world.robots) if robot.task == DOWN]
    if len(down) != world.down_count:
        yield "the count of robots that are down is wrong"
    for index in down:
        if not 0 < world.arms[index].repaired_at - world.t <= view.cell.repair_duration:
            yield f"robot {index} is down until the wrong tick"
        if world.robots[index].vote != NONE:
            yield f"robot {index} is down, but votes"


RULES: dict[str, Callable[[Readout], Faults]] = {
    "teams": _check_teams,
    "activities": _check_activities,
    "capacity": _check_capacity,
    "one place": _check_items,
    "ownership": _check_ownership,
    "recipe order": _check_recipe_order,
    "stock": _check_stock,
    "accounting": _check_accounting,
    "masks": _check_masks,
    "votes": _check_votes,
    "repairs": _check_repairs,
}
