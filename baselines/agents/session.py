"""One episode as a model plays it: listed tools only, within the budgets, and all on disk."""

import json
import math
import secrets
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, get_args

import gymnasium

from assembly_suite.errors import InputError
from assembly_suite.recording import NO_CALL, Entry, Env, Header, plain, safe_name
from assembly_suite.recording.ledger import Claim, Ending, Ledger
from assembly_suite.recording.playing import TurnRecorder
from assembly_suite.registry import Instance, find
from baselines.agents.prompts import Answer, prompt_for
from baselines.agents.settings import MAX_CALLS, AgentSettings

MAX_CALLS_A_TURN = 100
MAX_CHARACTERS = 20_000  # of a call's arguments
MOST_IDLE_TURNS = 3  # in a row, where no budget of steps would stop them
_MOST_KEPT = 1_000_000  # characters of a message, far more than a model writes
_SEED = 0  # every task is named, so chance has no part

_ENDINGS: dict[Ending, str] = {
    "solved": "The puzzle is solved.",
    "out_of_steps": "The steps are used up.",
    "out_of_tokens": "The tokens are used up.",
    "timeout": "The time is up.",
}


class Request(NamedTuple):
    """A call as the model made it. If it could not be read, `fault` says why."""

    name: str
    arguments: Any
    fault: str | None = None


_PASS = Request(NO_CALL, {}, "That turn had no call. Make one, or call finish.")


class _Played(NamedTuple):
    """A call that was carried out, with what the model is told of it."""

    entry: Entry
    answer: Answer


