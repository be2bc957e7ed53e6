"""What all algorithms are built from: rollouts, λ-returns, the shared actor and the base class."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from assembly_suite.errors import InputError
from assemblygrid import Packed
from assemblygrid.batch.worlds import Float32Array, Integers
from baselines.training.result import Mode
from baselines.training.settings import TrainingSettings

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Sizes:
    """The widths of a context, an option and the global state, and the number of robots."""

    context: int
    option: int
    state: int
    robots: int


class TrainingEnv(Protocol):
    """A batch of envs in which the step after an end only starts the next episode."""

    sizes: Sizes
    restarting: Flags  # the envs for which the next step is such a one

    def packed(self) -> Packed:
        """The robots that have a choice, with their options."""

    def states(self) -> Float32Array:
        """The global states, as [env, feature]."""

    def contexts(self) -> Float32Array:
        """The context of every robot, as [env, robot, feature]."""

    def step(self, packed: Packed, choices: Integers) -> tuple[NDArray[np.float64], Flags]:
        """Play the chosen options. Returns the rewards, and which envs terminated."""


@dataclass(frozen=True)
class Rollout:
    """The experience of T steps in E envs. Observations have one more tick, to bootstrap from."""

    packed: Packed  # of (T + 1) × E frames, tick by tick
    choices: Integers  # [chooser]; those of the last tick were not made, and are 0
    critic_inputs: Tensor  # [T + 1, E, ...]
    rewards: Tensor  # [T, E]
    terminated: Tensor
    real: Tensor  # false for a step that only restarted its env

    @cached_property
    def deciders(self) -> Integers:
        """The choosers whose choice was played."""
        real = np.zeros(self.packed.shape[0], bool)
        real[: self.real.numel()] = self.real.cpu().numpy().ravel()
        return np.flatnonzero(real[self.packed.places // self.packed.shape[1]])


def collect(
    env: TrainingEnv,
    choose: Callable[[Packed], Integers],
    critic_input: Callable[[TrainingEnv], Float32Array],
    ticks: int,
    device: torch.device,
) -> Rollout:
    """Play `ticks` steps in every env, choosing with `choose`, and return the rollout."""
    frames, inputs = [env.packed()], [critic_input(env)]
    choices, outcomes = [], []
    for _ in range(ticks):
        real = ~env.restarting
        choices.append(choose(frames[-1]))
        rewards, terminated = env.step(frames[-1], choices[-1])
        outcomes.append((rewards.astype(np.float32), terminated, real))
        frames.append(env.packed())
        inputs.append(critic_input(env))
    choices.append(np.zeros_like(frames[-1].places))
    columns = (inputs, *zip(*outcomes, strict=True))
    tensors = (torch.as_tensor(np.stack(column), device=device) for column in columns)
    return Rollout(Packed.stack(frames), np.concatenate(choices), *tensors)


def lambda_returns(
    rollout: Rollout, rewards: Tensor, values: Tensor, gamma: float, trace_decay: float
) -> Tensor:
    """From `values` of [T + 1, E, critics], returns of [T, E, critics].

    The tick after an end shows the final observation. So a truncated episode bootstraps from that,
    and no trace runs on into the next episode.
    """
    gains, ahead = rewards.cpu().numpy()[..., None], values.cpu().numpy()
    discounts = gamma * ~rollout.terminated.cpu().numpy()[..., None]
    decays = trace_decay * rollout.real.cpu().numpy()[..., None]
    returns, later = np.empty_like(ahead[:-1]), ahead[-1]
    for tick in reversed(range(len(returns))):  # in NumPy, which is quicker on rows this small
        returns[tick] = gains[tick] + discounts[tick] * later
        later = ahead[tick] + decays[tick] * (returns[tick] - ahead[tick])
    return torch.as_tensor(returns, device=values.device)


def linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    """A linear layer with orthogonal weights and no initial bias."""
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def perceptron(*widths: int, last_gain: float = 1.0) -> nn.Sequential:
    """A multilayer perceptron with ReLUs between layers of these widths."""
    hidden = [part for sizes in pairwise(widths[:-1]) for part in (linear(*sizes), nn.ReLU())]
    return nn.Sequential(*hidden, linear(widths[-2], widths[-1], last_gain))


class OptionActor(nn.Module):
    """Scores each option of each choosing robot: logits for PPO, utilities for QMIX.

    All robots share it, and it reads local rows alone, so it runs on a grid of any size.
    """

    def __init__(self, context_width: int, option_width: int, width: int) -> None:
        super().__init__()
        self.context = linear(context_width, width)
        self.option = linear(option_width, width)
        self.head = perceptron(width, width // 2, 1, last_gain=0.01)

    def forward(self, packed: Packed) -> Tensor:
        """A score for each option."""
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
    """Sum a value of each option over each chooser's options."""
    owners = torch.as_tensor(packed.owners, device=values.device)
    return values.new_zeros(len(packed.places)).index_add(0, owners, values)


