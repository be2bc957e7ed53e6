"""The reference controllers by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.jit import memory_of
from assemblygrid import sample_legal
from assemblygrid.batch.loops import Integers
from assemblygrid.batch.worlds import Batch, batch_of
from assemblygrid.observation.local import blank_view
from assemblygrid.tables.cell import PICK_ORDERS
from baselines.controllers import loops
from baselines.controllers.atlas import build_atlas
from baselines.controllers.lanes import build_lanes
from baselines.controllers.local_plus import act_in_lanes

LOCAL_PLUS = -1  # none of the rules of `loops`, so that those compile without it


@dataclass(frozen=True)
class Reference:
    rule: int | None  # None plays at random
    information: str = "local"  # in the words of the authors' result records
    directs_teams: bool = False
    pick_order: str | None = None  # a dispatch rule is a setting of the environment


REFERENCES = {
    "random": Reference(None),
    "greedy": Reference(loops.GREEDY),
    "parallel_aware": Reference(loops.PARALLEL_AWARE),
    "geometry_aware": Reference(loops.GEOMETRY_AWARE, "local_geometry"),
    "centralized": Reference(loops.PARALLEL_AWARE, "global", directs_teams=True),
    "local_plus": Reference(LOCAL_PLUS, "local_geometry"),
    # These act on one view as greedy does, but their pick slots are sorted by facts beyond it.
    **{order: Reference(loops.GREEDY, "global", pick_order=order) for order in PICK_ORDERS[1:]},
}
CONTROLLERS = tuple(REFERENCES)


def find_reference(name: str) -> Reference:
    return REFERENCES[require_choice("controller", name, REFERENCES)]


class BatchController:
    """Chooses for every world of a batch. Random play draws from one seed for each world."""

    def __init__(self, reference: Reference, batch: Batch, seeds: Sequence[Sequence[int]]) -> None:
        self._reference, self._batch = reference, batch
        self._tables = (build_lanes if reference.rule == LOCAL_PLUS else build_atlas)(batch)
        self._scratch = blank_view()
        self._generators = [np.random.default_rng(seed) for seed in seeds]

    def __call__(self) -> Integers:
        batch, reference = self._batch, self._reference
        if reference.rule is None:
            return np.array(list(map(sample_legal, batch.masks(), self._generators)))
        cells, worlds, actions = batch.cell_memory, batch.world_memory, np.empty_like(batch.actions)
        tables = memory_of(self._tables)
        if reference.rule == LOCAL_PLUS:
            act_in_lanes(cells, worlds, tables, self._scratch, actions)
        else:
            loops.act_locally(cells, worlds, tables, self._scratch, reference.rule, actions)
        if reference.directs_teams:
            loops.direct_teams(cells, worlds, self._scratch, actions)
        return actions


class Controller:
    """A reference controller bound to a Gymnasium, vector or PettingZoo AssemblyGrid.

    Calling it returns what `env.step` takes. `seed` matters only to "random".
    """

    def __init__(self, name: str, env: Any, seed: int = 0) -> None:
        reference, batch = find_reference(name), batch_of(env)
        if reference.pick_order not in (None, PICK_ORDERS[batch.cell.pick_order]):
            raise InputError(f"{name} is a dispatch rule. Make the env with pick_order={name!r}.")
        seeds = [(require_integer("seed", seed, 0), index) for index in range(batch.size)]
        self._choose = BatchController(reference, batch, seeds)
        self._env = env.unwrapped

    def __call__(self) -> Any:
        actions = self._choose()
        if isinstance(self._env, VectorEnv):
            return actions
        if hasattr(self._env, "possible_agents"):
            return dict(zip(self._env.possible_agents, actions[0].tolist(), strict=True))
        return actions[0]
