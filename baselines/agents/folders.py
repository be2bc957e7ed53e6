"""A folder of one model's episodes, which a later command may resume."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from assembly_suite.errors import InputError
from assembly_suite.recording import Header, read_recording, safe_name
from assembly_suite.recording.files import OWN_FILE_KEYWORDS
from assembly_suite.recording.ledger import Ledger
from assembly_suite.validation import difference
from assembly_suite.writing import writing_to

_WORTH_ANOTHER_TRY = ("failed", "interrupted")  # the other endings are the model's own doing


def usual_folder(model: object) -> Path:
    """The folder of a model's episodes, if none is given."""
    return Path("episodes", safe_name(str(model)))


class EpisodeFolder:
    """The episodes that a folder holds. One that was played under other conditions is refused.

    If `exclusive`, no other command may fill the folder until `close`.
    """

    def __init__(self, path: Path, conditions: dict[str, Any], exclusive: bool = True) -> None:
        self.path = path.absolute()
        self.provider_errors: Counter[str] = Counter()
        self.fault: InputError | None = None  # after which no episode may start
        self._lock = _acquire(path) if exclusive else None
        self._ids: dict[str, tuple[str | None, str | None]] = {}  # of the task and its manual
        self._names: dict[str, str] = {}
        self._finished: dict[tuple[str, int | None], Path | None] = {}
        try:
            for recording in sorted(self.path.glob("*.jsonl")):
                if ledger := Ledger.beside(recording):
                    self._add(recording, ledger, conditions)
        except InputError:
            self.close()
            raise

    def _add(self, recording: Path, ledger: Ledger, conditions: dict[str, Any]) -> None:
        if change := difference(ledger.conditions, conditions):
            raise InputError(
                f"{self.path}: its episodes and these differ in {change}. Choose another --out."
            )
        header = read_recording(recording, most_calls=0).header
        self._ids[_origin(header)] = header.task_id, ledger.manual_id
        self._names[_task(header)] = ledger.task
        is_finished = ledger.ending not in _WORTH_ANOTHER_TRY
        self._finished[_task(header), ledger.epoch] = recording if is_finished else None

    def earlier_name(self, header: Header) -> str | None:
        """The name that a task had here. Under it, a retry sorts after what it replaces."""
        return self._names.get(_task(header))

    def check_unchanged(self, header: Header, manual_id: str | None) -> None:
        """Refuse a task that was edited, since its earlier episodes cannot stand for it."""
        task_id, earlier = self._ids.get(_origin(header), (header.task_id, None))
        if task_id != header.task_id or earlier not in (None, manual_id):
            own = (header.keywords[key] for key in OWN_FILE_KEYWORDS if key in header.keywords)
            raise InputError(
                f"{self.path}: {next(own, header.env_id)} has changed since these episodes were "
                "played. Restore it, or choose another --out."
            )

    def finished(self, header: Header, epoch: int) -> Path | None:
        """The recording of this run, if it need not be played again."""
        return self._finished.get((_task(header), epoch))

    def close(self) -> None:
        """Let other commands fill the folder."""
        if self._lock:
            self._lock.release(force=True)


def _acquire(folder: Path) -> BaseFileLock:
    """The system lets go of the lock when its process ends, so a kill leaves none behind."""
    lock = FileLock(folder.absolute() / ".lock", timeout=0, thread_local=False, is_singleton=True)
    with writing_to(folder):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{folder}: another command is playing into it. Wait, or choose another --out."
            ) from None
    return lock


def _task(header: Header) -> str:
    """What was played, wherever its file lay."""
    return json.dumps([header.task_id, header.options])


def _origin(header: Header) -> str:
    """Where a task came from, whatever it held."""
    own = [header.keywords.get(key) for key in OWN_FILE_KEYWORDS]
    places = [str(Path(place).resolve()) for place in own if isinstance(place, str)]
    return json.dumps([header.env_id, places, header.keywords.get("split"), header.options])
