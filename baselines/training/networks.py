"""The networks and statistics that the trainers share."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from assemblygrid import Packed
from assemblygrid.batch.loops import Integers


def linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def perceptron(*widths: int, last_gain: float = 1.0) -> nn.Sequential:
    hidden = [part for sizes in pairwise(widths[:-1]) for part in (linear(*sizes), nn.ReLU())]
    return nn.Sequential(*hidden, linear(widths[-2], widths[-1], last_gain))


class Scorer(nn.Module):
    """Scores each option of each choosing robot: logits for PPO, utilities for QMIX.

    All robots share it, and it reads local rows alone, so it runs on a grid of any size.
    """

    def __init__(self, context_width: int, option_width: int, width: int) -> None:
        super().__init__()
        self.context = linear(context_width, width)
        self.option = linear(option_width, width)
        self.head = perceptron(width, width // 2, 1, last_gain=0.01)

    def forward(self, packed: Packed) -> Tensor:
        contexts, options, owners = (
            torch.as_tensor(array, device=self.context.weight.device)
            for array in (packed.contexts, packed.options, packed.owners)
        )
        hidden = self.context(contexts).index_select(0, owners) + self.option(options)
        scores: Tensor = self.head(hidden.relu())
        return scores.squeeze(-1)

    @torch.no_grad()
    def choose(self, packed: Packed, noise: np.ndarray | float = 0.0) -> Integers:
        """The best option of each chooser. With Gumbel `noise`, a sample from its softmax."""
        return packed.best(self(packed).cpu().numpy() + noise)


def sum_by_chooser(values: Tensor, packed: Packed) -> Tensor:
    owners = torch.as_tensor(packed.owners, device=values.device)
    return values.new_zeros(len(packed.places)).index_add(0, owners, values)


def log_softmax(scores: Tensor, packed: Packed) -> Tensor:
    """Over each chooser's options. A masked action has no row, so it gets no probability."""
    owners = torch.as_tensor(packed.owners, device=scores.device)
    highest = scores.new_full((len(packed.places),), -math.inf)
    highest = highest.scatter_reduce(0, owners, scores.detach(), "amax")
    shifted = scores - highest.index_select(0, owners)
    return shifted - sum_by_chooser(shifted.exp(), packed).log().index_select(0, owners)


def of_choices(values: Tensor, packed: Packed, choices: Integers) -> Tensor:
    """From a value for each option, that of the one which each chooser took."""
    rows = torch.as_tensor(packed.first_options + choices, device=values.device)
    return values.index_select(0, rows)


class Standardiser(nn.Module):
    """A running mean and deviation that slowly forget, as the policy's data drift."""

    mean: Tensor
    square: Tensor
    updates: Tensor

    def __init__(self, *shape: int, least_deviation: float = 0.05) -> None:
        super().__init__()
        self.least_deviation = least_deviation
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("square", torch.ones(shape))
        self.register_buffer("updates", torch.zeros(()))

    @property
    def deviation(self) -> Tensor:
        return (self.square - self.mean**2).clamp(min=self.least_deviation**2).sqrt()

    def observe(self, samples: Tensor) -> None:
        flat = samples.reshape(-1, *self.mean.shape)
        if len(flat):
            self.updates += 1
            rate = (1 / self.updates).clamp(min=0.002)
            self.mean.lerp_(flat.mean(0), rate)
            self.square.lerp_(flat.square().mean(0), rate)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation

    def restore(self, standardised: Tensor) -> Tensor:
        return standardised * self.deviation + self.mean
