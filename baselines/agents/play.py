"""One episode as a model plays it: listed tools only, within the budgets, and all on disk."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import gymnasium

from assembly_suite.errors import InputError
from assembly_suite.recording import Env, Recorder, plain
from assembly_suite.recording.ledger import Claim, Ending, Ledger
from assembly_suite.tools import Reply
from baselines.agents.folders import new_recording_path
from baselines.agents.guides import Answer, guide_for
from baselines.agents.settings import MAX_CALLS, Settings
from baselines.suites import Instance, name_of

NO_CALL = "(no call)"  # what a recording has for a turn without one
MAX_CALLS_A_TURN = 100
MAX_CHARACTERS = 20_000  # of a call's arguments, and of the words kept with it
PUZZLE_IMAGE_SIZE = (900, 1200)  # the paper's
_SEED = 0  # every task is named, so chance has no part

_CHOSEN_BY = {
    "domain": "the id",
    "difficulty": "the id",
    "task": "--task",
    "puzzle": "--puzzle",
    "max_steps": "--max-steps",  # AssemblyWorld's own would not limit the tools
}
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


class Play:
    """Nothing is written, and no clock runs, before `start`."""

    def __init__(
        self, instance: Instance, settings: Settings, folder: Path, ledger: Ledger
    ) -> None:
        self.ledger, self.path = ledger, new_recording_path(folder, name_of(instance))
        self._env, self._options = _open(instance, settings), instance.options
        self.guide = guide = guide_for(instance.env_id, self._env.unwrapped)
        self.max_steps = settings.max_steps or guide.max_steps
        self.minutes = settings.minutes or guide.minutes
        self._token_budget = settings.token_budget or guide.token_budget or math.inf
        self._listed = {tool["name"] for tool in guide.tools}
        self._recorder: Recorder | None = None
        self._start, self._calls = math.inf, 0
        self.is_over = False

    def start(self) -> Recorder:
        if self._recorder is None:
            self.save()
            self._recorder = Recorder(self._env, self.path, seed=_SEED, options=self._options)
            self._start = time.monotonic()
        return self._recorder

    def task(self, step: str) -> str:
        """The task with its budgets. `step` says what counts as one."""
        lines = [self.guide.task()]
        if self.max_steps:
            lines.append(f"You have {self.max_steps} steps. {step}")
        if self.minutes:
            lines.append(f"You have {self.minutes:g} minutes.")
        return "\n".join(lines)

    def outlook(self) -> str:
        if self.is_over:
            return f"{_ENDINGS.get(self.ledger.ending, '')} The episode is over.".lstrip()
        return f"Steps left: {self.max_steps - self.ledger.steps}." if self.max_steps else ""

    def step(self, requests: Sequence[Request], text: str = "") -> list[Answer]:
        """Carry out any number of calls for the price of one step. `text` came with them."""
        self.start()
        self.check_clock()
        if not self.is_over:
            self.count(steps=1, idle_turns=int(not requests))
            if not requests:
                self._record(NO_CALL, {}, text)
        answers = [self._answer(request, text, number) for number, request in enumerate(requests)]
        if self.ledger.steps == self.max_steps or self._calls >= MAX_CALLS:
            self.end("out_of_steps")
        return answers

    def count(self, **amounts: int) -> None:
        self._note(**{key: (getattr(self.ledger, key) or 0) + add for key, add in amounts.items()})

    def spend(self, input_tokens: int, output_tokens: int) -> None:
        self.count(input_tokens=input_tokens, output_tokens=output_tokens)
        if (self.ledger.input_tokens or 0) + (self.ledger.output_tokens or 0) > self._token_budget:
            self.end("out_of_tokens")

    def check_clock(self) -> None:
        if self.minutes and self._seconds() > 60 * self.minutes:
            self.end("timeout")

    def finish(self, closing: Any) -> None:
        status = closing.get("status") if isinstance(closing, Mapping) else None
        claim = status if status in get_args(Claim) else None
        self.end("finished", claim=claim, closing=json.dumps(plain(closing))[:MAX_CHARACTERS])

    def end(self, ending: Ending, **notes: str | None) -> None:
        """The first ending stands."""
        if not self.is_over:
            self._note(ending=ending, seconds=self._seconds_played(), **notes)
            self.is_over = True  # even if the ledger cannot be written
            self.save()

    def save(self) -> None:
        if not self.is_over:
            self._note(seconds=self._seconds_played())
        self.ledger.save_beside(self.path)

    def _note(self, **facts: object) -> None:
        self.ledger = self.ledger.model_copy(update=facts)

    def _seconds_played(self) -> float:
        return min(self._seconds(), 60 * (self.minutes or math.inf))

    def _seconds(self) -> float:
        return round(max(time.monotonic() - self._start, 0), 3)

    def _answer(self, request: Request, text: str, number: int) -> Answer:
        if self.is_over:
            return Answer("Not carried out: the episode is over.", is_error=True)
        if number >= MAX_CALLS_A_TURN:
            return Answer(f"Not carried out: a turn holds {MAX_CALLS_A_TURN} calls.", is_error=True)
        name, arguments, fault = self._screen(request)
        if name == "finish":
            self.finish(arguments)
            return Answer("Finished.")
        reply = self._record(name, arguments, "" if number else text)
        answer = self.guide.answer(name, arguments, reply)
        if self.guide.is_solved:
            self.end("solved")
        return Answer(f"error: {fault}", is_error=True) if fault else answer

    def _screen(self, request: Request) -> Request:
        """Put a bad call in a form that the environment refuses, now and in every replay."""
        name, arguments, fault = request.name[:100], plain(request.arguments), request.fault
        if len(json.dumps(arguments)) > MAX_CHARACTERS:
            fault = f"The arguments are over the limit of {MAX_CHARACTERS:,} characters."
        if fault:
            self.count(malformed_calls=1)
            return Request(name, str(arguments)[:MAX_CHARACTERS], fault)
        if name not in self._listed:
            offered = ", ".join(tool["name"] for tool in self.guide.tools)
            return Request(f"({name})", arguments, f"There is no tool {name!r}. Use {offered}.")
        return Request(name, arguments)

    def _record(self, name: str, arguments: Any, text: str) -> Reply:
        self._calls += 1
        try:
            return self.start().call(name, arguments, text=text[:MAX_CHARACTERS])
        except InputError:  # the recording cannot be written
            self.is_over = True
            raise


def rehearse(instances: Sequence[Instance], settings: Settings) -> None:
    """Start every named task, and the first of a pool, so that one that cannot be played raises."""
    envs: dict[str, Env] = {}
    for instance in instances:
        if instance.env_id not in envs:
            envs[instance.env_id] = _open(instance, settings)
        elif isinstance(instance.label, str):
            envs[instance.env_id].reset(seed=_SEED, options=instance.options)


def _open(instance: Instance, settings: Settings) -> Env:
    for key in sorted(settings.keywords.keys() & _CHOSEN_BY.keys()):
        raise InputError(f"--keyword: {key} is chosen by {_CHOSEN_BY[key]}.")
    keywords = instance.keywords | settings.keywords
    if instance.env_id.startswith("CHAIN"):
        steps = {"max_steps": settings.max_steps} if settings.max_steps else {}
        keywords = {"image_size": PUZZLE_IMAGE_SIZE} | keywords | steps
    elif settings.is_one_shot:
        raise InputError(
            "The one-shot mode is CHAIN's. In AssemblyWorld a model has to look first."
        )
    try:
        env = gymnasium.make(instance.env_id, **keywords)
    except TypeError as error:
        raise InputError(f"--keyword: {str(error).partition(' was raised')[0]}.") from None
    env.reset(seed=_SEED, options=instance.options)
    return env
