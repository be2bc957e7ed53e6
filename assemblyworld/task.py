"""A prepared task, which is scattered parts with all that scores them, and blocks of tasks."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast
from weakref import WeakKeyDictionary

from assembly_suite.raster.vectors import Doubles
from assemblyworld.assembly import Part
from assemblyworld.equivalence import equivalence_groups
from assemblyworld.symmetry import Surface, true_groups

F = TypeVar("F", bound=Callable[..., Any])

B = TypeVar("B")


@dataclass(frozen=True)
class Page:
    """A stored reference image."""

    data: bytes
    mime_type: str


@dataclass(frozen=True, eq=False)
class Task:
    """An object's scattered parts, with their targets and all else that scores them.

    The scatter is baked into the vertices and points, so every part starts at the identity. Indices
    count `parts`. `dataclasses.replace` makes variants.
    """

    name: str  # "<data set> / <sample>"
    episode_id: str
    parts: tuple[Part, ...]  # sorted by id
    points: Doubles  # (parts, 1000, 3) surface samples
    gt_poses: Doubles  # (parts, 7)
    scale_divisor: float
    known_groups: tuple[tuple[int, ...], ...] | None = None  # None leaves `groups` to find them
    steps: tuple[tuple[int, ...], ...] = ()  # the parts that each page of a manual adds
    distractors: tuple[int, ...] = ()
    instruction: str | None = None
    reference_mode: str | None = None  # a benchmark's: "none", "final-image" or "manualbook"
    pages: tuple[Page, ...] = ()
    source_scale: float | None = None  # source units in a task unit; official packages omit it
    archive: Path | None = None  # a package's initial episode, which an export must repeat
    generated: bool = False  # by us, so that its groups are the true ones and not the protocol's
    published: bool = False  # by the original's authors, whose tools tell an agent its names

    def __post_init__(self) -> None:
        # Envs share their tasks, so noise added in place would move every later target.
        self.points.flags.writeable = self.gt_poses.flags.writeable = False

    def __repr__(self) -> str:
        return f"Task({self.name!r}, {len(self.parts)} parts)"

    @property
    def scored(self) -> list[int]:
        """The parts that count."""
        return [index for index in range(len(self.parts)) if index not in self.distractors]

    @cached_property
    def groups(self) -> list[list[int]]:
        """The scored parts, in sets that may change places. Finding them can take seconds."""
        if self.known_groups is not None:
            kept = ([i for i in group if i not in self.distractors] for group in self.known_groups)
            return [group for group in kept if group]
        scored = self.scored
        if self.generated:
            found = true_groups(self.surfaces())
        else:
            parts = [self.parts[index] for index in scored]
            found = equivalence_groups(parts, self.points[scored], self.scale_divisor)
        return [[scored[index] for index in group] for group in found]

    def surfaces(self) -> list[Surface]:
        """The surface of each scored part."""
        return [Surface(self.parts[i], self.points[i], self.scale_divisor) for i in self.scored]


def object_id(index: int) -> str:
    """What the tools and archives call the part at `index`."""
    return f"part-{index + 1:04d}"


def per_task(derive: F) -> F:
    """Cache `derive(task, *settings)`. A result that refers to its task would never be freed."""
    results: WeakKeyDictionary[Task, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()

    @functools.wraps(derive)
    def cached(task: Task, *settings: Any) -> Any:
        known = results.setdefault(task, {})
        if settings not in known:
            known[settings] = derive(task, *settings)
        return known[settings]

    return cast(F, cached)


class TasksByBlock(Mapping[str, Task], Generic[B]):
    """Tasks by "block/sample". Listing the names, or asking for one's presence, reads no task."""

    _places: dict[str, tuple[B, str]]  # "block/sample": the block, and the sample

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places


@dataclass(frozen=True)
class Block:
    """A named set of a benchmark's tasks.

    Blocks of one source hold the same objects under different conditions.
    """

    name: str
    source: str
    samples: tuple[str, ...]
