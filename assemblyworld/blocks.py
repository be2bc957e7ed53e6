"""Tasks that are named by block and sample, and read only when asked for."""

from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from assemblyworld.task import Task

B = TypeVar("B")


class TasksByBlock(Mapping[str, Task], Generic[B]):
    """Listing the names, or asking whether one exists, reads no task."""

    _places: dict[str, tuple[B, str]]  # "block/sample": the block, and the sample

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places
