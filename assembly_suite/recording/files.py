"""A recording is JSON Lines: a header that says how to start the episode, then one line a call."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import gymnasium
from pydantic import model_validator

from assembly_suite.errors import InputError
from assembly_suite.reading import FilePath
from assembly_suite.recording.values import plain
from assembly_suite.registry import find
from assembly_suite.validation import Description, Real, Whole
from assembly_suite.writing import atomic_file

FORMAT, VERSION = "assembly-recording", 1
MAX_RECORDING_BYTES = 200_000_000

Env = gymnasium.Env[Any, Any]


class Header(Description):
    format: Literal["assembly-recording"] = "assembly-recording"
    version: Literal[1] = 1
    env_id: str
    keywords: dict[str, Any]
    seed: Whole | None
    options: dict[str, Any]
    task_id: str | None = None  # the environment's `task_id`, if it has one

    @model_validator(mode="after")
    def _require_one_episode(self) -> Self:
        if self.seed is None and self.options.get("instance") is None:
            raise InputError("seed: is null, and the options name no instance. Give one of them.")
        return self

    @classmethod
    def of(cls, env: Env, seed: int | None, options: Mapping[str, Any] | None) -> "Header":
        """Describe the episode that `env.reset(seed=seed, options=options)` has started."""
        spec = env.unwrapped.spec
        if spec is None:
            raise InputError("Only an environment from gymnasium.make can be recorded.")
        return cls(
            env_id=find(spec.id).id,
            keywords=plain(spec.kwargs, strict=True),
            seed=seed,
            options=plain(options or {}, strict=True),
            task_id=getattr(env.unwrapped, "task_id", None),
        )


class Entry(Description):
    """One call. A refused one is kept too, so its name and arguments may be anything."""

    name: Any
    arguments: Any
    reply: dict[str, Any]  # without the bytes of images
    time: Real  # seconds since the reset
    text: str | None = None  # what a model said with the call


@dataclass(frozen=True)
class Recording:
    header: Header
    calls: tuple[Entry, ...] = ()
    origin: str = "recording"  # what error messages call it

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        with atomic_file(Path(path), overwrite) as file:
            file.writelines(map(_line, (self.header, *self.calls)))


def append(path: Path, entry: Entry) -> None:
    try:
        with path.open("ab") as file:
            file.write(_line(entry))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None


def read_recording(path: FilePath) -> Recording:
    """Read a recording. A last line that a kill has cut short is left out."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_RECORDING_BYTES:
                raise InputError(f"{path}: is over the limit of {MAX_RECORDING_BYTES:,} bytes.")
            lines = file.read(size).splitlines(keepends=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    documents = _documents(lines, path)
    where, first = next(documents, ("", None))
    if not isinstance(first, dict) or first.get("format") != FORMAT:
        raise InputError(f"{path}: is not a recording: its first line must name {FORMAT!r}.")
    if first.get("version") != VERSION:
        raise InputError(f"{path}: is not of version {VERSION}. Upgrade assembly-suite to read it.")
    calls = tuple(Entry.parse(document, origin) for origin, document in documents)
    return Recording(Header.parse(first, where), calls, str(path))


def _line(record: Description) -> bytes:
    fields = {key: value for key, value in record if (key, value) != ("text", None)}
    return json.dumps(fields, allow_nan=False).encode() + b"\n"


def _documents(lines: list[bytes], path: FilePath) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield f"{path}: line {number}", json.loads(line)
        except (ValueError, RecursionError):
            if number == 1:
                return
            if number < len(lines) or line.endswith(b"\n"):
                raise InputError(f"{path}: line {number} is damaged: it is not JSON.") from None
