"""Training from Python. torch is imported only once a run starts."""

from collections.abc import Callable
from pathlib import Path

from assembly_suite.importing import require_extra
from assembly_suite.reading import FilePath
from assembly_suite.validation import Source
from baselines.training.job import describe_job
from baselines.training.result import Result


def require_trainers() -> None:
    """Raise `InputError` unless the libraries that training needs are installed."""
    require_extra("train", "torch", "safetensors", "tensorboard", "filelock")


def train(
    algorithm: str,
    env_id: str,
    *,
    steps: int,
    out: FilePath,
    seed: int = 0,
    config: Source | None = None,
    resume: bool = False,
    device: str = "cpu",
    progress: Callable[[int], None] | None = None,
) -> Result:
    """Train "ippo", "mappo" or "qmix" for `steps` ticks, summed over envs, into the folder `out`.

    `config` holds settings, as a mapping or a file. `progress` is told the steps done so far.
    """
    job = describe_job(algorithm, env_id, steps, seed, config)
    require_trainers()
    from baselines.training.trainer import run_job

    return run_job(job, Path(out), resume, device, progress)
