"""A job with its folder: where it goes, whether it is done, and how it ended."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.writing import check_destination
from baselines.training.job import Job
from baselines.training.result import RESULT_FILE, read_result

Trainer = Callable[[Job, Path, str, Callable[[int], None] | None], None]


@dataclass(frozen=True)
class Run:
    job: Job
    campaign_folder: Path

    @property
    def name(self) -> str:
        return f"{self.job.id}/{self.job.algorithm}/seed-{self.job.seed}"

    @property
    def folder(self) -> Path:
        return self.campaign_folder / self.name

    def is_finished(self) -> bool:
        """Whether the folder has this job's result. Another job's is an error."""
        path = self.folder / RESULT_FILE
        if not path.is_file():
            check_destination(path, overwrite=False)
            return False
        if change := self.job.difference_from(read_result(path)):
            raise InputError(
                f"{self.folder}: holds a finished run that differs from this campaign's in "
                f"{change}. Choose another --out, or move that run away."
            )
        return True


@dataclass(frozen=True)
class Outcome:
    run: Run
    failure: str | None = None


def train(job: Job, folder: Path, device: str, progress: Callable[[int], None] | None) -> None:
    """Start or continue a run. Only the process that calls this needs torch."""
    from baselines.training.loop import run_job

    run_job(job, folder, resume=True, device=device, progress=progress)


def explain(error: BaseException) -> str:
    """A user's mistake needs only its message. Anything else needs its traceback."""
    if isinstance(error, InputError):
        return str(error)
    return "".join(traceback.format_exception(error)).rstrip()
