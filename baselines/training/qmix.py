"""QMIX: robots act on their own utilities, which a monotonic mixer joins into the team's value."""

import copy
import math
import statistics
from collections import deque

import numpy as np
import torch
from torch import Tensor, nn

from assemblygrid import Packed
from assemblygrid.batch.worlds import Float32Array, Integers
from baselines.training.algorithm import (
    Algorithm,
    Rollout,
    RunningNormalizer,
    Sizes,
    TrainingEnv,
    lambda_returns,
    of_choices,
    perceptron,
)
from baselines.training.settings import QMIXSettings


class Mixer(nn.Module):
    """The monotonic network that joins the robots' utilities into the team's value.

    Its weights come from the global state, and are made non-negative by their absolute value.
    Softplus would start them all near 0.7, a gain of hundreds on the upward bias of each robot's
    maximum. Dividing by √robots keeps the gain from growing with the grid.
    """

    def __init__(self, sizes: Sizes, settings: QMIXSettings) -> None:
        super().__init__()
        self.width, hidden = settings.mixer_width, settings.hypernetwork_width
        self.parts = [sizes.robots * self.width, self.width, self.width, 1]
        self.hypernetwork = perceptron(sizes.state, hidden, sum(self.parts), last_gain=0.3)
        # Weights that start near zero would let no gradient through to the utilities.
        first, bias, second, _ = torch.split(
            self.hypernetwork[-1].get_parameter("bias").data, self.parts
        )
        first.fill_(1.0)
        bias.copy_(torch.linspace(-2, 1, self.width))  # spread over the bend of the ELU
        second.fill_(1.0 / self.width)

    def forward(self, utilities: Tensor, states: Tensor) -> Tensor:
        """The team's value in each state, given each robot's utility."""
        first, bias, second, value = self.hypernetwork(states).split(self.parts, -1)
        robots = utilities.shape[-1]
        mixed = (utilities.unsqueeze(-1) * first.abs().unflatten(-1, (robots, self.width))).sum(-2)
        hidden = nn.functional.elu(mixed / math.sqrt(robots) + bias)
        team_value: Tensor = (hidden * second.abs()).sum(-1) + value.squeeze(-1)
        return team_value


class QMIX(Algorithm):
    """QMIX with double Q-learning, TD(λ) targets and a replay buffer of rollouts."""

    usual_mode = "greedy"
    settings: QMIXSettings

    def __init__(self, sizes: Sizes, settings: QMIXSettings) -> None:
        super().__init__(sizes, settings)
        self.mixer = Mixer(sizes, settings)
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_mixer = copy.deepcopy(self.mixer).requires_grad_(False)
        self.state_scale = RunningNormalizer(sizes.state, min_deviation=1.0)
        self.reward_scale = RunningNormalizer()
        self.replay: deque[Rollout] = deque(maxlen=settings.rollouts_kept)

    def critic_input(self, env: TrainingEnv) -> Float32Array:
        """The global state, which the mixer reads."""
        return env.states()

    @property
    def epsilon(self) -> float:
        """The present chance of a random option."""
        return max(
            self.settings.final_epsilon, 1 - self.progress / self.settings.exploration_fraction
        )

    @property
    def reward_unit(self) -> Tensor:
        """The unit in which values are learnt: about the spread of a return."""
        size = self.reward_scale.square.sqrt().clamp(min=0.05)
        return size / math.sqrt(max(1e-4, 1 - self.settings.gamma**2))

    def explore(self, packed: Packed) -> Integers:
        """Choose ε-greedily."""
        at_random = self.rng.random(len(packed.places)) < self.epsilon
        return np.where(
            at_random, self.rng.integers(packed.option_counts), self.actor.choose(packed)
        )

    def team_values(
        self, mixer: Mixer, scores: Tensor, rollout: Rollout, choices: Integers
    ) -> Tensor:
        """Q of these choices in every frame: [T + 1, E]. A robot with no choice adds nothing."""
        packed, states = rollout.packed, self.state_scale(rollout.critic_inputs)
        places = torch.as_tensor(packed.places, device=scores.device)
        utilities = scores.new_zeros(math.prod(packed.shape))
        utilities = utilities.index_copy(0, places, of_choices(scores, packed, choices))
        values: Tensor = mixer(utilities.view(*states.shape[:2], -1), states)
        return values

    @torch.no_grad()
    def targets(self, rollout: Rollout, scores: Tensor) -> Tensor:
        """The TD(λ) targets. The online utilities choose, and the target networks judge."""
        settings = self.settings
        greedy = rollout.packed.best(scores.cpu().numpy())
        values = self.team_values(
            self.target_mixer, self.target_actor(rollout.packed), rollout, greedy
        )
        rewards = rollout.rewards / self.reward_unit
        returns = lambda_returns(
            rollout, rewards, values.unsqueeze(-1), settings.gamma, settings.td_lambda
        )
        return returns.squeeze(-1)

    def update(self, rollout: Rollout) -> dict[str, float]:
        """Train on this rollout and on some replayed ones, then move the target networks."""
        if not rollout.real.any():
            return {}
        self.state_scale.observe(rollout.critic_inputs)
        self.reward_scale.observe(rollout.rewards[rollout.real])
        self.replay.append(rollout)
        recalled = self.rng.integers(len(self.replay), size=self.settings.updates - 1)
        losses, means = [], []
        for batch in (rollout, *(self.replay[index] for index in recalled)):
            scores = self.actor(batch.packed)
            values = self.team_values(self.mixer, scores, batch, batch.choices)[:-1][batch.real]
            loss = nn.functional.huber_loss(values, self.targets(batch, scores)[batch.real])
            self.gradient_step(loss, self.actor, self.mixer)
            losses.append(loss.item())
            means.append(values.mean().item())
        self._follow(self.settings.target_rate if self.settings.replay else 1.0)
        return {
            "value_loss": statistics.fmean(losses),
            "mean_value": statistics.fmean(means),
            "epsilon": self.epsilon,
        }

    @torch.no_grad()
    def _follow(self, rate: float) -> None:
        for target, online in ((self.target_actor, self.actor), (self.target_mixer, self.mixer)):
            for behind, ahead in zip(target.parameters(), online.parameters(), strict=True):
                behind.lerp_(ahead, rate)
