"""Run a job from its first step, or its checkpoint, to its result."""

import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

from assembly_suite import __version__
from assembly_suite.errors import InputError
from assembly_suite.writing import write_json
from assemblygrid import TEST_INSTANCES, VALIDATION_INSTANCES
from baselines.evaluation import Protocol, play
from baselines.policies import POLICY_FILE
from baselines.training.folder import History, claim, load_checkpoint, save_checkpoint
from baselines.training.job import Job
from baselines.training.result import RESULT_FILE, CurvePoint, Result
from baselines.training.trained import TrainedActor
from baselines.training.trainer import Trainer

Progress = Callable[[int], None]  # is told the number of steps done


def run_job(
    job: Job, out: Path, resume: bool = False, device: str = "cpu", progress: Progress | None = None
) -> Result:
    with _one_thread():
        trainer = Trainer(job, _find_device(device))
        with claim(out, job, resume):
            if (out / RESULT_FILE).exists():
                return Result.load(out / RESULT_FILE)
            history = load_checkpoint(out, trainer)
            _train(trainer, history, out, progress or (lambda steps: None))
            return _finish(trainer, history, out)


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


def _train(trainer: Trainer, history: History, out: Path, progress: Progress) -> None:
    job = trainer.job
    # TensorBoard forgets what an interrupted run logged after its last checkpoint.
    with SummaryWriter(out / "tensorboard", purge_step=trainer.steps + 1) as board:
        progress(trainer.steps)
        while trainer.steps < job.steps:
            before, start = trainer.steps, time.process_time()
            figures = trainer.play_round()
            history.cpu_seconds += time.process_time() - start
            points = job.settings.validations
            if trainer.steps * points // job.steps > before * points // job.steps:
                delivered = _deliveries(trainer, VALIDATION_INSTANCES)
                history.curve.append({"step": trainer.steps, "delivered": delivered})
                figures["validation_delivered"] = statistics.fmean(delivered)
            for key, value in figures.items():
                board.add_scalar(key, value, trainer.steps)
            history.log.append(
                {"step": trainer.steps, "cpu_seconds": history.cpu_seconds} | figures
            )
            save_checkpoint(out, trainer, history)
            progress(trainer.steps)


def _actor(trainer: Trainer) -> TrainedActor:
    return TrainedActor.of(trainer.learner.actor, trainer.job, trainer.learner.usual_mode)


def _deliveries(
    trainer: Trainer, instances: Iterable[int], mode: str | None = None
) -> tuple[int, ...]:
    protocol = Protocol(trainer.job.blueprint, list(instances))
    episodes = play(protocol, _actor(trainer).as_policy(trainer.job.algorithm, mode))
    return tuple(int(episode.metrics["delivered"] or 0) for episode in episodes)


def _finish(trainer: Trainer, history: History, out: Path) -> Result:
    _actor(trainer).save(out / POLICY_FILE)
    result = Result(
        **trainer.job.as_mapping(),
        suite_version=__version__,
        cpu_seconds=round(history.cpu_seconds, 1),
        usual_mode=trainer.learner.usual_mode,
        curve=tuple(CurvePoint(**point) for point in history.curve),
        greedy=_deliveries(trainer, TEST_INSTANCES, "greedy"),
        sampled=_deliveries(trainer, TEST_INSTANCES, "sampled"),
    )
    write_json(out / RESULT_FILE, result.model_dump(mode="json"))
    return result
