"""One tick, phase by phase."""

from dataclasses import dataclass, field

from tests.grid.naive.activities import add_noise, block, clash, plan_delivery, plan_handoff
from tests.grid.naive.capacity import ResourceCapacity, measure_capacity
from tests.grid.naive.endings import break_robots, end, lose_stock
from tests.grid.naive.layout import opposite, toward
from tests.grid.naive.options import (
    ACTION_COUNT,
    DELIVER,
    IDLE,
    PICK,
    RECEIVE,
    SEND,
    VOTE,
    can_bear,
)


@dataclass
class Record:
    """What happened in one tick. Rewards, step info and metrics are all read from these."""

    capacity: ResourceCapacity
    logically_ready: int
    geometry_rejections: int
    invalid_attempts: int = 0
    blocks: list = field(default_factory=list)  # the class of each counted one
    started: list = field(default_factory=list)
    completed: list = field(default_factory=list)
    failed: list = field(default_factory=list)
    breakdowns: int = 0
    latencies: list = field(default_factory=list)  # one for each operation started
    formation_failures: int = 0
    churn: int = 0
    new_voters: int = 0
    operations: list = field(default_factory=list)  # those running before the advance
    busy_robots: int = 0
    wip: int = 0
    deadlock: bool = False

    @property
    def progress_events(self):
        return len(self.latencies) + len(self.completed)


class Tick:
    def __init__(self, cell, options):
        self.cell, self.options = cell, options
        self.record = Record(
            measure_capacity(cell, options.candidates.values()),
            len(options.logically_ready),
            options.geometry_rejections,
        )

    def play(self, joint_action):
        voted_before = set(self.cell.votes)
        self.clean(joint_action)
        self.pick()
        self.hand_over()
        self.vote()
        self.admit()
        self.deliver()
        self.sample()
        self.advance()
        self.record.new_voters = len(self.cell.votes.keys() - voted_before)
        self.cell.history.append(self.record)

    def clean(self, joint_action):
        self.actions = dict(zip(self.cell.layout.robots, joint_action, strict=True))
        for robot, action in self.actions.items():
            if action not in self.options.legal[robot]:
                self.actions[robot] = IDLE
                self.record.invalid_attempts += 1

    def choosing(self, first, end):
        """The robots whose action lies in a range, each with its offset in that range."""
        return [(robot, a - first) for robot, a in self.actions.items() if first <= a < end]

    def counted_block(self, activity):
        obstacle = block(self.cell, activity)
        if obstacle:
            self.record.blocks.append(obstacle)
        return obstacle

    def start(self, activity):
        activity.end_tick = self.cell.t + activity.duration
        config = self.cell.config
        passing = activity.kind == "handoff"
        chance = config.handoff_failure_prob if passing else config.operation_failure_prob
        activity.fails = self.cell.execution.random() < chance
        self.cell.running.append(activity)
        self.record.started.append(activity)

    def pick(self):
        for robot, slot in self.choosing(PICK, SEND):
            pick = self.options.picks[robot][slot]
            product, token = pick.product, pick.token
            source = product.source_shelf[token], token
            if token in product.claimed or self.cell.stock[source] == 0:
                continue
            if not self.counted_block(add_noise(self.cell, pick)):
                self.start(pick)
                self.cell.stock[source] -= 1
                product.claimed.add(token)

    def hand_over(self):
        for sender, direction in self.choosing(SEND, RECEIVE):
            receiver = toward(sender, direction)
            handoff = plan_handoff(self.cell, sender, receiver)
            agreed = self.accepts(receiver, direction) and all(
                can_bear(self.cell, robot, handoff.product.mass)
                and self.cell.is_skilled(robot, "handoff")
                for robot in handoff.members
            )
            if agreed and not self.counted_block(add_noise(self.cell, handoff)):
                self.start(handoff)

    def accepts(self, receiver, direction):
        if self.cell.config.require_bilateral_handoff:
            return self.actions[receiver] == RECEIVE + opposite(direction)
        return self.cell.is_free(receiver) and receiver not in self.cell.held

    def vote(self):
        cell = self.cell
        for robot, slot in self.choosing(VOTE, ACTION_COUNT):
            key = self.options.operations[robot][slot].key
            cell.proposals.setdefault(key, cell.t)
            if cell.votes.get(robot) != key:
                self.record.churn += robot in cell.votes
                cell.votes[robot] = key
                cell.lock_expiry[robot] = cell.t + cell.config.commitment_horizon

    def admit(self):
        cell, candidates = self.cell, self.options.candidates
        admitted = []
        for key in sorted(cell.proposals.keys() & candidates.keys()):
            candidate = candidates[key]
            if set(cell.voters(key)) != set(candidate.members):
                continue
            if any(clash(cell, candidate, other) for other in admitted):
                continue
            if self.counted_block(candidate) or candidate.operation.id in candidate.product.closed:
                continue
            self.start_operation(candidate)
            admitted.append(candidate)
        self.drop(cell.proposals.keys() - candidates.keys())

    def start_operation(self, candidate):
        product, name = candidate.product, candidate.operation.id
        self.start(candidate)
        product.running.add(name)
        product.closed |= product.recipe.rivals(name)
        self.record.latencies.append(self.cell.t - self.cell.proposals[candidate.key])
        self.remove_proposal(candidate.key)

    def drop(self, keys):
        for key in keys:
            self.record.formation_failures += bool(self.cell.voters(key))
            self.remove_proposal(key)

    def remove_proposal(self, key):
        del self.cell.proposals[key]
        for robot in self.cell.voters(key):
            del self.cell.votes[robot]

    def deliver(self):
        for robot, _ in self.choosing(DELIVER, PICK):
            delivery = plan_delivery(self.cell, robot)
            if not self.counted_block(add_noise(self.cell, delivery)):
                self.start(delivery)

    def sample(self):
        self.record.operations = self.cell.operations()
        self.record.busy_robots = sum(not self.cell.is_free(r) for r in self.cell.layout.robots)

    def advance(self):
        cell, config, record = self.cell, self.cell.config, self.record
        cell.t += 1
        for activity in [each for each in cell.running if each.end_tick == cell.t]:
            (record.failed if activity.fails else record.completed).append(activity)
            end(cell, activity)
        if divides(config.shelf_replenish_interval, cell.t):
            cell.stock = {source: min(config.shelf_cap, n + 1) for source, n in cell.stock.items()}
        lose_stock(cell)
        record.breakdowns = break_robots(cell)
        if divides(config.spawn_interval, cell.t):
            cell.attempt_release()
        timeout = config.formation_timeout
        self.drop([key for key, opened in cell.proposals.items() if cell.t > opened + timeout])
        record.wip = len(cell.undelivered())
        record.deadlock = record.wip > 0 and not record.progress_events and not cell.operations()


def divides(interval, t):
    return interval > 0 and t % interval == 0
