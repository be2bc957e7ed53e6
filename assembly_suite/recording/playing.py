"""Record an episode as it is played, and play a recording again."""

import reprlib
import secrets
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from assembly_suite.conventions import check_render_mode
from assembly_suite.errors import InputError
from assembly_suite.reading import FilePath
from assembly_suite.recording import migration
from assembly_suite.recording.files import Entry, Env, Header, Recording, append
from assembly_suite.recording.values import difference, plain, without_images
from assembly_suite.registry import find
from assembly_suite.tools import Reply, ToolEnv

STEP = "step"  # AssemblyGrid has no tools, so each of its ticks is kept as a call of this name
RUNNING_SCORE = ("t", "delivered", "wip")  # of its `info`

Outcome = tuple[Any, Any, bool, bool, dict[str, Any]]


class Recorder:
    """Reset `env`, and append each call or step to a file before its answer is returned.

    `start` is what the reset returned. `prompt` is the task as a model is told it.
    """

    def __init__(
        self,
        env: Env,
        path: FilePath,
        *,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        overwrite: bool = False,
        prompt: str | None = None,
    ) -> None:
        self._env, self._path = env, Path(path).absolute()
        if not _has_tools(env):
            _require_bare_grid(env)
        # An instance of AssemblyGrid has its own seeds, and takes no other.
        if seed is None and (_has_tools(env) or (options or {}).get("instance") is None):
            seed = secrets.randbits(32)
        self.start = env.reset(seed=seed, options=options)
        header = Header.parse(dict(Header.of(env, seed, options)) | {"prompt": prompt}, "Recorder")
        Recording(header).save(path, overwrite=overwrite)
        self._started, self._kept, self._has_failed = time.monotonic(), 0, False

    def call(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, text: str | None = None
    ) -> Reply:
        """Carry out a tool call. `text` is what a model said with it."""
        reply, entry = self._carry_out(name, arguments, text)
        self._keep(entry)
        return reply

    def step(self, actions: ArrayLike, *, text: str | None = None) -> Outcome:
        """Play one tick of AssemblyGrid, as `env.step` does."""
        if _has_tools(self._env):
            raise InputError("AssemblyWorld and CHAIN are recorded with call(name, arguments).")
        self._check(text)
        outcome = self._env.step(actions)
        arguments = {"actions": np.asarray(actions).tolist()}
        self._keep(self._entry(STEP, arguments, _as_reply(outcome), text))
        return outcome

    def _carry_out(
        self, name: str, arguments: Any, text: str | None, same_turn: bool = False
    ) -> tuple[Reply, Entry]:
        if not _has_tools(self._env):
            raise InputError("AssemblyGrid has no tools. Record it with step(actions).")
        self._check(text)
        name, arguments = plain(name), plain(arguments)  # so the call made is the call recorded
        reply = _call(self._env, name, arguments, same_turn)
        return reply, self._entry(name, arguments, without_images(reply), text, same_turn)

    def _check(self, text: object) -> None:
        if self._has_failed:  # a replay would otherwise reach another state, unnoticed
            raise InputError(f"{self._path}: call {self._kept + 1} was not written. Start again.")
        if not isinstance(text, str | None):
            raise InputError(f"text must be a string or None, not {reprlib.repr(text)}.")

    def _entry(
        self,
        name: object,
        arguments: object,
        reply: Reply,
        text: str | None,
        same_turn: bool = False,
    ) -> Entry:
        seconds = round(time.monotonic() - self._started, 3)
        said: dict[str, Any] = {"text": text or None, "same_turn": same_turn}
        return Entry(name=name, arguments=arguments, reply=reply, time=seconds, **said)

    def _keep(self, entry: Entry) -> None:
        self._has_failed = True
        append(self._path, entry, self._kept + 1)
        self._kept, self._has_failed = self._kept + 1, False


