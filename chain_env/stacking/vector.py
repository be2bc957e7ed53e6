"""Stacking as a native Gymnasium vector environment."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray
from typing_extensions import override

from assembly_suite.conventions import check_options
from assembly_suite.errors import InputError, require_integer
from assembly_suite.vector import Flags, NativeVectorEnv, Recycler
from chain_env.base_env import IMAGE_SIZE, RENDER_METADATA, RESET_OPTIONS, ObservationOptions
from chain_env.drawing import Pixels
from chain_env.stacking import dynamics
from chain_env.stacking.boards import INFO_KEYS, require_fit
from chain_env.stacking.drawing import draw_position
from chain_env.stacking.env import make_boards


class StackingVectorEnv(NativeVectorEnv):
    """`num_envs` boards that step in one compiled call, and behave as so many `StackingEnv`s."""

    def __init__(
        self,
        num_envs: int = 1,
        difficulty: str | None = None,
        *,
        observation: str = "symbolic",
        image_size: tuple[int, int] = IMAGE_SIZE,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(RENDER_METADATA, autoreset_mode, max_episode_steps)
        self._observation_options = ObservationOptions(observation, image_size, render_mode)
        self.render_mode = self._observation_options.render_mode
        self.num_envs = count = require_integer("num_envs", num_envs, 1)
        self._source, self.boards = make_boards(count, difficulty, **keywords)
        capacity = self.boards.capacity
        self.single_observation_space = self._observation_options.space(capacity.symbolic_space())
        self.single_action_space = Discrete(capacity.actions)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._rngs: dict[int, np.random.Generator] = {}  # made at reset, so that copies differ
        self._masks = Recycler((count, capacity.actions), np.int8)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Env i gets `seed + i`. `level` and `instance` take one value, or one for each env."""
        given = dict(check_options(options, [*RESET_OPTIONS, "reset_mask"]))
        chosen, seeds = self._chosen(given.pop("reset_mask", None)).tolist(), self._seeds(seed)
        per_env = {
            key: self._one_each(key, value) if np.ndim(value) else [value] * self.num_envs
            for key, value in given.items()
        }
        puzzles = {}
        for index in chosen:
            if seeds[index] is not None or index not in self._rngs:
                self._rngs[index] = seeding.np_random(seeds[index])[0]
            own = {key: values[index] for key, values in per_env.items()}
            puzzles[index] = self._source.choose(self._rngs[index], **own)
            require_fit(self.boards.capacity, puzzles[index])
        for index, puzzle in puzzles.items():
            self.boards.load(index, puzzle)
        super().reset(seed=seeds[0])
        return self._observe(), self._info()

    @override
    def step(self, actions: ArrayLike) -> tuple[Any, NDArray[Any], Flags, Flags, dict[str, Any]]:
        boards, fields = self.boards, self.boards.fields
        boards.actions[:] = self._check_actions(actions)
        if (ended := fields["solved"] | fields["truncated"]).any():
            self._require_autoreset(ended)
            self._restart(np.flatnonzero(ended).tolist())
            boards.actions[ended] = dynamics.SKIP
        dynamics.play(boards.memory, boards.actions)
        self._apply_step_limit(fields["steps"], fields["truncated"])
        reward, solved, truncated = (
            fields[key].copy() for key in ("reward", "solved", "truncated")
        )
        finals = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (ended := solved | truncated).any():
            finals = self._final_info(ended, self._info(), final_obs=self._observe_one)
            self._restart(np.flatnonzero(ended).tolist())
        return self._observe(), reward, solved, truncated, self._info() | finals

    def _check_actions(self, actions: ArrayLike) -> NDArray[Any]:
        self._require_start()
        given, count = np.asarray(actions), self.boards.capacity.actions
        well_formed = given.shape == (self.num_envs,) and given.dtype.kind in "iu"
        if not well_formed or given.min() < 0 or given.max() >= count:
            raise InputError(
                f"The actions must be {self.num_envs} whole numbers from 0 to {count - 1:,}, "
                f"not {reprlib.repr(actions)}."
            )
        return given

    def _require_start(self) -> None:
        if len(self.boards.puzzles) < self.num_envs:
            raise ResetNeeded("Reset every env first.")

    def _restart(self, which: Iterable[int]) -> None:
        for index in which:
            self.boards.load(index, self._source.choose(self._rngs[index]))

    def _observe(self) -> Any:
        if self._observation_options.symbolic:
            return {key: view.copy() for key, view in self.boards.shown.items()}
        return np.stack(self._pictures(range(self.num_envs)))

    def _observe_one(self, index: int) -> Any:
        if self._observation_options.symbolic:
            return {key: view[index].copy() for key, view in self.boards.shown.items()}
        return self._pictures([index])[0]

    def _info(self) -> dict[str, Any]:
        info = {key: self.boards.fields[key].copy() for key in INFO_KEYS}
        info["action_mask"] = self._masks.take()
        info["action_mask"][...] = self.boards.fields["action_mask"]
        # Gymnasium's wrappers expect each key to say which envs have it.
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}

    def _pictures(self, which: Iterable[int]) -> list[Pixels]:
        self._require_start()
        boards, size = self.boards, self._observation_options.size
        return [draw_position(boards.puzzles[i], boards.position(i), size) for i in which]

    def metrics(self) -> list[dict[str, Any]]:
        """What `StackingEnv.metrics` gives, for the episode that each env is now in."""
        self._require_start()
        return [self.boards.metrics(index) for index in range(self.num_envs)]

    def action_masks(self) -> Flags:
        """Which actions each env allows, with shape (num_envs, actions)."""
        masks: Flags = self.boards.fields["action_mask"].astype(bool)
        return masks

    @override
    def render(self) -> tuple[Any, ...] | None:
        return None if self.render_mode is None else tuple(self._pictures(range(self.num_envs)))
