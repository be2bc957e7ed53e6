"""The episodes of AssemblyWorld and CHAIN that a name or a span of numbers stands for."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import DEFAULT_POOL_SIZE, MAX_POOL_SIZE, VALIDATION_SIZE
from assembly_suite.registry import REGISTRY, Registration, find

_WITH_TOOLS = ("AssemblyWorld", "CHAIN")
_CUSTOM = "AssemblyWorld-Custom-v1"


@dataclass(frozen=True)
class Instance:
    """`gym.make(env_id, **keywords).reset(options=options)` starts it."""

    env_id: str
    label: str | int
    options: dict[str, Any]
    keywords: dict[str, Any] = field(default_factory=dict)


def parse_span(text: str, request: str = "--instances: give test, validation or") -> range:
    span = re.fullmatch(r"(\d{1,18}):(\d{1,18})", text)
    if not span or int(span[1]) >= int(span[2]):
        raise InputError(f"{request} A:B with A below B, not {text!r}.")
    return range(int(span[1]), int(span[2]))


def select(entry: Registration, instances: str, own: Path | None = None) -> list[Instance]:
    """`test` is the id's test tasks, or all in a user's file; `A:B` is of the training pool."""
    if own is not None and entry.keywords:
        raise InputError(f"{own}: your own files need a Custom id, not {entry.id}.")
    if entry.keywords and instances == "validation":
        return _from_pool(entry, range(VALIDATION_SIZE), split="validation")
    if entry.keywords and instances != "test":
        span = parse_span(instances)
        size = require_integer("The end of --instances", span.stop, 1, MAX_POOL_SIZE)
        return _from_pool(entry, span, pool_size=max(size, DEFAULT_POOL_SIZE))
    # A recording makes paths absolute, which would spoil a name such as hub:official.
    source: Any = own and (str(own) if str(own).startswith("hub:") else own.expanduser().absolute())
    tasks = (_chain_levels if entry.environment == "CHAIN" else _world_tasks)(entry, source)
    if instances == "test":
        return tasks
    span = range(0) if instances == "validation" else parse_span(instances)
    if not 0 < span.stop <= len(tasks):
        raise InputError(
            f"--instances: {entry.id} has no pool. Give test, or up to 0:{len(tasks)}."
        )
    return tasks[span.start : span.stop]


def _from_pool(entry: Registration, numbers: range, **keywords: Any) -> list[Instance]:
    return [Instance(entry.id, number, {"instance": number}, keywords) for number in numbers]


def _chain_levels(entry: Registration, own: Path | None) -> list[Instance]:
    from chain_env import levels

    if own is not None:
        return [Instance(entry.id, 0, {"instance": 0}, {"puzzle": own})]
    if not entry.keywords:
        raise InputError(f"{entry.id} needs your file: pass --puzzle.")
    return [Instance(entry.id, name, {"level": name}) for name in levels(entry.id)]


def _world_tasks(entry: Registration, own: Path | None) -> list[Instance]:
    """An id's own test tasks. The Custom id's are the benchmark, or those of the user's file."""
    from assemblyworld import tasks

    keywords = {} if own is None else {"task": own}
    return [Instance(entry.id, name, {"task": name}, keywords) for name in tasks(own or entry.id)]


def for_models(
    env_id: str, instances: str, own: Path | None = None, suite: bool = False
) -> list[Instance]:
    """As `select`, but `instances` may list names, and `suite` widens an id to its benchmark."""
    environment = env_id if suite and env_id in _WITH_TOOLS else find(env_id).environment
    if environment not in _WITH_TOOLS:
        raise InputError(
            f"{env_id} has no tools for a model. Give an id of AssemblyWorld or CHAIN."
        )
    is_numbered = instances == "validation" or re.fullmatch(r"-?\d*:?-?\d*", instances)
    if suite and is_numbered:
        raise InputError("--suite is the benchmark, so --instances can only list names from it.")
    if is_numbered:
        return select(find(env_id), instances, own)
    entries = _suite(environment, own) if suite else [find(env_id)]
    tasks = {str(each.label): each for entry in entries for each in select(entry, "test", own)}
    names = tasks if instances == "test" else dict.fromkeys(map(str.strip, instances.split(",")))
    if environment == "AssemblyWorld" and own is None:  # any id plays the benchmark's by name
        benchmark = (replace(each, env_id=entries[0].id) for each in select(find(_CUSTOM), "test"))
        tasks = tasks | {str(each.label): each for each in benchmark}
    return [tasks[require_choice("instance", name, tasks)] for name in names]


def name_of(instance: Instance) -> str:
    """A name that no other task has, whatever its id or file."""
    if own := instance.keywords.get("task") or instance.keywords.get("puzzle"):
        return f"{own} {instance.label}"
    if isinstance(instance.label, str):
        return instance.label
    return f"{instance.env_id} {instance.keywords.get('split', 'train')} {instance.label}"


def _suite(environment: str, own: Path | None) -> list[Registration]:
    if environment == "AssemblyWorld":
        return [find(_CUSTOM)]
    if own is not None:
        raise InputError(f"{own}: is no part of CHAIN's benchmark. Leave out --suite.")
    return [each for each in REGISTRY.values() if each.environment == "CHAIN" and each.keywords]
