"""Alternate collecting and learning, in rounds.

A round starts every env, and all randomness, from seeds that follow from its number. So between
rounds the networks and the optimiser are all that there is to save.
"""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from baselines.training.grid_task import GridTask, sizes_of
from baselines.training.ippo import IPPO
from baselines.training.job import Job
from baselines.training.learner import Learner
from baselines.training.mappo import MAPPO
from baselines.training.memory import check_memory
from baselines.training.qmix import QMIX
from baselines.training.result import CurvePoint
from baselines.training.rollout import Sizes, collect

LEARNERS: dict[str, Callable[[Sizes, Any], Learner]] = {"ippo": IPPO, "mappo": MAPPO, "qmix": QMIX}
LONGEST_ROUND = 10_000  # ticks; otherwise a round lasts as long as the horizon


class Trainer:
    def __init__(self, job: Job, device: torch.device) -> None:
        check_memory(job.settings, sizes_of(job))
        self.job, self.device, self.task = job, device, GridTask(job)
        with torch.random.fork_rng([]):
            torch.manual_seed(job.seed)
            self.learner = LEARNERS[job.algorithm](self.task.sizes, job.settings)
        self.learner.start(device)
        self.steps = self.rounds = 0
        self.cpu_seconds = 0.0
        self.curve: list[CurvePoint] = []  # the loop validates, and adds to it

    def play_round(self) -> dict[str, float]:
        """Returns the round's mean figures."""
        job, learner, settings = self.job, self.learner, self.job.settings
        start = time.process_time()
        self.task.start_round(self.rounds)
        learner.rng = np.random.default_rng([job.seed, self.rounds])
        ticks_left = min(job.blueprint.config.horizon_T, LONGEST_ROUND)
        logs: dict[str, list[float]] = defaultdict(list)
        while ticks_left and self.steps < job.steps:
            needed = math.ceil((job.steps - self.steps) / settings.num_envs)
            ticks = min(settings.rollout_ticks, ticks_left, needed)
            learner.progress = self.steps / job.steps
            rollout = collect(self.task, learner.explore, learner.critic_input, ticks, self.device)
            for key, value in learner.update(rollout).items():
                logs[key].append(value)
            ticks_left -= ticks
            self.steps += int(rollout.real.sum())
        self.rounds += 1
        self.cpu_seconds += time.process_time() - start
        logs["delivered"] += self.task.deliveries
        return {key: statistics.fmean(values) for key, values in logs.items() if values}