class TurnRecorder(Recorder):
    """A recorder that holds back a turn's calls until it is known what the model reads of them."""

    def carry_out(
        self, name: str, arguments: Any, text: str, same_turn: bool
    ) -> tuple[Reply, Entry]:
        """The reply to a call, and the entry that `keep` must be given."""
        return self._carry_out(name, arguments, text, same_turn)

    def keep(self, entry: Entry, read: str, skipped: tuple[str, ...] = ()) -> None:
        self._keep(entry.model_copy(update={"read": read, "skipped": skipped}))


def replay(recording: Recording, **keywords: Any) -> Env:
    """The environment as the recording left it. `keywords` replace recorded ones."""
    *_, env = replay_steps(recording, **keywords)
    return env


def replay_steps(recording: Recording, **keywords: Any) -> Iterator[Env]:
    """Yield the one environment after its reset, and again after each call."""
    env = restart(recording, **keywords)
    yield env
    for _ in replies(env, recording):
        yield env


def restart(recording: Recording, **keywords: Any) -> Env:
    """The environment as it was before the first call."""
    env = _start(recording, keywords)
    needed = migration.keywords_for(recording, env)
    return _start(recording, keywords | needed) if needed else env


def _start(recording: Recording, keywords: dict[str, Any]) -> Env:
    header = recording.header
    try:
        check_render_mode(header.keywords.get("render_mode"))  # or Gymnasium would open a window
        # Gymnasium would import the module in "module:id"; `find` admits our own ids only.
        env = gymnasium.make(find(header.env_id).id, **header.keywords | keywords)
        env.reset(seed=header.seed, options=header.options)
    except (ValueError, TypeError, AssertionError) as error:
        raise InputError(f"{recording.origin}: the episode cannot be started: {error}") from None
    if header.task_id != getattr(env.unwrapped, "task_id", None):
        raise InputError(
            f"{recording.origin}: was made on another task than the one that its header now gives. "
            "Restore the task's files, or the version of assembly-suite that made it."
        )
    return env


def replies(env: Env, recording: Recording) -> Iterator[Reply]:
    """Repeat the calls on a restarted `env`, and yield each reply, checked and with its images."""
    for number, entry in enumerate(recording.calls, start=1):
        try:
            reply = _repeat(env, entry)
            expected = migration.expected_reply(recording, entry, reply)
            fault = difference(expected, without_images(reply), "reply")
        except InputError as error:
            fault = str(error).removesuffix(".")
        if fault:
            raise InputError(
                f"{recording.origin}: call {number} ({reprlib.repr(entry.name)}) does not replay: "
                f"{fault}. The file was edited, or made with another task or version."
            )
        yield reply


def _repeat(env: Env, entry: Entry) -> Reply:
    if _has_tools(env):
        return _call(env, entry.name, entry.arguments, entry.same_turn)
    if entry.name == STEP and isinstance(entry.arguments, dict) and "actions" in entry.arguments:
        return _as_reply(env.step(entry.arguments["actions"]))
    raise InputError(f"AssemblyGrid takes only {STEP!r}, with the argument 'actions'.")


def _call(env: Env, name: Any, arguments: Any, same_turn: bool) -> Reply:
    if same_turn and hasattr(env.unwrapped, "continue_turn"):  # where a turn is one step
        env.unwrapped.continue_turn()
    return cast(ToolEnv, env.unwrapped).call(name, arguments)


def _as_reply(outcome: Outcome) -> Reply:
    _, reward, terminated, truncated, info = outcome
    score = {key: info[key] for key in RUNNING_SCORE}
    return {"reward": reward, **score, "terminated": terminated, "truncated": truncated}


def _has_tools(env: Env) -> bool:
    return hasattr(type(env.unwrapped), "tools")  # asking the instance would build every schema


def _require_bare_grid(env: Env) -> None:
    """A wrapper could change actions or rewards, and the recording would then not replay."""
    if not isinstance(env, gymnasium.Env) or env.spec is None or env.spec.additional_wrappers:
        raise InputError("Record the environment as gymnasium.make returns it, with no wrapper.")
