"""Say what an action means in a state, and why it is masked."""

from dataclasses import dataclass

from assembly_suite.errors import require_choice, require_integer
from assemblygrid.actions import (
    ACTION_COUNT,
    DELIVER,
    DIRECTION_NAMES,
    DIRECTIONS,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    IDLE,
    NONE,
)
from assemblygrid.batch.readout import Readout, members
from assemblygrid.batch.worlds import Batch
from assemblygrid.rules.options import is_legal, option
from assemblygrid.rules.skills import is_skilled
from assemblygrid.tables.cell import DOWN, FREE, PICK_SKILL


@dataclass(frozen=True)
class ActionMeaning:
    kind: str  # idle, deliver, pick, send, receive or vote
    description: str
    why_masked: str | None  # None if the action is legal

    @property
    def legal(self) -> bool:
        return self.why_masked is None

    def __str__(self) -> str:
        return self.description if self.legal else f"{self.description} (masked: {self.why_masked})"


def explain(batch: Batch, world: int, robot: int | str, action: int) -> ActionMeaning:
    agents = batch.names.agents
    if isinstance(robot, str):
        robot = agents.index(require_choice("agent", robot, agents))
    robot = require_integer("robot", robot, 0, len(agents) - 1)
    action = require_integer("action", action, 0, ACTION_COUNT - 1)
    return _Explainer(Readout(batch, world), robot).explain(action)


class _Explainer:
    """The mask alone decides what is legal. Each kind of action offers its reason, in case."""

    def __init__(self, readout: Readout, index: int) -> None:
        self.readout, self.index = readout, index
        self.robot, self.station = readout.world.robots[index], readout.cell.stations[index]
        self.holding = self.robot.item.token != NONE

    def explain(self, action: int) -> ActionMeaning:
        kind, description, reason = self._describe(action)
        if is_legal(self.robot, action):
            return ActionMeaning(kind, description, None)
        if self.robot.task == DOWN:
            reason = f"it is down until tick {self.readout.world.arms[self.index].repaired_at}"
        elif self.robot.task != FREE:
            end = next(a.end for a in self.readout.running() if self.index in members(a))
            reason = f"it is busy ({self.readout.names.tasks[self.robot.task]}) until tick {end}"
        elif self.robot.vote != NONE and kind != "vote":
            reason = (
                "it has voted, and can only wait or vote until that proposal starts or is dropped"
            )
        return ActionMeaning(kind, description, reason)

    def _describe(self, action: int) -> tuple[str, str, str]:
        if action == IDLE:
            return "idle", "do nothing, keeping any vote", ""
        if action == DELIVER:
            return "deliver", "deliver the item in hand", self._why_no_delivery()
        if action < FIRST_SEND:
            return "pick", *self._pick(action - FIRST_PICK)
        if action < FIRST_VOTE:
            kind = "send" if action < FIRST_RECEIVE else "receive"
            return kind, *self._handoff(kind, (action - FIRST_SEND) % DIRECTIONS)
        return "vote", *self._vote(action - FIRST_VOTE)

    def _why_no_delivery(self) -> str:
        if not (self.holding and self.readout.cell.tokens[self.robot.item.token].is_final):
            return "it holds no final token"
        if self.station.column != self.readout.cell.columns - 1:
            return "only the last column delivers"
        return "it cannot reach the delivery point"

    def _pick(self, slot: int) -> tuple[str, str]:
        world = self.readout.world
        if slot < self.robot.pick_count:
            order = world.orders[world.picks[self.station.row, slot]]
            token, product = self.readout.token(order.token), world.products[order.slot].id
            return f"pick {token} of product {product} from shelf {order.shelf}", ""
        reason = f"it has {self.robot.pick_count} pick options"
        if self.station.column != 0:
            reason = "only the first column picks"
        elif self.holding:
            reason = "its hand is full"
        elif not is_skilled(self.readout.cell, world, self.index, PICK_SKILL):
            reason = "its skill at picking is below the threshold"
        return f"take pick slot {slot}, which is empty", reason

    def _handoff(self, kind: str, direction: int) -> tuple[str, str]:
        neighbour = self.station.neighbours[direction]
        description = (
            f"{'send to' if kind == 'send' else 'receive from'} {DIRECTION_NAMES[direction]}"
        )
        if neighbour == NONE:
            return description, "it has no neighbour there"
        description += f" ({self.readout.names.agents[neighbour]})"
        if self.holding != (kind == "send"):
            return description, "its hand is full" if self.holding else "its hand is empty"
        return description, "the two cannot both reach their midpoint"

    def _vote(self, slot: int) -> tuple[str, str]:
        if slot >= self.robot.option_count:
            reason = f"it has {self.robot.option_count} operation options"
            return f"vote for operation slot {slot}, which is empty", reason
        plan = option(self.readout.world, self.index, slot).plan
        role = self.readout.role(plan.moves[members(plan).index(self.index)].role)
        return (
            f"vote for {self.readout.plan_id(plan)}, as {role}, taking {plan.duration} ticks",
            f"it is committed to another candidate until tick {self.robot.lock_expiry}",
        )
