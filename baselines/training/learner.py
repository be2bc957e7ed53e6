"""What the training loop asks of an algorithm."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from assembly_suite.errors import InputError
from assemblygrid import Packed
from assemblygrid.batch.loops import Floats, Integers
from baselines.training.networks import Scorer
from baselines.training.result import Mode
from baselines.training.rollout import Rollout, Sizes, Task
from baselines.training.settings import Settings


class Learner(nn.Module, ABC):
    """Its state dict and its optimiser's are all that a checkpoint keeps."""

    usual_mode: ClassVar[Mode]

    def __init__(self, sizes: Sizes, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.actor = Scorer(sizes.context, sizes.option, settings.actor_width)
        self.rng = np.random.default_rng(0)  # the loop reseeds it in every round
        self.progress = 0.0  # the loop raises it to 1

    def start(self, device: torch.device) -> None:
        self.to(device)
        trained = [weights for weights in self.parameters() if weights.requires_grad]
        self.optimiser = torch.optim.Adam(trained, eps=1e-5, fused=True)

    @abstractmethod
    def critic_input(self, task: Task) -> Floats:
        """What a rollout keeps of each tick, for training only."""

    @abstractmethod
    def explore(self, packed: Packed) -> Integers:
        """Which of its options each chooser takes in training."""

    @abstractmethod
    def update(self, rollout: Rollout) -> dict[str, float]:
        """Learn from a rollout. Returns figures for the log."""

    def descend(self, loss: Tensor, *parts: nn.Module) -> None:
        """One gradient step. Each of `parts` has its gradient clipped on its own."""
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        limit = self.settings.max_gradient_norm
        norms = [nn.utils.clip_grad_norm_(part.parameters(), limit, foreach=True) for part in parts]
        if not torch.stack([loss.detach(), *norms]).isfinite().all():
            raise InputError(
                "The loss or its gradient is NaN or infinite. The last checkpoint is kept. "
                "Train again with a lower learning_rate."
            )
        rate = self.settings.learning_rate * (1 - 0.9 * self.progress)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
