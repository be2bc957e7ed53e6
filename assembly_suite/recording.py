"""Recordings of episodes played through the tools, and their replay.

A recording is JSON Lines: a header that says how to start the episode, then one line a call.
"""

import json
import math
import os
import reprlib
import secrets
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

import gymnasium
import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.reading import FilePath
from assembly_suite.registry import find
from assembly_suite.tools import Reply, ToolDoor
from assembly_suite.validation import Description, Real, Whole
from assembly_suite.writing import atomic_file

FORMAT, VERSION = "assembly-recording", 1
MAX_RECORDING_BYTES = 200_000_000
MAX_DEPTH = 32  # of nested arguments
TOLERANCE = 1e-6  # platforms differ in the last digits

Env = gymnasium.Env[Any, Any]


class Header(Description):
    format: Literal["assembly-recording"] = "assembly-recording"
    version: Literal[1] = 1
    env_id: str
    keywords: dict[str, Any]
    seed: Whole
    options: dict[str, Any]
    task_id: str | None = None  # the environment's `task_id`, if it has one

    @classmethod
    def of(cls, env: Env, seed: int, options: Mapping[str, Any] | None) -> "Header":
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


class Recorder:
    """Reset `env`, and append each call to a file before its reply is returned."""

    def __init__(
        self,
        env: Env,
        path: FilePath,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        overwrite: bool = False,
    ) -> None:
        self._door, self._path = _door(env), Path(path).absolute()
        seed = secrets.randbits(32) if seed is None else seed
        env.reset(seed=seed, options=options)
        Recording(Header.of(env, seed, options)).save(path, overwrite)
        self._start = time.monotonic()

    def call(
        self, name: str, arguments: Mapping[str, Any] | None = None, text: str | None = None
    ) -> Reply:
        """Carry out a tool call. `text` is what a model said with it."""
        if not isinstance(text, str | None):
            raise InputError(f"text must be a string or None, not {reprlib.repr(text)}.")
        name, arguments = plain(name), plain(arguments)  # so the call made is the call recorded
        reply = self._door.call(name, arguments)
        seconds = round(time.monotonic() - self._start, 3)
        kept = without_images(reply)
        entry = Entry(name=name, arguments=arguments, reply=kept, time=seconds, text=text or None)
        try:
            with self._path.open("ab") as file:
                file.write(_line(entry))
        except OSError as error:
            raise InputError(f"{self._path}: cannot be written: {error.strerror}.") from None
        return reply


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


def replay(recording: Recording, **keywords: Any) -> Env:
    """The environment as the recording left it. `keywords` replace recorded ones."""
    *_, env = replay_steps(recording, **keywords)
    return env


def replay_steps(recording: Recording, **keywords: Any) -> Iterator[Env]:
    """Yield the one environment after its reset, and again after each call."""
    env = _restart(recording, keywords)
    yield env
    for number, entry in enumerate(recording.calls, start=1):
        reply = without_images(_door(env).call(entry.name, entry.arguments))
        if fault := _difference(entry.reply, reply, "reply"):
            raise InputError(
                f"{recording.origin}: call {number} ({reprlib.repr(entry.name)}) does not replay: "
                f"{fault}. The file was edited, or made with another task or version."
            )
        yield env


def plain(value: Any, strict: bool = False, depth: int = 0) -> Any:
    """A copy made of JSON's types. What JSON cannot hold becomes text, unless `strict`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return str(Path(value).absolute())
    if isinstance(value, Mapping) and depth < MAX_DEPTH:
        return {str(key): plain(entry, strict, depth + 1) for key, entry in value.items()}
    if isinstance(value, list | tuple) and depth < MAX_DEPTH:
        return [plain(entry, strict, depth + 1) for entry in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if strict:
        raise InputError(f"{reprlib.repr(value)} cannot be recorded. Give a path or plain data.")
    return reprlib.repr(value)


def without_images(reply: Reply) -> Reply:
    """A copy of a reply, in which the image blocks of `content` have lost their `data`."""
    copy: Reply = plain(reply)
    for block in copy.get("content", ()):
        if isinstance(block, dict) and block.get("type") == "image":
            block.pop("data", None)
    return copy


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


def _door(env: Env) -> ToolDoor:
    if not hasattr(env.unwrapped, "tools"):
        raise InputError("Only environments with tools have recordings: AssemblyWorld and CHAIN.")
    return cast(ToolDoor, env.unwrapped)


def _restart(recording: Recording, keywords: dict[str, Any]) -> Env:
    header = recording.header
    try:
        # Gymnasium would import the module in "module:id"; `find` admits our own ids only.
        env = gymnasium.make(find(header.env_id).id, **header.keywords | keywords)
        _door(env)
        env.reset(seed=header.seed, options=header.options)
    except (ValueError, TypeError) as error:
        raise InputError(f"{recording.origin}: the episode cannot be started: {error}") from None
    if header.task_id not in (None, getattr(env.unwrapped, "task_id", None)):
        raise InputError(
            f"{recording.origin}: was made on another task than the one that its header now gives. "
            "Restore the task's files, or the version of assembly-suite that made it."
        )
    return env


def _difference(old: Any, new: Any, where: str) -> str | None:
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        # Wording may improve, and codes may not change. Beside a `code`, `error` is wording.
        wording = ("message", "error") if "code" in old else ("message",)
        pairs = [(old[key], new[key], f"{where}.{key}") for key in old if key not in wording]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(old[k], new[k], f"{where}[{k}]") for k in range(len(old))]
    elif old == new or (
        isinstance(old, float)
        and isinstance(new, float)
        and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    ):
        return None
    else:
        return f"{where} was {reprlib.repr(old)} and is now {reprlib.repr(new)}"
    return next(filter(None, (_difference(*pair) for pair in pairs)), None)
