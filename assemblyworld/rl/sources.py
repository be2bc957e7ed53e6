"""Where an environment's tasks come from."""

import re
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np

from assembly_suite.conventions import check_own_file
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import Pool, TaskGenerator, open_pool
from assembly_suite.reading import FilePath
from assembly_suite.registry import LEVELS, find
from assemblyworld.files import open_tasks
from assemblyworld.files.package import Package
from assemblyworld.objects import benchmark, family, id_tests
from assemblyworld.objects.built_in import TEST_BLOCKS
from assemblyworld.objects.catalogue import DESIGNS
from assemblyworld.rl.example import EXAMPLE
from assemblyworld.task import Task

_ID = re.compile(r"(assemblyworld:)?AssemblyWorld-[\w-]+-v\d+")
_PATIENCE = 200  # draws, after which an unsuitable task is passed on to raise its error


class Generated:
    """A pool of training tasks. Names stand for the built-in benchmark's and the test tasks."""

    most_parts = 0  # none has more than there are rows by default

    def __init__(self, pool: Pool[Task]) -> None:
        self._pool = pool

    def __len__(self) -> int:
        return len(self._pool)

    def numbered(self, index: int) -> Task:
        return self._pool[index]

    @property
    def named(self) -> Mapping[str, Task]:
        return ChainMap(id_tests(), benchmark())  # type: ignore[arg-type]  # it is only read


class Opened:
    """A user's object, or the tasks of a package."""

    def __init__(self, path: FilePath) -> None:
        self.named = open_tasks(path)
        self.most_parts = (
            self.named.most_parts
            if isinstance(self.named, Package)
            else len(self.numbered(0).parts)
        )

    def __len__(self) -> int:
        return len(self.named)

    def numbered(self, index: int) -> Task:
        return self.named[list(self.named)[index]]


Source = Generated | Opened


def tasks(source: FilePath | None = None) -> list[str]:
    """The names that `reset(options={"task": name})` takes.

    They are an id's test tasks, or those of an object or package, or else the built-in 100.
    """
    if source is None:
        return list(benchmark())
    if not isinstance(source, str) or not _ID.fullmatch(source):
        return list(open_tasks(source))
    keywords = find(source).keywords
    if not keywords:
        return list(benchmark())
    block = TEST_BLOCKS[keywords["domain"], keywords["difficulty"]]
    return [f"{block.name}/{sample}" for sample in block.samples]


def open_source(
    domain: str | None,
    difficulty: str | None,
    task: FilePath | None,
    pool_size: int | None,
    pool_seed: int,
    split: str,
    fewest_parts: int,
) -> Source:
    if task is not None:
        check_own_file("task", domain is None and difficulty is None, pool_size, split)
        return Opened(task)
    chosen = _family(domain, difficulty, fewest_parts)
    return Generated(open_pool(chosen, pool_size, pool_seed, split))


def _family(domain: str | None, difficulty: str | None, fewest_parts: int) -> TaskGenerator[Task]:
    if domain is None and difficulty is None:
        return EXAMPLE
    domain = require_choice("domain", domain, DESIGNS)
    return family(domain, require_choice("difficulty", difficulty, LEVELS), fewest_parts)


def choose(
    source: Source, options: Mapping[str, Any], rng: np.random.Generator, fewest_parts: int
) -> dict[str, Any]:
    """The reset's options, with an instance drawn if they name no task. A package's are sifted."""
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
