"""Set up exact situations, which play would take many ticks to reach."""

from assemblygrid.actions import FIRST_VOTE
from assemblygrid.batch.readout import Readout
from assemblygrid.rules.options import list_options, option
from assemblygrid.rules.products import name_item, offer_product
from tests.grid.strategies import make_custom


def operation(name, inputs=("A",), output="FINAL", kappa=1, **more):
    base = {"id": name, "kind": "work", "inputs": list(inputs), "output": output}
    return base | {"kappa": kappa, "duration": 2} | more


def recipe(*operations, raw=("A",), **more):
    return {
        "id": "trial",
        "raw_tokens": list(raw),
        "operations": list(operations),
        "final_token": "FINAL",
    } | more


class Stage:
    """A cell that releases no products of its own after the first `products`."""

    def __init__(self, recipes=None, products=1, reward="legacy-shaped-v1", **config):
        self.env = make_custom(
            config={"spawn_interval": 0} | config, recipes=recipes, reward=reward
        )
        self.env.reset(seed=0)
        self.view = Readout(self.env.batch, 0)
        self.cell, self.world = self.view.cell, self.view.world
        for _ in range(products - 1):
            offer_product(self.cell, self.world)
        list_options(self.cell, self.world)

    def give(self, robot, token, product=0, relist=True):
        """As if the robot had picked the raw token, without moving its arm."""
        row = self.view.names.tokens.index((self.view.names.recipes[0], token))
        name_item(self.world.robots[robot].item, self.world, product, row)
        self.world.products[product].claimed |= self.cell.tokens[row].bit
        self.world.products[product].picked |= self.cell.tokens[row].bit
        if relist:
            list_options(self.cell, self.world)
        return self

    def options(self, robot):
        slots = range(self.world.robots[robot].option_count)
        return [self.view.plan_id(option(self.world, robot, slot).plan) for slot in slots]

    def step(self, actions=None):
        """`actions` maps robots to numbers or to candidate ids. The other robots idle."""
        joint = [0] * len(self.world.robots)
        for robot, action in (actions or {}).items():
            joint[robot] = (
                FIRST_VOTE + self.options(robot).index(action)
                if isinstance(action, str)
                else action
            )
        return self.env.step(joint)

    def finish(self):
        """Idle until nothing runs. Returns the tick."""
        while self.view.running():
            self.step()
        return self.world.t

    def holding(self):
        items = (self.view.item(robot.item) for robot in self.world.robots)
        return {robot: item[1] for robot, item in enumerate(items) if item}

    def running(self):
        return [self.view.plan_id(activity) for activity in self.view.running()]
