"""A folder of one model's episodes, which a later command may resume."""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from assembly_suite.errors import InputError
from assembly_suite.recording import safe_name
from assembly_suite.recording.ledger import Ledger
from baselines.differences import difference

_WORTH_ANOTHER_TRY = ("failed", "interrupted")  # the other endings are the model's own doing


def usual_folder(model: object) -> Path:
    return Path("episodes", safe_name(str(model)))


def new_recording_path(folder: Path, task: str) -> Path:
    """No attempt replaces another, and those at one task sort by their start."""
    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S%f")
    return folder / f"{safe_name(task)}.{moment}-{secrets.token_hex(2)}.jsonl"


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
