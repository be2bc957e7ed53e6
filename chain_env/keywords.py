"""The keywords that both families take: where puzzles come from, and what is shown of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium import spaces

from assembly_suite.conventions import check_image_size, check_own_file, check_render_mode
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import Pool

T = TypeVar("T")

IMAGE_SIZE = (512, 512)
MAX_STEPS = 1_000_000
RESET_OPTIONS = ("level", "instance")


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


def check_max_steps(max_steps: int | None) -> int | None:
    """None leaves each puzzle its own budget."""
    return None if max_steps is None else require_integer("max_steps", max_steps, 1, MAX_STEPS)


def check_custom(is_custom: bool, puzzle: object, pool_size: int | None, split: str) -> None:
    """A Custom id has one puzzle, and no pool, even if it is given none."""
    if is_custom or puzzle is not None:
        check_own_file("puzzle", is_custom, pool_size, split)


class Sight:
    """The keywords that say what is shown."""

    def __init__(self, observation: str, image_size: object, render_mode: str | None) -> None:
        self.symbolic = require_choice("observation", observation, ["symbolic", "image"]) != "image"
        self.size, self.render_mode = check_image_size(image_size), check_render_mode(render_mode)

    def space(self, symbolic: spaces.Dict) -> spaces.Space[Any]:
        return symbolic if self.symbolic else spaces.Box(0, 255, (*self.size, 3), np.uint8)
