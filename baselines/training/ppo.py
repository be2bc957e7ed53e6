"""IPPO and MAPPO: PPO with one actor for all robots. They differ only in what their critic sees."""

import statistics
from dataclasses import replace
from typing import NamedTuple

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
    log_softmax,
    of_choices,
    perceptron,
    sum_by_chooser,
)
from baselines.training.settings import PPOSettings


class ActorBatch(NamedTuple):
    """What the actor learns from: an entry for each robot that had a choice."""

    packed: Packed
    choices: Integers
    old: Tensor  # the log-probability with which each was made
    advantages: Tensor

    def take(self, rows: Integers) -> "ActorBatch":
        """Select these rows, as a minibatch."""
        return ActorBatch(
            self.packed.take(rows), self.choices[rows], self.old[rows], self.advantages[rows]
        )


class CriticBatch(NamedTuple):
    """What the critic learns from: a row for each tick, env and critic."""

    inputs: Tensor
    targets: Tensor
    rows: Integers  # those of real steps


class PPO(Algorithm):
    """Proximal policy optimisation, with a clipped objective and generalised advantage estimates.

    Critic inputs are [tick, env, critic, feature]: one critic for the team, or one a robot.
    """

    usual_mode = "sampled"
    settings: PPOSettings

    def __init__(self, sizes: Sizes, settings: PPOSettings, critic_features: int) -> None:
        super().__init__(sizes, settings)
        self.critic = perceptron(
            critic_features, settings.critic_width, settings.critic_width // 2, 1
        )
        self.value_scale = RunningNormalizer()

    def explore(self, packed: Packed) -> Integers:
        """Sample each chooser's option from the actor's softmax."""
        return self.actor.choose(packed, self.rng.gumbel(size=len(packed.actions)))

    def values(self, inputs: Tensor) -> Tensor:
        """The critic's values, in units of reward."""
        return self.value_scale.restore(self.critic(inputs).squeeze(-1))

    def update(self, rollout: Rollout) -> dict[str, float]:
        """Compute returns and advantages, and train on them for some epochs of minibatches."""
        if not rollout.real.any():
            return {}
        with torch.no_grad():
            values = self.values(rollout.critic_inputs)
            returns = lambda_returns(
                rollout, rollout.rewards, values, self.settings.gamma, self.settings.gae_lambda
            )
            advantages = returns - values[:-1]
            actor_batch = self._actor_batch(rollout, advantages)
            self.value_scale.observe(returns[rollout.real])
        figures = self._learn(actor_batch, self._critic_batch(rollout, returns))
        spread = returns[rollout.real].var(correction=0).clamp(min=1e-8)
        explained = 1 - advantages[rollout.real].var(correction=0) / spread
        return figures | {"explained_variance": explained.item()}

    def _actor_batch(self, rollout: Rollout, advantages: Tensor) -> ActorBatch:
        packed, choices = rollout.packed.take(rollout.deciders), rollout.choices[rollout.deciders]
        old = of_choices(log_softmax(self.actor(packed), packed), packed, choices)
        # Standardised over the robots that had a choice, since no others have a gradient.
        by_robot = advantages.expand(-1, -1, packed.shape[1]).flatten()[packed.places]
        centred = by_robot - _mean(by_robot)
        return ActorBatch(packed, choices, old, centred / (_mean(centred.square()).sqrt() + 1e-8))

    def _critic_batch(self, rollout: Rollout, returns: Tensor) -> CriticBatch:
        real = rollout.real.unsqueeze(-1).expand_as(returns)
        return CriticBatch(
            rollout.critic_inputs[:-1].flatten(0, 2),
            self.value_scale(returns).flatten(),
            np.flatnonzero(real.cpu().numpy()),
        )

    def _learn(self, actor_batch: ActorBatch, critic_batch: CriticBatch) -> dict[str, float]:
        """Returns the mean figures of all minibatches."""
        logs, everyone = [], np.arange(len(actor_batch.choices))
        for _ in range(self.settings.epochs):
            for picked, rows in zip(
                self._split(everyone), self._split(critic_batch.rows), strict=True
            ):
                policy_loss, log = self.policy_loss(actor_batch.take(picked))
                value_loss = self.value_loss(critic_batch.inputs[rows], critic_batch.targets[rows])
                self.gradient_step(policy_loss + value_loss, self.actor, self.critic)
                logs.append(log | {"value_loss": value_loss.item()})
        return {key: statistics.fmean(log[key] for log in logs) for key in logs[0]}

    def _split(self, rows: Integers) -> list[Integers]:
        return np.array_split(self.rng.permutation(rows), self.settings.minibatches)

    def value_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """The Huber loss of the critic against normalized returns."""
        values = self.critic(inputs).squeeze(-1)
        return _mean(nn.functional.huber_loss(values, targets, reduction="none"))

    def policy_loss(self, actor_batch: ActorBatch) -> tuple[Tensor, dict[str, float]]:
        """The clipped objective less the entropy bonus, with figures for the log."""
        clip, (packed, choices, old, advantages) = self.settings.clip, actor_batch
        log_probabilities = log_softmax(self.actor(packed), packed)
        log_ratios = of_choices(log_probabilities, packed, choices) - old
        ratios = log_ratios.exp()
        gains = torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)
        entropy = _mean(-sum_by_chooser(log_probabilities.exp() * log_probabilities, packed))
        loss = -_mean(gains) - self.settings.entropy_bonus * (1 - self.progress) * entropy
        return loss, {
            "entropy": entropy.item(),
            "kl": _mean(ratios - 1 - log_ratios).item(),
            "clip_fraction": _mean((ratios - 1).abs() > clip).item(),
        }


def _mean(values: Tensor) -> Tensor:
    """Zero for no values, as when no robot had a choice."""
    return values.sum() / max(1, len(values))


class IPPO(PPO):
    """Independent PPO: each robot's critic sees only what that robot sees."""

    def __init__(self, sizes: Sizes, settings: PPOSettings) -> None:
        super().__init__(sizes, settings, critic_features=sizes.context)

    def critic_input(self, env: TrainingEnv) -> Float32Array:
        """The context of every robot, busy or not: rewards arrive while it has no choice."""
        return env.contexts()


class MAPPO(PPO):
    """Multi-agent PPO: one critic sees the global state, and judges the actions of all robots."""

    def __init__(self, sizes: Sizes, settings: PPOSettings) -> None:
        super().__init__(sizes, settings, critic_features=sizes.state)
        # Much of the state is constant, and would drown the rest.
        self.state_scale = RunningNormalizer(sizes.state, min_deviation=1.0)

    def critic_input(self, env: TrainingEnv) -> Float32Array:
        """The global state."""
        return env.states()[:, np.newaxis]

    def update(self, rollout: Rollout) -> dict[str, float]:
        """Normalize the global states, and update as PPO does."""
        self.state_scale.observe(rollout.critic_inputs)
        return super().update(
            replace(rollout, critic_inputs=self.state_scale(rollout.critic_inputs))
        )
