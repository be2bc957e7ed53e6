"""The files of a run."""

import csv
import io
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from assembly_suite import __version__
from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.writing import atomic_file, check_destination, write_json
from baselines.training.grid_task import SEED_RULE
from baselines.training.job import Job
from baselines.training.result import RUN_FILE
from baselines.training.tensor_files import load_tensors, save_tensors
from baselines.training.trainer import Trainer

CHECKPOINT_FILE, LOG_FILE = "checkpoint.safetensors", "progress.csv"
_LOCK_FILE = ".lock"
_CHECKPOINT_FORMAT = "assembly-checkpoint"


@dataclass
class History:
    cpu_seconds: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)
    log: list[dict[str, float]] = field(default_factory=list)  # a row a round


@contextmanager
def claim(folder: Path, job: Job, resume: bool) -> Iterator[None]:
    """Hold `folder` for `job`. The system frees the lock if the process is killed."""
    check_destination(folder / RUN_FILE, overwrite=True)
    _check_use(folder, job, resume)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: another process is training here. Choose another.") from None
    with lock:
        _check_use(folder, job, resume)  # again, now that no one else can write
        if not (folder / RUN_FILE).exists():
            write_json(folder / RUN_FILE, _run_document(job))
        yield


def _check_use(folder: Path, job: Job, resume: bool) -> None:
    names = [path.name for path in folder.glob("*")]
    if all(name == _LOCK_FILE or name.endswith(".partial") for name in names):
        return
    if RUN_FILE not in names:
        raise InputError(f"{folder}: is not empty, and holds no run. Choose another folder.")
    if not resume:
        raise InputError(f"{folder}: holds a run. Choose another folder, or pass --resume.")
    stored = read_document(folder / RUN_FILE)
    _check_same_job(folder, stored.get("job") if isinstance(stored, dict) else None, job)


def _check_same_job(path: Path, stored: Any, job: Job) -> None:
    if not isinstance(stored, dict) or not isinstance(stored.get("config"), dict):
        raise InputError(f"{path}: does not describe a run.")
    wanted = job.as_mapping()
    theirs, ours = stored | stored["config"], wanted | wanted["config"]
    for key in ours:
        if key != "config" and theirs.get(key) != ours[key]:
            raise InputError(
                f"{path}: belongs to another run, whose {key} is {theirs.get(key)!r} and not "
                f"{ours[key]!r}. Resume with the same command, or choose another folder."
            )


def _run_document(job: Job) -> dict[str, Any]:
    libraries = ("torch", "numpy", "numba", "gymnasium")
    return {
        "format": "assembly-training-run",
        "version": 1,
        "job": job.as_mapping(),
        "training_seeds": SEED_RULE,
        "versions": {
            "assembly-suite": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in libraries},
        },
    }


def save_checkpoint(folder: Path, trainer: Trainer, history: History) -> None:
    tensors = {f"learner/{key}": value for key, value in trainer.learner.state_dict().items()}
    for number, moments in trainer.learner.optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{key}": value for key, value in moments.items()}
    header = {"job": trainer.job.as_mapping(), "steps": trainer.steps, "rounds": trainer.rounds}
    save_tensors(
        folder / CHECKPOINT_FILE, _CHECKPOINT_FORMAT, tensors, header | {"history": asdict(history)}
    )
    _write_log(folder / LOG_FILE, history.log)


def load_checkpoint(folder: Path, trainer: Trainer) -> History:
    """Bring `trainer` to the folder's checkpoint, if there is one."""
    path, learner = folder / CHECKPOINT_FILE, trainer.learner
    if not path.exists():
        return History()
    tensors, header = load_tensors(path, _CHECKPOINT_FORMAT, "job", "steps", "rounds", "history")
    _check_same_job(path, header["job"], trainer.job)
    parts: dict[str, Any] = {"learner": {}, "optimiser": {}}
    try:
        for name, tensor in tensors.items():
            part, *number, key = name.split("/")
            (parts[part].setdefault(int(number[0]), {}) if number else parts[part])[key] = tensor
        learner.load_state_dict(parts["learner"])
        learner.optimiser.load_state_dict(
            learner.optimiser.state_dict() | {"state": parts["optimiser"]}
        )
        trainer.steps, trainer.rounds = int(header["steps"]), int(header["rounds"])
        return History(**header["history"])
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{path}: its content does not fit this run.") from None


def _write_log(path: Path, rows: list[dict[str, float]]) -> None:
    """Written whole, from the checkpoint's rows, so that a resumed run repeats none."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    with atomic_file(path, overwrite=True) as file:
        file.write(text.getvalue().encode())
