"""Run a job from its first step, or its checkpoint, to its result."""

import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from assembly_suite import __version__
from assembly_suite.errors import InputError
from assembly_suite.writing import write_json
from assemblygrid import TEST_INSTANCES, VALIDATION_INSTANCES
from baselines.evaluation.batched import POLICY_FILE, Protocol, play
from baselines.training.checkpoint import load_checkpoint, save_checkpoint
from baselines.training.folder import check_folder, claim, library_versions
from baselines.training.job import Job
from baselines.training.log import Board, Table
from baselines.training.result import RESULT_FILE, CurvePoint, Result, read_result
from baselines.training.trained import TrainedActor
from baselines.training.trainer import Trainer

Progress = Callable[[int], None]  # is told the number of steps done


def run_job(
    job: Job, out: Path, resume: bool = False, device: str = "cpu", progress: Progress | None = None
) -> Result:
    check_folder(out, job, resume)
    with _one_thread():
        trainer = Trainer(job, _find_device(device))
        with claim(out, job, resume):
            if (out / RESULT_FILE).exists():
                return read_result(out / RESULT_FILE)
            load_checkpoint(out, trainer)
            _train(trainer, out, progress or (lambda steps: None))
            return _finish(trainer, out)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The networks are too small to gain from more, and sums then round alike on every run."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _find_device(name: str) -> torch.device:
    kind, _, index = name.partition(":")
    if name == "cpu" or (
        kind == "cuda" and (index or "0") in map(str, range(torch.cuda.device_count()))
    ):
        return torch.device(name)
    raise InputError(f"There is no device {name!r} here. Use cpu, or cuda where torch has a GPU.")


def _train(trainer: Trainer, out: Path, progress: Progress) -> None:
    job, points = trainer.job, trainer.job.settings.validations
    table, board = Table(out, trainer.steps), Board(out, trainer.steps)
    progress(trainer.steps)
    while trainer.steps < job.steps:
        before = trainer.steps
        figures = trainer.play_round()
        if trainer.steps * points // job.steps > before * points // job.steps:
            delivered = _deliveries(trainer, VALIDATION_INSTANCES)
            trainer.curve.append(CurvePoint(step=trainer.steps, delivered=delivered))
            figures["validation_delivered"] = statistics.fmean(delivered)
        # The logs come first: resuming drops a row too many, but could not restore a missing one.
        table.add({"step": trainer.steps, "cpu_seconds": trainer.cpu_seconds} | figures)
        board.add(trainer.steps, figures)
        save_checkpoint(out, trainer)
        progress(trainer.steps)


def _actor(trainer: Trainer) -> TrainedActor:
    return TrainedActor.of(trainer.learner.actor, trainer.job, trainer.learner.usual_mode)


def _deliveries(
    trainer: Trainer, instances: Iterable[int], mode: str | None = None
) -> tuple[int, ...]:
    protocol = Protocol(trainer.job.blueprint, list(instances))
    episodes = play(protocol, _actor(trainer).as_policy(trainer.job.algorithm, mode))
    return tuple(int(episode.metrics["delivered"] or 0) for episode in episodes)


def _finish(trainer: Trainer, out: Path) -> Result:
    _actor(trainer).save(out / POLICY_FILE)
    result = Result(
        **trainer.job.as_mapping(),
        suite_version=__version__,
        caveat=trainer.job.blueprint.caveat,
        cpu_seconds=round(trainer.cpu_seconds, 1),
        usual_mode=trainer.learner.usual_mode,
        curve=tuple(trainer.curve),
        greedy=_deliveries(trainer, TEST_INSTANCES, "greedy"),
        sampled=_deliveries(trainer, TEST_INSTANCES, "sampled"),
        versions=library_versions(),
    )
    write_json(out / RESULT_FILE, result.model_dump(mode="json"))
    return result
