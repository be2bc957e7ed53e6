"""The file beside a recording that says who played, at what cost, and how the episode ended."""

import re
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.validation import Description, Real, Whole
from assembly_suite.writing import write_json
from baselines.campaign.runs import difference

SUFFIX = ".ledger.json"

Ending = Literal[
    "solved", "finished", "out_of_steps", "out_of_tokens", "timeout", "failed", "interrupted"
]
Claim = Literal["completed", "partial", "unable"]
Count = Annotated[Whole, Field(ge=0)]

EXECUTION_FAILURES = ("out_of_tokens", "timeout", "failed", "interrupted")
_WORTH_ANOTHER_TRY = ("failed", "interrupted")  # the other endings are the model's own doing
_LONGEST_STEM = 80


class Ledger(Description):
    format: Literal["assembly-ledger"] = "assembly-ledger"
    version: Literal[1] = 1
    task: str
    epoch: Count | None = None  # None over MCP, where every episode is a run of its own
    conditions: dict[str, Any]  # the model and its settings
    ending: Ending = "interrupted"  # what a kill leaves standing
    error: str | None = None  # the type alone, since a provider's message may quote a key
    steps: Count = 0
    seconds: Annotated[Real, Field(ge=0)] = 0
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    retries: Count = 0
    idle_turns: Count = 0
    malformed_calls: Count = 0
    claim: Claim | None = None
    closing: str | None = None

    @classmethod
    def beside(cls, recording: Path) -> Self | None:
        path = recording.with_suffix(SUFFIX)
        return cls.parse(read_document(path), str(path)) if path.exists() else None

    def save_beside(self, recording: Path) -> None:
        write_json(recording.with_suffix(SUFFIX), self.model_dump(), overwrite=True)


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name)[-_LONGEST_STEM:].strip("-") or "task"


def new_recording_path(folder: Path, task: str) -> Path:
    """No attempt replaces another, and those at one task sort by their start."""
    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%f")
    return folder / f"{slug(task)}.{moment}-{secrets.token_hex(2)}.jsonl"


def finished_runs(folder: Path, conditions: dict[str, Any]) -> dict[tuple[str, int | None], Path]:
    """The recordings that need not be played again, by task and epoch."""
    latest = {}
    for path in sorted(folder.glob("*.jsonl")):
        if ledger := Ledger.beside(path):
            if change := difference(ledger.conditions, conditions):
                raise InputError(
                    f"{folder}: its episodes and these differ in {change}. Choose another --out."
                )
            latest[ledger.task, ledger.epoch] = path, ledger.ending
    return {run: path for run, (path, ending) in latest.items() if ending not in _WORTH_ANOTHER_TRY}
