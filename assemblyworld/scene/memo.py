"""Keep what is derived from a task for as long as the task itself lives."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from assemblyworld.task import Task

F = TypeVar("F", bound=Callable[..., Any])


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