class Session:
    """One episode as a model meets it: its turns, its budgets, its recording and its ledger.

    Nothing is written, and no clock runs, before `start`. `hears_the_end` says whether the model
    is sent the answers of its last turn.
    """

    def __init__(
        self,
        instance: Instance,
        settings: AgentSettings,
        folder: Path,
        ledger: Ledger,
        hears_the_end: bool = False,
    ) -> None:
        self.ledger, self.path = ledger, new_recording_path(folder, name_of(instance))
        self._env, self._options = make_env(instance, settings), instance.options
        self.header = _reset(self._env, instance)
        self.prompt = prompt = prompt_for(find(instance.env_id))(self._env.unwrapped)
        self._note(manual_id=prompt.manual_id())
        self.max_steps = settings.max_steps or prompt.max_steps
        self.minutes = settings.minutes or prompt.minutes
        self._token_budget = settings.token_budget or prompt.token_budget or math.inf
        self._is_one_shot, self._hears_the_end = settings.is_one_shot, hears_the_end
        self._listed = {tool["name"] for tool in prompt.tools}
        self._recorder: TurnRecorder | None = None
        self._start, self._calls, self._idle = math.inf, 0, 0
        self.is_over = False

    def rename(self, task: str) -> None:
        """Give the task another name, before the start."""
        self._note(task=task)
        self.path = new_recording_path(self.path.parent, task)

    def start(self, opening: str | None = None) -> TurnRecorder:
        """Begin the recording and the clock, once. `opening` is the task as it is told."""
        if self._recorder is None:
            self.save()
            self._recorder = TurnRecorder(
                self._env, self.path, seed=_SEED, options=self._options, prompt=opening
            )
            self._start = time.monotonic()
        return self._recorder

    def task(self, step: str) -> str:
        """The task with its budgets. `step` says what counts as one."""
        lines = [self.prompt.task()]
        if self.max_steps:
            lines.append(f"You have {self.max_steps} steps. {step}")
        if self.minutes:
            lines.append(f"You have {self.minutes:g} minutes.")
        return "\n".join(lines)

    def with_status(self, answer: Answer) -> Answer:
        """An answer, followed by the situation and by what is left of the episode."""
        lines = answer.text, self.prompt.situation(), self._outlook()
        return answer._replace(text="\n".join(filter(None, lines)))

    def step(self, requests: Sequence[Request], text: str = "") -> list[Answer]:
        """Play one turn: any number of calls, and the `text` that came with them.

        There is an answer to each call, or one to a turn that had none.
        """
        self.start()
        self.check_clock()
        played, unplayed = self._play_turn(requests or [_PASS], text)
        answers = [each.answer for each in played] + [self._decline(each) for each in unplayed]
        last = max(len(played) - 1, 0)
        answers[last] = self.with_status(answers[last])
        unplayed = [each for each in unplayed if each is not _PASS and each.name != "finish"]
        if played:
            self._record(played, answers, unplayed)
        elif self.ledger.last_words is None:
            self.note_last_words(text, unplayed)
        self.save()
        return answers

    def note_last_words(self, text: str, requests: Sequence[Request] = ()) -> None:
        """Keep in the ledger a turn of which nothing was carried out."""
        lines = text, *map(_as_sent, requests)
        self._note(last_words="\n".join(filter(None, lines))[:_MOST_KEPT] or None)

    def count(self, **amounts: int) -> None:
        """Add to the ledger's counts."""
        self._note(**{key: (getattr(self.ledger, key) or 0) + add for key, add in amounts.items()})

    def spend(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0
    ) -> None:
        """Count a request's tokens. Of the input, so many were read from or written to a cache."""
        self.count(input_tokens=input_tokens, output_tokens=output_tokens)
        self.count(cached_tokens=cached, cache_write_tokens=written)
        if (self.ledger.input_tokens or 0) + (self.ledger.output_tokens or 0) > self._token_budget:
            self.end("out_of_tokens")

    def check_clock(self) -> None:
        """End the episode if its time is up."""
        if self.minutes and self._seconds() > 60 * self.minutes:
            self.end("timeout")

    def finish(self, closing: Any) -> None:
        """End the episode at the model's wish, and keep its closing message."""
        status = closing.get("status") if isinstance(closing, Mapping) else None
        claim = status if status in get_args(Claim) else None
        self.end("finished", claim=claim, closing=json.dumps(plain(closing))[:MAX_CHARACTERS])

    def end(self, ending: Ending, **notes: str | None) -> None:
        """End the episode. The first ending stands, and is on disk after the next `save`."""
        if not self.is_over:
            self._note(ending=ending, seconds=self._seconds_played(), **notes)
            self.is_over = True

    def save(self) -> None:
        """Write the ledger."""
        if not self.is_over:
            self._note(seconds=self._seconds_played())
        self.ledger.save_beside(self.path)

    def _note(self, **facts: object) -> None:
        self.ledger = self.ledger.model_copy(update=facts)

    def _seconds_played(self) -> float:
        return min(self._seconds(), 60 * (self.minutes or math.inf))

    def _seconds(self) -> float:
        return round(max(time.monotonic() - self._start, 0), 3)

    def _outlook(self) -> str:
        if self.is_over:
            return f"{_ENDINGS.get(self.ledger.ending, '')} The episode is over.".lstrip()
        return f"Steps left: {self.max_steps - self.ledger.steps}." if self.max_steps else ""

    def _play_turn(
        self, requests: Sequence[Request], text: str
    ) -> tuple[list[_Played], Sequence[Request]]:
        """The calls that were carried out, and those that were not."""
        played: list[_Played] = []
        for request in requests[:MAX_CALLS_A_TURN]:
            if not (self.is_over or (played and self.prompt.turn_is_one_step)):
                self._check_budget()
                self.count(steps=int(not self.is_over))
            if request.name == "finish":
                self.finish(request.arguments)
            if self.is_over:
                break
            played.append(self._carry_out(request, "" if played else text, bool(played)))
        self._check_budget()
        if self._idle == MOST_IDLE_TURNS and not self.max_steps:
            self.finish(text)
        return played, requests[len(played) :]

    def _check_budget(self) -> None:
        if self.ledger.steps == self.max_steps or self._calls >= MAX_CALLS:
            self.end("out_of_steps")

    def _carry_out(self, request: Request, text: str, same_turn: bool) -> _Played:
        self._calls += 1
        self._idle = self._idle + 1 if request is _PASS else 0
        self.count(idle_turns=int(request is _PASS))
        name, arguments, fault = request if request is _PASS else self._screen(request)
        reply, entry = self.start().carry_out(name, arguments, text[:_MOST_KEPT], same_turn)
        answer = self.prompt.answer(name, arguments, reply)
        if self.prompt.is_solved:
            self.end("solved")
        return _Played(entry, Answer(fault, is_error=True) if fault else answer)

    def _screen(self, request: Request) -> Request:
        """A call in the form that is recorded, with the model's mistake in it if there is one."""
        name, arguments, fault = request.name[:100], plain(request.arguments), request.fault
        written = _written(arguments)
        if len(written) > MAX_CHARACTERS:
            fault = f"The arguments are over the limit of {MAX_CHARACTERS:,} characters."
        if fault:  # the environment refuses arguments that are text, now and in every replay
            self.count(malformed_calls=1)
            return Request(name, written[:_MOST_KEPT], f"error: {fault}")
        if name not in self._listed:
            offered = ", ".join(tool["name"] for tool in self.prompt.tools)
            return Request(name, arguments, f"error: There is no tool {name!r}. Use {offered}.")
        return Request(name, arguments)

    def _decline(self, request: Request) -> Answer:
        if request.name == "finish" and self.ledger.ending == "finished":
            return Answer("Finished.")
        reason = "the episode is over" if self.is_over else f"a turn holds {MAX_CALLS_A_TURN} calls"
        return Answer(f"Not carried out: {reason}.", is_error=True)

    def _record(
        self, played: list[_Played], answers: list[Answer], unplayed: Sequence[Request]
    ) -> None:
        is_sent = self._hears_the_end or not (self.is_over or self._is_one_shot)
        try:
            for each, answer in zip(played, answers, strict=False):
                skipped = tuple(map(_as_sent, unplayed)) if each is played[-1] else ()
                self.start().keep(each.entry, answer.text if is_sent else "", skipped)
        except InputError:  # the recording cannot be written, so no ending of this turn stands
            self._note(ending="interrupted")
            self.is_over = True
            raise


