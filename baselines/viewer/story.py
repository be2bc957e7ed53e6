"""Replay a recording, and collect all that its page shows."""

import itertools
import json
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from assembly_suite.errors import InputError
from assembly_suite.recording import Entry, Header, Recording, plain, replies
from assembly_suite.recording.ledger import Ledger
from assembly_suite.registry import find
from baselines.viewer.album import Album
from baselines.viewer.narrator import Action, Figures, Narrator, pretty

MAX_CALLS = 2_000
MAX_PAGE_BYTES = 50_000_000

_NARRATORS = {  # by name, so that a page imports only its own environment
    "AssemblyGrid": "baselines.viewer.grid:GridNarrator",
    "AssemblyWorld": "baselines.viewer.world:WorldNarrator",
    "CHAIN": "baselines.viewer.chain:ChainNarrator",
}


@dataclass(frozen=True)
class Step:
    """The state after `number` calls, and the last of them."""

    number: int
    picture: int  # pictures are numbers in the album
    figures: Figures
    action: Action | None = None
    text: str | None = None
    reply: str = ""
    was_read: bool = False  # whether `reply` is what a model was sent, and not the environment's
    reply_pictures: list[int] = field(default_factory=list)
    seconds: float = 0.0


def tell(
    recording: Recording, span: range | None, ledger: Ledger | None, **keywords: Any
) -> dict[str, Any]:
    """The page's data. `span` is of calls, counted from 0, and `keywords` replace recorded ones."""
    total = len(recording.calls)
    span = _check_span(span, total, recording.origin)
    recording = replace(recording, calls=recording.calls[: span.stop])
    narrator, album = _narrator_for(recording, keywords), Album()
    task = recording.header.prompt or narrator.task()
    steps, size = [], 0
    for step in _steps(narrator, recording, span.start, album):
        steps.append(asdict(step))
        size += len(json.dumps(steps[-1]))
        if size + album.size > MAX_PAGE_BYTES:
            raise InputError(
                f"{recording.origin}: its page would be over the limit of {MAX_PAGE_BYTES:,} "
                f"bytes at step {step.number}. Show a part of it with --steps A:B."
            )
    verdict = narrator.verdict()
    return {
        "title": recording.header.env_id,
        "subtitle": _subtitle(recording.header, recording.origin),
        "task": task,
        "legend": [asdict(row) for row in narrator.legend()],
        "plotted": narrator.plotted,
        "step_word": narrator.step_word,
        "steps_per_second": narrator.steps_per_second,
        "total": total,
        "steps": steps,
        "verdict": verdict and asdict(verdict),
        "ending": _ending(ledger) if ledger and span.stop == total else None,
        "pictures": album.addresses,
    }


def _check_span(span: range | None, total: int, origin: str) -> range:
    if span is not None and span.start >= total:
        raise InputError(f"{origin}: has {total:,} steps. Start --steps below that.")
    span = range(total) if span is None else range(span.start, min(span.stop, total))
    if len(span) > MAX_CALLS:
        raise InputError(
            f"{origin}: a page holds {MAX_CALLS:,} steps, not {len(span):,}. "
            f"Show a part, such as --steps {span.start}:{span.start + MAX_CALLS}."
        )
    return span


def _narrator_for(recording: Recording, keywords: dict[str, Any]) -> Narrator:
    try:
        environment = find(recording.header.env_id).environment
    except InputError as error:
        raise InputError(f"{recording.origin}: {error}") from None
    kind: type[Narrator] = pkgutil.resolve_name(_NARRATORS[environment])
    return kind(recording, **keywords)


def _steps(narrator: Narrator, recording: Recording, first: int, album: Album) -> Iterator[Step]:
    answers = replies(narrator.env, recording)
    for _ in itertools.islice(answers, first):
        pass
    yield Step(first, album.add_drawing(narrator.picture()), narrator.figures())
    for number, entry in enumerate(recording.calls[first:], start=first + 1):
        action = narrator.action(entry)
        blocks, reply = next(answers).get("content", ()), _reply(entry)
        yield Step(
            number,
            album.add_drawing(narrator.picture()),
            narrator.figures(),
            action,
            entry.text,
            reply,
            entry.read is not None,
            [
                album.add_file(block["data"])
                for block in blocks
                if reply and block["type"] == "image"
            ],
            entry.time,
        )


def _reply(entry: Entry) -> str:
    if entry.read is not None:
        return entry.read
    # Version 1 kept idle turns and unknown tools under names in brackets, with no model's reply.
    is_stand_in = isinstance(entry.name, str) and entry.name.startswith("(")
    return "" if is_stand_in else pretty(plain(entry.reply))


def _ending(ledger: Ledger) -> dict[str, str]:
    """How a model's episode ended, and its closing message: prose, or the object it gave."""
    closing: Any = ledger.closing
    with suppress(ValueError, RecursionError):  # a long one was cut short
        closing = json.loads(closing or "null")
    message = closing if isinstance(closing, str) else pretty(plain(closing))
    said = "\n".join(filter(None, [ledger.last_words, message if closing else ""]))
    return {"reason": ledger.ending.replace("_", " "), "closing": said}


def _subtitle(header: Header, origin: str) -> str:
    named = ("task", "level", "instance")
    start = [f"{key} {header.options[key]}" for key in named if key in header.options]
    return " · ".join([*(start or [f"seed {header.seed}"]), Path(origin).name])
