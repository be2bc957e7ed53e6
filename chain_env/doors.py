"""What the two families' environments share: the choice of a puzzle, and the two doors."""

import operator
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from assembly_suite.conventions import (
    check_image_size,
    check_options,
    check_render_mode,
    check_seed,
)
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import Pool
from assembly_suite.tools import Arguments, Call, Reply, Tool, Toolbox

T = TypeVar("T")
Pixels = NDArray[np.uint8]
Views = list[tuple[str, NDArray[Any]]]
Outcome = tuple[Any, float, bool, bool, dict[str, Any]]

IMAGE_SIZE = (512, 512)
MAX_STEPS = 1_000_000
RESET_OPTIONS = ("level", "instance")
RENDER_METADATA = {"render_modes": ["rgb_array"], "render_fps": 2}


class RefusalError(Exception):
    """A well-formed call that the rules forbid."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Supply(Generic[T]):
    """Where an environment's puzzles come from."""

    pool: Pool[T] | tuple[T]
    levels: Callable[[], Mapping[str, T]]

    def choose(self, rng: np.random.Generator, level: Any = None, instance: Any = None) -> T:
        if level is not None and instance is not None:
            raise InputError("Give reset a level or an instance, not both.")
        if level is not None:
            return self.levels()[require_choice("level", level, self.levels())]
        if instance is not None:
            return self.pool[require_integer("instance", instance, 0, len(self.pool) - 1)]
        return self.pool[int(rng.random() * len(self.pool))]


class Sight:
    """The keywords that say what is shown."""

    def __init__(self, observation: str, image_size: object, render_mode: str | None) -> None:
        self.symbolic = require_choice("observation", observation, ["symbolic", "image"]) != "image"
        self.size, self.render_mode = check_image_size(image_size), check_render_mode(render_mode)

    def space(self, symbolic: spaces.Dict) -> spaces.Space[Any]:
        return symbolic if self.symbolic else spaces.Box(0, 255, (*self.size, 3), np.uint8)


def require_flag(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be True or False, not {reprlib.repr(value)}.")
    return bool(value)


def require_padding(name: str, sizes: Mapping[str, tuple[object, object]]) -> None:
    """`sizes` gives, by keyword, its value and the least value that is no smaller and will do."""
    if raises := [f"{key}={enough}" for key, (given, enough) in sizes.items() if enough != given]:
        raise InputError(f"{name} does not fit the spaces. Pass {', '.join(raises)} to make.")


def refuse_puzzle(difficulty: str | None, puzzle: object) -> None:
    if difficulty is not None and puzzle is not None:
        raise InputError("puzzle= is for the Custom ids only.")


class PuzzleEnv(gymnasium.Env[Any, Any], ABC):
    """Both doors act on one episode, and each step or call uses up one of its `max_steps`."""

    metadata = RENDER_METADATA
    _toolbox: Toolbox
    _info_keys: tuple[str, ...]
    _supply: Supply[Any]

    def __init__(self, sight: Sight, symbolic: spaces.Dict, actions: int, max_steps: int) -> None:
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write to it
        self.render_mode, self.max_steps = sight.render_mode, max_steps
        self.observation_space = sight.space(symbolic)
        self.action_space = spaces.Discrete(actions)
        self._sight, self._action_count, self._started = sight, actions, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Draw from the pool, or take the option `level`, a name, or `instance`, a pool index."""
        given = {} if options is None else check_options(options, RESET_OPTIONS)
        if seed is not None:
            super().reset(seed=check_seed(seed))
        self._load(self._supply.choose(self.np_random, **given))
        self._started = True
        observation, _, _, _, info = self._outcome()
        return observation, info

    @property
    def has_ended(self) -> bool:
        """Whether the puzzle is solved or the steps are used up."""
        self._require_start()
        return self._has_ended()

    @property
    def tools(self) -> list[Tool]:
        return self._toolbox.describe()

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Reply:
        """Carry out a tool call. It answers after the last step too: callers stop at the budget."""
        self._require_start()
        try:
            return {"status": "success", **self._carry_out(self._toolbox.parse(name, arguments))}
        except RefusalError as refusal:
            reply = {"status": "error", "message": str(refusal), "error": refusal.code}
        except InputError as fault:
            reply = {"status": "error", "message": str(fault)}
        self._count_refusal()
        return reply

    def render(self) -> Any:
        return None if self.render_mode is None else self.picture()

    def picture(self) -> Pixels:
        """The image observation, whatever the observation and render mode."""
        self._require_start()
        return self._draw()

    def _report(self, account: Any, mask: NDArray[np.int8], shown: Views) -> Outcome:
        """`account` holds the reward, the truncation and then the values of `_info_keys`."""
        reward, truncated, *values = account.item(0)
        info: dict[str, Any] = dict(zip(self._info_keys, values))  # noqa: B905 (it is slow)
        info["action_mask"] = mask
        if not self._sight.symbolic:
            return self._draw(), reward, info["solved"], truncated, info
        return {key: view.copy() for key, view in shown}, reward, info["solved"], truncated, info

    def _require_start(self) -> None:
        if not self._started:
            raise gymnasium.error.ResetNeeded("Call reset first.")

    def _check_allowed(self, action: Any) -> int:
        number = self._check_action(action)
        if not self.action_masks()[number]:
            raise InputError(f"The action {number} is not allowed now.")
        return number

    def _check_action(self, action: Any) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if self._started and 0 <= number < self._action_count and not isinstance(action, bool):
            return number
        self._require_start()
        return require_integer("An action", action, 0, self._action_count - 1)

    @abstractmethod
    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are allowed, as sb3-contrib asks for it."""

    @abstractmethod
    def call_for(self, action: int) -> Call:
        """The tool call that does the same as an allowed action."""

    @abstractmethod
    def reference_calls(self) -> list[Call]:
        """The exact solver's way from the start. It gives the answer away."""

    @abstractmethod
    def film(self) -> Iterator[Pixels]:
        """The moves made through the tools so far, as solid pieces would make them."""

    @abstractmethod
    def _load(self, puzzle: Any) -> None: ...

    @abstractmethod
    def _outcome(self) -> Outcome: ...

    @abstractmethod
    def _has_ended(self) -> bool: ...

    @abstractmethod
    def _carry_out(self, call: Arguments) -> Reply: ...

    @abstractmethod
    def _count_refusal(self) -> None: ...

    @abstractmethod
    def _draw(self) -> Pixels: ...
