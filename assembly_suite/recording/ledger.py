"""The file beside a recording that says who played, at what cost, and how the episode ended."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from assembly_suite.validation import Description, Real, Whole
from assembly_suite.writing import write_json

SUFFIX = ".ledger.json"

Ending = Literal[
    "solved", "finished", "out_of_steps", "out_of_tokens", "timeout", "failed", "interrupted"
]
Claim = Literal["completed", "partial", "unable"]
Count = Annotated[Whole, Field(ge=0)]

EXECUTION_FAILURES = ("out_of_tokens", "timeout", "failed", "interrupted")


class Ledger(Description):
    """Who played a recorded episode, at what cost, and how it ended."""

    format: Literal["assembly-ledger"] = "assembly-ledger"
    version: Literal[1, 2] = 2
    task: str
    epoch: Annotated[Whole, Field(ge=1)] | None = None  # None over MCP: each episode is a run
    conditions: dict[str, Any]  # the model and its settings
    ending: Ending = "interrupted"  # what a kill leaves standing
    error: str | None = None  # the type alone, since a provider's message may quote a key
    steps: Count = 0
    seconds: Annotated[Real, Field(ge=0)] = 0
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cached_tokens: Count | None = None  # of the input. Version 1 did not count them
    cache_write_tokens: Count | None = None  # of the input too
    retries: Count = 0
    idle_turns: Count = 0
    malformed_calls: Count = 0
    claim: Claim | None = None
    closing: str | None = None
    manual_id: str | None = None  # a fingerprint of the words and pages that came with the task
    last_words: str | None = None  # a last turn of which no call was carried out

    @classmethod
    def beside(cls, recording: Path) -> Self | None:
        """Read the ledger of a recording, if it has one."""
        path = recording.with_suffix(SUFFIX)
        return cls.load(path) if path.exists() else None

    def save_beside(self, recording: Path) -> None:
        """Write this as the ledger of a recording, in place of any earlier one."""
        write_json(recording.with_suffix(SUFFIX), self.model_dump(), overwrite=True)


def run_of(recording: Path) -> str:
    """Name the run that a recording belongs to.

    Two recordings of a task share a run only if one is a retry of the other, and so replaces it.
    """
    ledger, place = Ledger.beside(recording), recording.resolve()
    return f"{place.parent}, epoch {ledger.epoch}" if ledger and ledger.epoch else str(place)
