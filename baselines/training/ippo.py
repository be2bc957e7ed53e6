"""Independent PPO: every robot judges its actions with a critic that sees only what it sees."""

from assemblygrid.batch.loops import Floats
from baselines.training.ppo import PPO
from baselines.training.rollout import Sizes, Task
from baselines.training.settings import PPOSettings


class IPPO(PPO):
    def __init__(self, sizes: Sizes, settings: PPOSettings) -> None:
        super().__init__(sizes, settings, critic_features=sizes.context)

    def critic_input(self, task: Task) -> Floats:
        """Of busy robots too: rewards go on arriving while they have no choice."""
        return task.contexts()
