"""Finish one product in the real simulator, one activity at a time."""

import networkx as nx
import numpy as np

from assemblygrid.actions import DELIVER, FIRST_PICK, FIRST_RECEIVE, FIRST_SEND, FIRST_VOTE, NONE
from assemblygrid.batch.readout import Readout
from tests.grid.strategies import make_custom


class Solo:
    def __init__(self, config, recipes, seed=0):
        env = make_custom(config=config | {"spawn_interval": 0}, recipes=recipes)
        env.reset(seed=seed)
        self.batch, self.view = env.batch, Readout(env.batch, 0)
        self.world = self.view.world

    @property
    def delivered(self):
        return self.world.totals.events.deliveries > 0

    def do(self, move):
        """`move` maps robots to actions. Returns once the activity has ended."""
        self.batch.actions[0, list(move)] = list(move.values())
        self.batch.step(self.batch.everyone)
        self.batch.actions[:] = 0
        while self.world.running_count:
            self.batch.step(self.batch.everyone)

    def handoff(self, sender, direction):
        receiver = int(self.view.cell.stations[sender].neighbours[direction])
        return {sender: FIRST_SEND + direction, receiver: FIRST_RECEIVE + (direction + 4) % 8}

    def teams(self):
        """Each candidate's row, with the votes that start it."""
        votes = {}
        for robot, count in enumerate(self.batch.worlds["robots"]["option_count"][0]):
            for slot in range(count):
                votes.setdefault(self.world.options[robot, slot], {})[robot] = FIRST_VOTE + slot
        return votes

    def hands(self):
        return self.batch.worlds["robots"]["item"]["token"][0]


class Searcher(Solo):
    """Tries everything, so it suits tiny cells only."""

    def moves(self):
        yield from self.teams().values()
        for robot, action in np.argwhere(self.batch.masks()[0, :, :FIRST_RECEIVE]).tolist():
            if action >= FIRST_SEND:
                yield self.handoff(robot, action - FIRST_SEND)
            elif action:
                yield {robot: action}

    def finish(self):
        """The tick of a delivery, or None if there can be none."""
        memory, products = self.batch.world_memory, self.batch.worlds["products"]
        pending, seen = [memory.copy()], set()
        while pending:
            memory[:] = before = pending.pop()
            for move in list(self.moves()):
                memory[:] = before
                self.do(move)
                if self.delivered:
                    return int(self.world.t)
                state = tuple(
                    part.tobytes()
                    for part in (self.hands(), products["claimed"], products["complete"])
                )
                if state not in seen:
                    seen.add(state)
                    pending.append(memory.copy())
        return None


class Builder(Solo):
    """For trees on 3×4 or more. Teams meet in the north-west, and parts wait in the east."""

    def finish(self, operations):
        columns = self.view.cell.columns
        for step in operations:
            for token, place in zip(step["inputs"], (1, 2, columns + 1), strict=False):
                self.carry(self.holder_of(token), place)
            self.do(next(votes for row, votes in self.teams().items() if self.is_for(row, step)))
            store = next(k for k in np.flatnonzero(self.hands() == NONE) if (k + 1) % columns == 0)
            self.carry(self.holder_of(step["output"]), store)
        self.do({store: DELIVER})
        return self.delivered

    def is_for(self, row, step):
        return self.view.operation(self.world.candidates[row].plan.operation) == step["id"]

    def holder_of(self, token):
        """A raw token is picked first."""
        for robot in np.flatnonzero(self.hands() != NONE):
            if self.view.token(self.hands()[robot]) == token:
                return robot
        for robot, slot in np.argwhere(self.batch.masks()[0, :, FIRST_PICK:FIRST_SEND]):
            order = self.world.orders[self.world.picks[robot // self.view.cell.columns, slot]]
            if self.view.token(order.token) == token:
                self.do({robot: FIRST_PICK + slot})
                return robot
        raise AssertionError(f"{token} is nowhere")

    def carry(self, start, goal):
        around = self.batch.cells["stations"]["neighbours"][0].tolist()
        free = {start, *np.flatnonzero(self.hands() == NONE).tolist()}
        floor = nx.Graph({robot: free.intersection(around[robot]) for robot in free})
        for sender, receiver in nx.utils.pairwise(nx.shortest_path(floor, start, goal)):
            self.do(self.handoff(sender, around[sender].index(receiver)))
