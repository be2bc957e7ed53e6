"""Training pools: generated tasks that follow from a seed, and are built only when asked for."""

import functools
import hashlib
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from assembly_suite.errors import InputError, require_choice, require_integer

T = TypeVar("T")

DEFAULT_POOL_SIZE = 1000
MAX_POOL_SIZE = 1_000_000
VALIDATION_SIZE = 100
SPLITS = ("train", "validation")
_VALIDATION_SHARE = 8  # one signature in so many belongs to validation, whatever the seed
_PATIENCE = 20_000  # fruitless draws in a row, after which a generator counts as used up
_POOLS_KEPT = 32


@dataclass(frozen=True)
class TaskGenerator(Generic[T]):
    """A generator of tasks. Its functions must be importable, so that pools can be pickled.

    Tasks with a `signature` are kept apart by it: from the benchmark's, and between the splits.
    Without one they rely on continuous parameters, and on each split having seeds of its own.
    """

    name: str
    draw: Callable[[int], T | None]  # from a 63-bit seed; None is a failed attempt
    signature: Callable[[T], str] | None = None
    benchmark_signatures: Callable[[], Collection[str]] = frozenset
    repeats: bool = False  # if draws often repeat, tasks are built in order and repeats dropped


class Pool(Generic[T]):
    """The generated tasks of one split, each built when it is first asked for.

    Task i depends on the generator and the seed, and not on the size or on use.
    """

    def __init__(self, generator: TaskGenerator[T], size: int, seed: int, split: str) -> None:
        self.generator, self.size, self.seed, self.split = generator, size, seed, split
        self._tasks: dict[int, T] = {}
        self._seen: set[str] = set()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self.size

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_pool, (self.generator, self.size, self.seed, self.split)

    def __getitem__(self, index: int) -> T:
        if index not in self._tasks:
            if not 0 <= index < self.size:
                raise IndexError(index)
            with self._lock:
                first = len(self._tasks) if self.generator.repeats else index
                for missing in range(first, index + 1):
                    self._tasks[missing] = self._build(missing)
        return self._tasks[index]

    def _build(self, index: int) -> T:
        for attempt in range(_PATIENCE):
            task = self.generator.draw(
                derive_seed(self.generator.name, self.seed, self.split, index, attempt)
            )
            if task is not None and self._admit(task):
                return task
        raise InputError(
            f"{self.generator.name} gave only {index:,} distinct tasks for the {self.split} split. "
            "Lower pool_size."
        )

    def _admit(self, task: T) -> bool:
        if self.generator.signature is None:
            return True
        signature = self.generator.signature(task)
        for_validation = derive_seed(signature) % _VALIDATION_SHARE == 0
        if for_validation != (self.split == "validation") or signature in self._seen:
            return False
        if self.generator.repeats:
            self._seen.add(signature)
        return signature not in self.generator.benchmark_signatures()


def open_pool(generator: TaskGenerator[T], size: int | None, seed: int, split: str) -> Pool[T]:
    """The pool for an environment's keywords. Environments of one process share it."""
    split = require_choice("split", split, SPLITS)
    if size is None:
        size = VALIDATION_SIZE if split == "validation" else DEFAULT_POOL_SIZE
    size = require_integer("pool_size", size, 1, MAX_POOL_SIZE)
    return _shared_pool(generator, size, require_integer("pool_seed", seed, 0), split)


@functools.lru_cache(_POOLS_KEPT)
def _shared_pool(generator: TaskGenerator[T], size: int, seed: int, split: str) -> Pool[T]:
    return Pool(generator, size, seed, split)


def derive_seed(*labels: str | int) -> int:
    """A 63-bit seed that no library upgrade can change."""
    return int.from_bytes(hashlib.sha256(repr(labels).encode()).digest()[:8], "little") >> 1
