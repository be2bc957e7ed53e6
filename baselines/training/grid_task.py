"""AssemblyGrid as a `Task`. It steps the batch itself, as it needs no vector env's observations."""

import numpy as np
from numpy.typing import NDArray

from assemblygrid import Packed, Packer
from assemblygrid.batch.loops import Floats, Integers
from assemblygrid.batch.worlds import Batch
from baselines.training.job import Job
from baselines.training.rollout import Flags, Sizes

SEED_RULE = "(seed + 1) << 96 | round << 32 | env"


def training_seed(seed: int, round_number: int, env: int) -> int:
    """No two runs share one, and all lie far above the seeds of the paper's instances."""
    return (seed + 1) << 96 | round_number << 32 | env


def sizes_of(job: Job) -> Sizes:
    one = Batch(job.blueprint)
    return Sizes(Packer.context_width, Packer.option_width, one.state_size, one.robot_count)


class GridTask:
    def __init__(self, job: Job) -> None:
        settings, self._seed, self.sizes = job.settings, job.seed, sizes_of(job)
        self._batch = Batch(job.blueprint, settings.num_envs, "compact", settings.reward)
        self._packer = Packer(self._batch, settings.prune_actions)
        self.restarting: Flags = np.zeros(settings.num_envs, bool)
        self.deliveries: list[int] = []  # of each episode that has ended in this round
        self._compile()

    def _compile(self) -> None:
        """Use each kernel once, so that compiling does not count as training time."""
        self.start_round(0)
        packed = self.packed()
        self.step(packed, np.zeros_like(packed.places))
        self.states()
        self.contexts()

    def start_round(self, number: int) -> None:
        batch = self._batch
        seeds = [training_seed(self._seed, number, env) for env in range(batch.size)]
        batch.start_seeds(batch.everyone, seeds)
        self.restarting, self.deliveries = np.zeros_like(self.restarting), []

    def packed(self) -> Packed:
        return self._packer()

    def states(self) -> Floats:
        return self._batch.states(self._batch.everyone)

    def contexts(self) -> Floats:
        return self._packer.contexts()

    def step(self, packed: Packed, choices: Integers) -> tuple[NDArray[np.float64], Flags]:
        batch = self._batch
        batch.set_actions(packed.joint_action(choices), batch.actions.shape)
        if self.restarting.any():
            batch.reset(batch.everyone[self.restarting])
        batch.step(batch.everyone[~self.restarting])
        self.restarting = batch.ended()
        self.deliveries += batch.info["delivered"][self.restarting].tolist()
        return batch.outcomes["reward"].copy(), batch.outcomes["terminated"].copy()
