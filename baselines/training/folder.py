"""A run's folder: which job it belongs to, and who may write to it."""

import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import filelock

from assembly_suite import __version__
from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.validation import Description
from assembly_suite.writing import DRAFT_SUFFIX, check_destination, write_json, writing_to
from baselines.training.grid_task import SEED_RULE
from baselines.training.job import Job, StoredJob
from baselines.training.result import MAX_RECORD_BYTES, RUN_FILE

_LOCK_FILE = ".lock"


class RunFile(Description):
    format: Literal["assembly-training-run"] = "assembly-training-run"
    version: Literal[1] = 1
    job: StoredJob
    training_seeds: str
    versions: dict[str, str]


def check_folder(folder: Path, job: Job, resume: bool) -> None:
    """Refuse a folder that is neither empty nor, with `resume`, this very job's."""
    path = folder / RUN_FILE
    check_destination(path, overwrite=True)
    names = {each.name for each in folder.glob("*")}
    if all(name == _LOCK_FILE or name.endswith(DRAFT_SUFFIX) for name in names):
        return
    if RUN_FILE not in names:
        raise InputError(f"{folder}: is not empty, and holds no run. Choose another folder.")
    if not resume:
        raise InputError(f"{folder}: holds a run. Choose another folder, or pass --resume.")
    stored = RunFile.parse(read_document(path, MAX_RECORD_BYTES), str(path))
    require_same_job(folder, stored.job, job)


def require_same_job(path: Path, stored: StoredJob, job: Job) -> None:
    if change := job.difference_from(stored):
        raise InputError(
            f"{path}: belongs to another run, which differs in {change}. "
            "Resume with the same command, or choose another folder."
        )


@contextmanager
def claim(folder: Path, job: Job, resume: bool) -> Iterator[None]:
    """Hold a checked `folder` for `job`. The system frees the lock if the process is killed."""
    with _lock(folder):
        check_folder(folder, job, resume)  # again, now that no one else can write
        with writing_to(folder):
            for draft in folder.glob(f".{'[0-9a-f]' * 32}{DRAFT_SUFFIX}"):  # left by a kill
                draft.unlink()
        if not (folder / RUN_FILE).exists():
            write_json(folder / RUN_FILE, _describe(job).model_dump())
        yield


def _lock(folder: Path) -> AbstractContextManager[object]:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            return filelock.FileLock(folder / _LOCK_FILE).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"{folder}: another process is training here. Choose another."
            ) from None


def _describe(job: Job) -> RunFile:
    return RunFile(job=job.stored(), training_seeds=SEED_RULE, versions=library_versions())


def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "numpy", "numba", "gymnasium")}
    return {"assembly-suite": __version__, "python": platform.python_version(), **libraries}
