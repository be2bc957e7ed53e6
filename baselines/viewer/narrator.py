"""What each environment has to say about an episode."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.recording import Entry, Recording, plain

Pixels = NDArray[np.uint8]
Figures = dict[str, float | int | bool | None]

PICTURE_SIZE = (600, 800)
LINE_WIDTH = 56


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    is_fault: bool = False
    colour: str | None = None  # in CSS's notation


@dataclass(frozen=True)
class Action:
    name: str
    arguments: str = ""
    rows: list[Row] = field(default_factory=list)
    is_refused: bool = False


@dataclass(frozen=True)
class Verdict:
    """A score that is too slow to give at each step."""

    figures: Figures
    rows: list[Row]


class Narrator(ABC):
    """Holds the restarted `env`, and describes it as it stands."""

    plotted = "progress"  # the figure that is drawn over the slider
    step_word = "call"
    steps_per_second = 2
    env: Any

    @abstractmethod
    def __init__(self, recording: Recording, **keywords: Any) -> None: ...

    @abstractmethod
    def picture(self) -> Pixels: ...

    @abstractmethod
    def figures(self) -> Figures: ...

    def task(self) -> str:
        return str(self.env.unwrapped.instructions)

    def action(self, entry: Entry) -> Action:
        """Asked before the call is carried out."""
        name = entry.name if isinstance(entry.name, str) else json.dumps(plain(entry.name))
        arguments = entry.arguments  # text is what a model wrote where JSON should have been
        if not isinstance(arguments, str):
            arguments = "" if arguments in (None, {}) else pretty(plain(arguments))
        rows = [Row("not carried out", call) for call in entry.skipped]
        is_refused = "error" in entry.reply or entry.reply.get("status") == "error"
        return Action(name, arguments, rows, is_refused)

    def legend(self) -> list[Row]:
        return []

    def verdict(self) -> Verdict | None:
        return None


def pretty(value: Any, indent: str = "") -> str:
    """JSON, in which only long objects are spread out, so that a vector keeps to its line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if len(inner + flat) <= LINE_WIDTH:
        return flat
    if isinstance(value, dict) and value:
        lines = [f"{inner}{pretty(key)}: {pretty(each, inner)}" for key, each in value.items()]
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        lines = [inner + pretty(each, inner) for each in value]
    else:
        return flat
    return "\n".join([flat[0], ",\n".join(lines), indent + flat[-1]])
