"""A recording is JSON Lines: a header that says how to start the episode, then one line a call."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, Self

import gymnasium
from pydantic import Field, model_validator

from assembly_suite.errors import InputError
from assembly_suite.reading import FilePath, refuse_other_format
from assembly_suite.recording.ledger import SUFFIX as LEDGER_SUFFIX
from assembly_suite.recording.paths import absolute_paths, located_paths, relative_paths
from assembly_suite.recording.values import plain
from assembly_suite.registry import find
from assembly_suite.validation import Description, Real, Whole
from assembly_suite.writing import atomic_file, writing_to

FORMAT = "assembly-recording"
MAX_RECORDING_BYTES = 200_000_000
MAX_CALLS = 500_000
NO_CALL = "(no call)"  # the name under which a model's turn without a call is kept
_LONGEST = 10**9  # seconds, so that an export can give every call a date
_GLANCE = 65_536  # bytes of the first line in which the format is looked for
_LEFT_OUT = [
    ("prompt", None),
    ("text", None),
    ("read", None),
    ("same_turn", False),
    ("skipped", ()),
]

Env = gymnasium.Env[Any, Any]


class Header(Description):
    format: Literal["assembly-recording"] = "assembly-recording"
    version: Literal[1, 2] = 2
    env_id: str
    keywords: dict[str, Any]
    seed: Whole | None
    options: dict[str, Any]
    task_id: str | None = None  # the fingerprint of an object or a puzzle
    prompt: str | None = None  # the task as a model was told it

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
        entry, given = find(spec.id), absolute_paths(plain(spec.kwargs, strict=True))
        return cls(
            env_id=entry.id,
            # What the id implies is the registry's affair, and stays out of the format.
            keywords={k: v for k, v in given.items() if (k, v) not in entry.keywords.items()},
            seed=seed,
            options=plain(options or {}, strict=True),
            task_id=getattr(env.unwrapped, "task_id", None),
        )


class Entry(Description):
    """One call. A refused one is kept too, so its name and arguments may be anything."""

    name: Any
    arguments: Any
    reply: dict[str, Any]  # without the bytes of images
    time: Annotated[Real, Field(ge=0, le=_LONGEST)]  # seconds since the reset
    text: str | None = None  # what a model said with the call
    read: str | None = None  # what it was sent in return, if that is not `reply`; "" for nothing
    same_turn: bool = False  # whether it came in one turn with the call before
    skipped: tuple[str, ...] = ()  # later calls of its turn, which were not carried out


@dataclass(frozen=True)
class Recording:
    header: Header
    calls: tuple[Entry, ...] = ()
    origin: str = "recording"  # what error messages call it

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        keywords = relative_paths(self.header.keywords, Path(path))
        header = self.header.model_copy(update={"keywords": keywords})
        with atomic_file(Path(path), overwrite) as file:
            file.writelines(map(_line, (header, *self.calls)))
            _require_room(path, file.tell(), len(self.calls))


def append(path: Path, entry: Entry, number: int) -> None:
    """Add the call of this number, counted from 1: all of it, or nothing."""
    line = _line(entry)
    with writing_to(path):
        size = path.stat().st_size
        _require_room(path, size + len(line), number)
        try:
            with path.open("ab") as file:
                file.write(line)
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)
            raise


def is_recording(path: Path) -> bool:
    """Whether it is meant to be one. Reading it may still show that it is damaged."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.readline(_GLANCE).replace(b"\0", b"")  # as UTF-16 has them
        return FORMAT.encode() in start or path.with_suffix(LEDGER_SUFFIX).exists()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def read_recording(path: FilePath, most_calls: int | None = None) -> Recording:
    """Read a recording, or its start. A last line that a kill has cut short is left out."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"{path}: is not a plain file. Give one recording.")
        with Path(path).open("rb") as file:
            return _parse(file, path, most_calls)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _parse(file: BinaryIO, path: FilePath, most_calls: int | None) -> Recording:
    _require_room(path, os.fstat(file.fileno()).st_size, 0)
    refuse_other_format(path, file.read(_GLANCE), "a recording in JSON Lines")
    file.seek(0)
    documents = _documents(file, path)
    where, first = next(documents, ("", None))
    if not isinstance(first, dict) or first.get("format") != FORMAT:
        raise InputError(
            f"{path}: is not a recording: its first line must be UTF-8 JSON that names {FORMAT!r}."
        )
    header, calls = Header.parse({"version": None} | first, where), []  # a file must state it
    header = header.model_copy(update={"keywords": located_paths(header.keywords, Path(path))})
    for origin, document in itertools.islice(documents, most_calls):
        calls.append(Entry.parse(document, origin))
        _require_room(path, 0, len(calls))
    return Recording(header, tuple(calls), str(path))


def _require_room(path: FilePath, size: int, calls: int) -> None:
    if size > MAX_RECORDING_BYTES or calls > MAX_CALLS:
        raise InputError(
            f"{path}: is over the limit of {MAX_RECORDING_BYTES:,} bytes or {MAX_CALLS:,} calls."
        )


def _line(record: Description) -> bytes:
    fields = {key: value for key, value in record if (key, value) not in _LEFT_OUT}
    return json.dumps(fields, allow_nan=False).encode() + b"\n"


def _documents(file: BinaryIO, path: FilePath) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file, start=1):
        try:
            if line.strip():
                yield f"{path}: line {number}", json.loads(line)
        except (ValueError, RecursionError):
            if number == 1:
                return
            if line.endswith(b"\n") or b"\r" in line:
                raise InputError(
                    f"{path}: line {number} is damaged: it is not UTF-8 JSON."
                ) from None