def log_softmax(scores: Tensor, packed: Packed) -> Tensor:
    """The log-softmax over each chooser's options. Masked actions have no row in it."""
    owners = torch.as_tensor(packed.owners, device=scores.device)
    highest = scores.new_full((len(packed.places),), -math.inf)
    highest = highest.scatter_reduce(0, owners, scores.detach(), "amax")
    shifted = scores - highest.index_select(0, owners)
    return shifted - sum_by_chooser(shifted.exp(), packed).log().index_select(0, owners)


def of_choices(values: Tensor, packed: Packed, choices: Integers) -> Tensor:
    """From a value for each option, that of the one which each chooser took."""
    rows = torch.as_tensor(packed.first_options + choices, device=values.device)
    return values.index_select(0, rows)


class RunningNormalizer(nn.Module):
    """A normalizer whose running mean and deviation slowly forget, as the policy's data drift."""

    mean: Tensor
    square: Tensor
    updates: Tensor

    def __init__(self, *shape: int, min_deviation: float = 0.05) -> None:
        super().__init__()
        self.min_deviation = min_deviation
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("square", torch.ones(shape))
        self.register_buffer("updates", torch.zeros(()))

    @property
    def deviation(self) -> Tensor:
        """The standard deviation, or `min_deviation` if that is larger."""
        return (self.square - self.mean**2).clamp(min=self.min_deviation**2).sqrt()

    def observe(self, samples: Tensor) -> None:
        """Move the statistics towards those of `samples`."""
        flat = samples.reshape(-1, *self.mean.shape)
        if len(flat):
            self.updates += 1
            rate = (1 / self.updates).clamp(min=0.002)
            self.mean.lerp_(flat.mean(0), rate)
            self.square.lerp_(flat.square().mean(0), rate)

    def forward(self, values: Tensor) -> Tensor:
        """Normalize values."""
        return (values - self.mean) / self.deviation

    def restore(self, standardised: Tensor) -> Tensor:
        """Turn normalized values back into the original units."""
        return standardised * self.deviation + self.mean


class Algorithm(nn.Module, ABC):
    """The base class of a learning method: its networks, its exploration and its update.

    A checkpoint keeps only its state dict and its optimiser's, so the names of its attributes that
    hold weights are part of the file format.
    """

    usual_mode: ClassVar[Mode]

    def __init__(self, sizes: Sizes, settings: TrainingSettings) -> None:
        super().__init__()
        self.settings = settings
        self.actor = OptionActor(sizes.context, sizes.option, settings.actor_width)
        self.rng = np.random.default_rng(0)  # the loop reseeds it in every round
        self.progress = 0.0  # the loop raises it to 1

    def start(self, device: torch.device) -> None:
        """Move the networks to `device`, and make the optimiser."""
        self.to(device)
        trained = [weights for weights in self.parameters() if weights.requires_grad]
        self.optimiser = torch.optim.Adam(trained, eps=1e-5, fused=True)

    @abstractmethod
    def critic_input(self, env: TrainingEnv) -> Float32Array:
        """The critic's input for the present tick, which the rollout keeps for training only."""

    @abstractmethod
    def explore(self, packed: Packed) -> Integers:
        """Choose an option for each chooser, as in training."""

    @abstractmethod
    def update(self, rollout: Rollout) -> dict[str, float]:
        """Learn from a rollout. Returns figures for the log."""

    def gradient_step(self, loss: Tensor, *parts: nn.Module) -> None:
        """Take one gradient step. Each of `parts` has its gradient clipped on its own."""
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
