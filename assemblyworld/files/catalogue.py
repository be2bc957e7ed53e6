"""Which task an attempt is at, and where that task stands in its benchmark."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from assembly_suite.errors import InputError, require_choice
from assemblyworld.assembly import Floats
from assemblyworld.files.archive import Archive
from assemblyworld.files.package import Package
from assemblyworld.files.sources import open_tasks
from assemblyworld.objects.built_in import Benchmark, benchmark
from assemblyworld.scoring.summary import Block
from assemblyworld.task import Task

_OWN_BLOCK = "custom"  # of an object that is in no package


@dataclass(frozen=True)
class Attempt:
    path: Path
    benchmark: tuple[Block, ...]  # that the task belongs to; empty for a training pool
    block: str
    sample: str
    task: Task
    poses: Floats | None = None  # None if there is an `error`
    moved: list[bool] | None = None
    state_index: int | None = None
    error: str | None = None
    run: str | None = None  # of a recording. Archives and pose files make up one run
    sha256: str | None = None  # of the file


class Catalogue:
    """The tasks that attempts may be at: a user's, or else those of the built-in benchmark."""

    def __init__(self, source: str | None, block: str | None = None) -> None:
        self.source, self._block = source, block

    @functools.cached_property
    def tasks(self) -> Mapping[str, Task]:
        return benchmark() if self.source is None else open_tasks(self.source)

    @functools.cached_property
    def blocks(self) -> tuple[Block, ...]:
        if isinstance(self.tasks, Package | Benchmark):
            return tuple(Block(b.name, b.source, tuple(b.samples)) for b in self.tasks.blocks)
        return (Block(_OWN_BLOCK, _OWN_BLOCK, tuple(self.tasks)),)

    @functools.cached_property
    def places(self) -> dict[str, tuple[str, str]]:
        """The block and sample of each task, by name."""
        pairs = ((block.name, sample) for block in self.blocks for sample in block.samples)
        return {s if s in self.tasks else f"{b}/{s}": (b, s) for b, s in pairs}

    def attempt(self, path: Path, name: str) -> Attempt:
        name = require_choice("task", name, self.places)
        return Attempt(path, self.blocks, *self.places[name], self.tasks[name])

    def choose(self, path: Path, names: list[str]) -> Attempt:
        """Blocks share objects. The block is then the one given, or a folder's name."""
        if self._block is not None:
            require_choice("block", self._block, [block.name for block in self.blocks])
            names = [name for name in names if self.places[name][0] == self._block]
        if len(names) > 1:
            names = [
                name for name in names if self.places[name][0] in path.absolute().parts
            ] or names
        if len(names) > 1:
            raise InputError(f"could be an attempt at {' or '.join(names[:3])}. Give --block.")
        if not names:
            where = self.source or "the built-in benchmark"
            raise InputError(f"is not an attempt at a task of {where}. Give its source as --task.")
        return self.attempt(path, names[0])

    def names_of(self, archive: Archive) -> list[str]:
        """The tasks that an archive may be an episode of, found without reading all of them."""
        episode_id = archive.manifest["id"]
        if isinstance(self.tasks, Package):
            listed = ((b.name, *sample) for b in self.tasks.blocks for sample in b.samples.items())
            return [f"{b}/{s}" for b, s, entry in listed if entry.episode_id == episode_id]
        if isinstance(self.tasks, Benchmark):
            sample = archive.manifest["name"].partition(" / ")[2]
            alike = (name for name, place in self.places.items() if place[1] == sample)
            return [name for name in alike if self.tasks[name].episode_id == episode_id]
        return list(self.tasks)
