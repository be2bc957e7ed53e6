"""AssemblyGrid as a `Task`. It uses the public interface alone, as your own trainer can."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from assemblygrid import Packed, Packer
from assemblygrid.batch.loops import Floats, Integers
from baselines.training.job import Job
from baselines.training.rollout import Flags, Sizes

SEED_RULE = "(seed + 1) << 96 | round << 32 | env"


def training_seed(seed: int, round_number: int, env: int) -> int:
    """No two runs share one, and all lie far above the seeds of the paper's instances."""
    return (seed + 1) << 96 | round_number << 32 | env


class GridTask:
    def __init__(self, job: Job) -> None:
        settings, self._seed = job.settings, job.seed
        make: Any = gymnasium.make_vec
        self._envs = make(
            job.id,
            settings.num_envs,
            observation="compact",
            reward=settings.reward,
            config=settings.cell,
            recipes=settings.recipes,
        )
        self._packer = Packer(self._envs, settings.prune_actions)
        state, robots = self._envs.single_state_space.shape[0], self._envs.action_space.shape[1]
        self.sizes = Sizes(Packer.context_width, Packer.option_width, state, robots)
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
        envs = range(self._envs.num_envs)
        self._envs.reset(seed=[training_seed(self._seed, number, env) for env in envs])
        self.restarting, self.deliveries = np.zeros_like(self.restarting), []

    def packed(self) -> Packed:
        return self._packer()

    def states(self) -> Floats:
        return np.asarray(self._envs.state())

    def contexts(self) -> Floats:
        return self._packer.contexts()

    def step(self, packed: Packed, choices: Integers) -> tuple[NDArray[np.float64], Flags]:
        _, rewards, terminated, truncated, info = self._envs.step(packed.joint_action(choices))
        self.restarting = terminated | truncated
        self.deliveries += info["delivered"][self.restarting].tolist()
        return rewards, terminated
