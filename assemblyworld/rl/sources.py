"""Where an environment's tasks come from."""

import os
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import Family, Pool, open_pool
from assembly_suite.reading import FilePath
from assembly_suite.registry import LEVELS
from assemblyworld.files import open_tasks
from assemblyworld.objects import FAMILIES, benchmark
from assemblyworld.rl.example import EXAMPLE
from assemblyworld.task import Task

_PATIENCE = 200  # draws, after which an unsuitable task is passed on to raise its error


class Generated:
    """A pool of training tasks. Names stand for the built-in benchmark's."""

    is_one_object = False

    def __init__(self, pool: Pool[Task]) -> None:
        self._pool = pool

    def __len__(self) -> int:
        return len(self._pool)

    def numbered(self, index: int) -> Task:
        return self._pool[index]

    @property
    def named(self) -> Mapping[str, Task]:
        return benchmark()


class Opened:
    """A user's object, or the tasks of a package."""

    def __init__(self, path: FilePath) -> None:
        self.named = open_tasks(path)
        self.is_one_object = len(self.named) == 1

    def __len__(self) -> int:
        return len(self.named)

    def numbered(self, index: int) -> Task:
        return self.named[list(self.named)[index]]


Source = Generated | Opened


def open_source(
    domain: str | None,
    difficulty: str | None,
    task: FilePath | None,
    pool_size: int | None,
    pool_seed: int,
    split: str,
) -> Source:
    if task is None:
        return Generated(open_pool(_family(domain, difficulty), pool_size, pool_seed, split))
    if not isinstance(task, str | os.PathLike):
        raise InputError(f"task must be a path, not {reprlib.repr(task)}.")
    if domain or difficulty:
        raise InputError(
            "task= belongs to AssemblyWorld-Custom-v1. "
            'For a built-in task, use reset(options={"task": "block/sample"}).'
        )
    if pool_size is not None or split != "train":
        raise InputError("task= has no pool to size or split. Leave out pool_size and split.")
    return Opened(task)


def _family(domain: str | None, difficulty: str | None) -> Family[Task]:
    if domain is None and difficulty is None:
        return EXAMPLE
    domains = dict.fromkeys(known for known, _ in FAMILIES)
    return FAMILIES[
        require_choice("domain", domain, domains), require_choice("difficulty", difficulty, LEVELS)
    ]


def choose(
    source: Source, options: Mapping[str, Any], rng: np.random.Generator, fewest_parts: int
) -> dict[str, Any]:
    """The reset's options, with a suitable instance drawn if they name no task."""
    if "task" in options and "instance" in options:
        raise InputError("The reset options task and instance each name a task. Give one of them.")
    if "task" in options or "instance" in options:
        return dict(options)
    for _ in range(_PATIENCE):
        instance = int(rng.integers(len(source)))
        if len(source.numbered(instance).parts) >= fewest_parts:
            break
    return {"instance": instance, **options}


def fetch(source: Source, options: Mapping[str, Any]) -> Task:
    if "task" in options:
        return source.named[require_choice("task", options["task"], list(source.named))]
    return source.numbered(require_integer("instance", options["instance"], 0, len(source) - 1))
