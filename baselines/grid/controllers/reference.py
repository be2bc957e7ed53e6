"""The built-in controllers by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gymnasium.vector import VectorEnv

from assembly_suite.errors import InputError, require_choice, require_integer
from assemblygrid.batch.worlds import Batch, batch_of
from assemblygrid.tables.cell import PICK_ORDERS
from baselines.evaluation.batched import Seeds
from baselines.grid.controllers import actors, loops


@dataclass(frozen=True)
class Reference:
    bind: Callable[[Batch, Seeds], actors.Actor]
    information: str = "local"  # in the words of the authors' result records
    pick_order: str | None = None  # a dispatch rule is a setting of the environment


_greedy = partial(actors.by_rule, loops.GREEDY)
REFERENCES = {
    "random": Reference(actors.at_random),
    "greedy": Reference(_greedy),
    "parallel_aware": Reference(partial(actors.by_rule, loops.PARALLEL_AWARE)),
    "geometry_aware": Reference(partial(actors.by_rule, loops.GEOMETRY_AWARE), "local_geometry"),
    "centralized": Reference(actors.centralized, "global"),
    "local_plus": Reference(actors.in_lanes, "local_geometry"),
    "planner": Reference(actors.by_plan, "global"),
    # These act on one view as greedy does, but their pick slots are sorted by facts beyond it.
    **{order: Reference(_greedy, "global", order) for order in PICK_ORDERS[1:]},
}
CONTROLLERS = tuple(REFERENCES)


class Controller:
    """A built-in controller bound to a Gymnasium, vector or PettingZoo AssemblyGrid.

    Calling it returns what `env.step` takes. `seed` matters only to "random".
    """

    def __init__(self, name: str, env: Any, seed: int = 0) -> None:
        reference, batch = REFERENCES[require_choice("controller", name, REFERENCES)], batch_of(env)
        if reference.pick_order not in (None, PICK_ORDERS[batch.cell.pick_order]):
            raise InputError(f"{name} is a dispatch rule. Make the env with pick_order={name!r}.")
        seeds = [(require_integer("seed", seed, 0), index) for index in range(batch.size)]
        self._choose = reference.bind(batch, seeds)
        self._env = env.unwrapped

    def __call__(self) -> Any:
        actions = self._choose()
        if isinstance(self._env, VectorEnv):
            return actions
        if hasattr(self._env, "possible_agents"):
            return dict(zip(self._env.possible_agents, actions[0].tolist(), strict=True))
        return actions[0]
