"""Own the memory of many worlds, and validate everything on its way to the kernels."""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.jit import memory_of
from assemblygrid.actions import ACTION_COUNT
from assemblygrid.batch import loops
from assemblygrid.batch.loops import Floats, Integers, Masks
from assemblygrid.batch.seeding import Seeding, Seeds
from assemblygrid.description.blueprint import Blueprint
from assemblygrid.description.scenarios import instance_seeds
from assemblygrid.limits import MAX_BATCH_BYTES
from assemblygrid.observation.compact import compact_layout
from assemblygrid.observation.global_state import state_size
from assemblygrid.observation.paper import PaperObservation
from assemblygrid.state import Info, World, world_layout
from assemblygrid.tables.bounds import Bounds
from assemblygrid.tables.build import build_cell
from assemblygrid.tables.cell import Cell
from assemblygrid.tables.names import Names

INFO_KEYS = Info.dtype.names or ()
OBSERVERS = {"paper": loops.observe_paper, "compact": loops.observe_compact}
_VIEWS = ("cell", "cell_memory", "world_memory", "info", "info_columns", "outcomes")


class Batch:
    """`size` worlds. As for the authors, construction seeds them and draws an episode."""

    def __init__(
        self,
        blueprint: Blueprint,
        size: int = 1,
        observation: str = "paper",
        reward: str = "legacy-shaped-v1",
        pick_order: str = "fifo",
    ) -> None:
        self.blueprint = blueprint
        self.size = require_integer("num_envs", size, 1)
        self.robot_count = blueprint.config.robot_count
        self.observation = require_choice("observation", observation, OBSERVERS)
        self.names = Names.of(blueprint)
        self.cells = build_cell(blueprint, self.names, reward, pick_order)

        cell, bounds = Cell.at(self.cells, 0), Bounds.of(blueprint)
        self.fields = PaperObservation.dtype if observation == "paper" else compact_layout(bounds)
        self.observation_shape = (self.size, self.robot_count, self.fields.itemsize // 4)
        self.mask_shape = (self.size, self.robot_count, ACTION_COUNT)
        self.state_size = state_size(cell)
        layout = world_layout(cell, bounds)
        self._check_memory(layout.itemsize)

        self.worlds = World.allocate(self.size, layout)
        self.everyone = np.arange(self.size, dtype=np.int64)
        self.actions = np.zeros((self.size, self.robot_count), np.int64)
        self.flow_times = np.zeros((self.size, 16 * blueprint.config.M), np.int64)
        self._make_views()
        self._seeding = Seeding(blueprint.config)
        self._never_reset = set(range(self.size))
        self._seed(self.everyone, [self._seeding.configured(k) for k in range(self.size)])
        loops.reset_worlds(self.cell_memory, self.world_memory, self.everyone)

    def _check_memory(self, world_bytes: int) -> None:
        each = world_bytes + self.robot_count * self.fields.itemsize + 4 * self.state_size
        if self.size * each > MAX_BATCH_BYTES:
            raise InputError(
                f"{self.size:,} envs of this cell need more than the limit of "
                f"{MAX_BATCH_BYTES // 2**30} GiB. Keep num_envs to {MAX_BATCH_BYTES // each:,}."
            )

    def _make_views(self) -> None:
        self.cell = Cell.at(self.cells, 0)
        self.cell_memory, self.world_memory = memory_of(self.cells), memory_of(self.worlds)
        self.info, self.outcomes = self.worlds["info"], self.worlds["outcome"]
        self.info_columns = {key: self.info[key] for key in INFO_KEYS}

    def __getstate__(self) -> dict[str, Any]:
        """A copied view would no longer follow its array, so views are made anew."""
        return {name: value for name, value in vars(self).items() if name not in _VIEWS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in ("cells", "worlds", "everyone", "actions", "flow_times"):
            setattr(self, name, state[name].copy())  # Ray and joblib unpickle read-only arrays
        self._make_views()

    def world(self, index: int) -> World:
        return World.at(self.worlds, index)

    def reset(self, which: Integers) -> None:
        """Draw the next episode of each world. It is never a test or validation instance."""
        if self._seeding.is_pending:
            for index in which.tolist():
                self._seeding.before_plain_reset(index, self.world(index))
        self._draw_episodes(which)

    def start_seeds(self, which: Integers, seeds: Sequence[int]) -> None:
        """Draw the first episode of each seed, which starts both streams."""
        self._seed(which, [(seed, seed) for seed in seeds])
        self._draw_episodes(which)

    def start_instances(self, which: Integers, instances: Sequence[int]) -> None:
        """The authors construct and then reset, so an instance is its seed's second episode."""
        self._seed(which, [instance_seeds(instance) for instance in instances])
        loops.reset_worlds(self.cell_memory, self.world_memory, which)
        self._draw_episodes(which)

    def _seed(self, which: Integers, seeds: Sequence[Seeds]) -> None:
        for index, pair in zip(which.tolist(), seeds, strict=True):
            self._seeding.seed(index, self.world(index), pair)

    def _draw_episodes(self, which: Integers) -> None:
        loops.reset_worlds(self.cell_memory, self.world_memory, which)
        if self._never_reset:
            self._never_reset.difference_update(which.tolist())

    def set_actions(self, actions: ArrayLike, shape: tuple[int, ...]) -> None:
        """Validate joint actions, of the `shape` that the caller promises, for the next `step`."""
        if self._never_reset:
            raise ResetNeeded("Call reset first, and in a vector env reset every env.")
        given = as_actions(actions, shape)
        self.actions[...] = given
        if not loops.all_in_range(self.actions):
            self.actions[...] = 0
            refuse_out_of_range(given)

    def advance(self, which: Integers) -> bool:
        """Play `self.actions`. Safe on disjoint worlds at once; if true, `grow_flow_times`."""
        return loops.step_worlds(
            self.cell_memory, self.world_memory, which, self.actions, self.flow_times
        )

    def step(self, which: Integers) -> None:
        if self.advance(which):
            self.grow_flow_times()

    def grow_flow_times(self) -> None:
        self.flow_times = np.pad(self.flow_times, ((0, 0), (0, self.flow_times.shape[1])))

    def observe_into(self, which: Integers, observations: Floats, masks: Masks) -> None:
        OBSERVERS[self.observation](self.cell_memory, self.world_memory, which, observations, masks)

    def observe(self) -> tuple[Floats, Masks]:
        """Fresh observations and masks of every world."""
        observations = np.empty(self.observation_shape, np.float32)
        masks = np.empty(self.mask_shape, np.int8)
        self.observe_into(self.everyone, observations, masks)
        return observations, masks

    def masks(self) -> Masks:
        masks = np.empty(self.mask_shape, np.int8)
        loops.observe_masks(self.world_memory, self.everyone, masks)
        return masks

    def states(self, which: Integers) -> Floats:
        """Global states, a row for every world. The rows of those not in `which` are zero."""
        states = np.zeros((self.size, self.state_size), np.float32)
        loops.observe_states(self.cell_memory, self.world_memory, which, states)
        return states

    def robot_rewards(self) -> NDArray[np.float64]:
        rewards = np.empty((self.size, self.robot_count))
        loops.robot_rewards(self.cell_memory, self.world_memory, rewards)
        return rewards

    def ended(self) -> NDArray[np.bool_]:
        return np.asarray(self.outcomes["terminated"] | self.outcomes["truncated"])


def batch_of(env: Any) -> Batch:
    """The batch behind any adapter, wrapped or not."""
    batch = getattr(getattr(env, "unwrapped", None), "batch", None)
    if not isinstance(batch, Batch):
        raise InputError(f"Expected an AssemblyGrid environment, not {type(env).__name__}.")
    return batch


def as_actions(actions: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.integer[Any]]:
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"Actions must form an array, unlike {reprlib.repr(actions)}.") from None
    if array.shape != shape:
        raise InputError(f"Actions must have the shape {shape}, one a robot, not {array.shape}.")
    if array.dtype.kind not in "iu":
        raise InputError(f"Actions must be integers, not {array.dtype}.")
    return array


def refuse_out_of_range(actions: NDArray[np.integer[Any]]) -> None:
    for place in np.argwhere((actions < 0) | (actions >= ACTION_COUNT)):
        raise InputError(
            f"Actions run from 0 to {ACTION_COUNT - 1}, but the one at {place.tolist()} is "
            f"{actions[tuple(place)]}."
        )
