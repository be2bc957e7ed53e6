"""Multi-agent PPO: one critic, which sees the global state, judges the actions of all robots."""

from dataclasses import replace

import numpy as np

from assemblygrid.batch.loops import Floats
from baselines.training.networks import Standardiser
from baselines.training.ppo import PPO
from baselines.training.rollout import Rollout, Sizes, Task
from baselines.training.settings import PPOSettings


class MAPPO(PPO):
    def __init__(self, sizes: Sizes, settings: PPOSettings) -> None:
        super().__init__(sizes, settings, critic_features=sizes.state)
        # Much of the state is constant, and would drown the rest.
        self.state_scale = Standardiser(sizes.state, least_deviation=1.0)

    def critic_input(self, task: Task) -> Floats:
        return task.states()[:, np.newaxis]

    def update(self, rollout: Rollout) -> dict[str, float]:
        self.state_scale.observe(rollout.critic_inputs)
        return super().update(
            replace(rollout, critic_inputs=self.state_scale(rollout.critic_inputs))
        )