def new_recording_path(folder: Path, task: str) -> Path:
    """The path of a new attempt. None replaces another, and a task's sort by their start."""
    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%f")
    return folder / f"{safe_name(task)}.{moment}-{secrets.token_hex(2)}.jsonl"


def name_of(instance: Instance) -> str:
    """A task's name in ledgers and file names. It holds no path, since folders move."""
    if own := instance.keywords.get(find(instance.env_id).family.own_file or ""):
        return f"{Path(own).name} {instance.label}"
    if isinstance(instance.label, str):
        return instance.label
    return f"{instance.env_id} {instance.split} {instance.label}"


def rehearse(
    instances: Sequence[Instance], settings: AgentSettings
) -> list[tuple[Header, str | None]]:
    """Start every named task and the first of a pool, and give each one's header and `manual_id`.

    A task that cannot be played raises.
    """
    envs: dict[str, Env] = {}
    started = []
    for instance in instances:
        if instance.env_id not in envs:
            envs[instance.env_id] = make_env(instance, settings)
        elif not isinstance(instance.label, str):
            continue
        env, prompt = envs[instance.env_id], prompt_for(find(instance.env_id))
        started.append((_reset(env, instance), prompt(env.unwrapped).manual_id()))
    return started


def make_env(instance: Instance, settings: AgentSettings) -> Env:
    """The environment in which a model plays an instance. It has not been reset."""
    entry = find(instance.env_id)
    prompt, own = prompt_for(entry), entry.family.own_file
    chosen_by = dict.fromkeys(["domain", "difficulty", *entry.keywords], "the id")
    chosen_by |= {"max_steps": "--max-steps", "split": "--instances"}
    chosen_by |= {own: f"--{own}"} if own else {}
    for key in sorted(settings.keywords.keys() & chosen_by.keys()):
        raise InputError(f"--keyword: {key} is chosen by {chosen_by[key]}.")
    if settings.is_one_shot and not prompt.shows_picture:
        raise InputError(
            f"The one-shot mode is CHAIN's. In {entry.family_name} a model has to look first."
        )
    keywords = prompt.env_keywords(settings.max_steps) | instance.keywords | settings.keywords
    try:
        return gymnasium.make(instance.env_id, **keywords)
    except TypeError as error:
        raise InputError(f"--keyword: {str(error).partition(' was raised')[0]}.") from None


def _reset(env: Env, instance: Instance) -> Header:
    env.reset(seed=_SEED, options=instance.options)
    return Header.of(env, _SEED, instance.options)


def _as_sent(request: Request) -> str:
    return f"{request.name} {_written(request.arguments)}"[:MAX_CHARACTERS]


def _written(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(plain(arguments))
