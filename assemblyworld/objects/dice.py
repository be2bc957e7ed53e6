"""The choices of a design."""

import random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from assemblyworld.assembly import Floats

T = TypeVar("T")


class Dice:
    """Uses `random.random` alone: the one stream that Python promises never to change."""

    def __init__(self, seed: int) -> None:
        self._next = random.Random(seed).random
        self.richness = 0.5  # from 0 to 1: how readily a design takes more parts

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._next()

    def chance(self, probability: float = 0.5) -> bool:
        return self._next() < probability

    def whole(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int((high - low + 1) * self._next())

    def pick(self, *options: T) -> T:
        return options[self.whole(0, len(options) - 1)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self._next())

    def noise(self, count: int) -> Floats:
        """Numbers from -1 to 1."""
        return np.array([2 * self._next() - 1 for _ in range(count)])

    def extra(self) -> bool:
        """Whether to add an optional part."""
        return self.chance(self.richness)

    def several(self, low: int, high: int) -> int:
        """How many of a repeated part to add."""
        return low + sum(self.extra() for _ in range(high - low))
