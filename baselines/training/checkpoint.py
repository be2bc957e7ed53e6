"""All that a run needs to go on from the end of a round."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

from torch import Tensor

from assembly_suite.errors import InputError
from assemblygrid.observation.packed import FEATURE_LAYOUT
from baselines.training.folder import require_same_job
from baselines.training.job import StoredJob
from baselines.training.learner import Learner
from baselines.training.result import CurvePoint, Seconds, Tally
from baselines.training.tensor_files import Header, load_tensors, save_tensors
from baselines.training.trainer import Trainer

CHECKPOINT_FILE = "checkpoint.safetensors"


class CheckpointHeader(Header):
    format: Literal["assembly-checkpoint"] = "assembly-checkpoint"
    job: StoredJob
    steps: Tally
    rounds: Tally
    cpu_seconds: Seconds
    curve: tuple[CurvePoint, ...]


def save_checkpoint(folder: Path, trainer: Trainer) -> None:
    tensors = {f"learner/{key}": value for key, value in trainer.learner.state_dict().items()}
    for number, moments in trainer.learner.optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{key}": value for key, value in moments.items()}
    header = CheckpointHeader(
        feature_layout=FEATURE_LAYOUT,
        job=trainer.job.stored(),
        steps=trainer.steps,
        rounds=trainer.rounds,
        cpu_seconds=trainer.cpu_seconds,
        curve=tuple(trainer.curve),
    )
    save_tensors(folder / CHECKPOINT_FILE, tensors, header)


def load_checkpoint(folder: Path, trainer: Trainer) -> None:
    """Bring `trainer` to the folder's checkpoint, if there is one."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        return
    tensors, header = load_tensors(path, CheckpointHeader)
    require_same_job(path, header.job, trainer.job)
    try:
        _restore(trainer.learner, tensors)
    except (ValueError, RuntimeError):
        raise InputError(f"{path}: its content does not fit this run.") from None
    trainer.steps, trainer.rounds = header.steps, header.rounds
    trainer.cpu_seconds, trainer.curve = header.cpu_seconds, list(header.curve)


def _restore(learner: Learner, tensors: dict[str, Tensor]) -> None:
    weights = {}
    moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in tensors.items():
        match name.split("/"):
            case ["optimiser", number, key]:
                moments[int(number)][key] = tensor
            case _:
                weights[name.removeprefix("learner/")] = tensor
    learner.load_state_dict(weights)
    learner.optimiser.load_state_dict(learner.optimiser.state_dict() | {"state": moments})
