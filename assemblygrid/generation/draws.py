"""Chance that no library upgrade can change."""

from collections.abc import Sequence
from itertools import count
from typing import TypeVar

from assembly_suite.pools import derive_seed

T = TypeVar("T")

SPLITS = ("train", "validation", "test")
_SHARES = ("test", "validation", "train", "train", "train")


def split_of(number: int) -> str:
    """Deal numbers to the splits, three in five to training."""
    return _SHARES[number % len(_SHARES)]


class Draws:
    def __init__(self, *labels: str | int) -> None:
        self._numbers = (derive_seed(*labels, turn) for turn in count())

    def choice(self, options: Sequence[T]) -> T:
        return options[next(self._numbers) % len(options)]

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return self.choice(range(low, high + 1))

    def one_in(self, cases: int) -> bool:
        return self.between(1, cases) == 1
