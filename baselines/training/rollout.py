"""Collect experience, and turn rewards into λ-returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from assemblygrid import Packed
from assemblygrid.batch.loops import Floats, Integers

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Sizes:
    context: int
    option: int
    state: int
    robots: int


class Task(Protocol):
    """A batch of envs in which the step after an end only starts the next episode."""

    sizes: Sizes
    restarting: Flags  # the envs for which the next step is such a one

    def packed(self) -> Packed: ...
    def states(self) -> Floats: ...
    def contexts(self) -> Floats: ...
    def step(self, packed: Packed, choices: Integers) -> tuple[NDArray[np.float64], Flags]:
        """Returns rewards, and which envs terminated."""


@dataclass(frozen=True)
class Rollout:
    """T steps of E envs. Observations have one more tick, from which to bootstrap."""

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
    task: Task,
    choose: Callable[[Packed], Integers],
    critic_input: Callable[[Task], Floats],
    ticks: int,
    device: torch.device,
) -> Rollout:
    frames, inputs = [task.packed()], [critic_input(task)]
    choices, outcomes = [], []
    for _ in range(ticks):
        real = ~task.restarting
        choices.append(choose(frames[-1]))
        rewards, terminated = task.step(frames[-1], choices[-1])
        outcomes.append((rewards.astype(np.float32), terminated, real))
        frames.append(task.packed())
        inputs.append(critic_input(task))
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
    paid, ahead = rewards.cpu().numpy()[..., None], values.cpu().numpy()
    discounts = gamma * ~rollout.terminated.cpu().numpy()[..., None]
    decays = trace_decay * rollout.real.cpu().numpy()[..., None]
    returns, later = np.empty_like(ahead[:-1]), ahead[-1]
    for tick in reversed(range(len(returns))):  # in NumPy, which is quicker on rows this small
        returns[tick] = paid[tick] + discounts[tick] * later
        later = ahead[tick] + decays[tick] * (returns[tick] - ahead[tick])
    return torch.as_tensor(returns, device=values.device)
