"""PPO with one actor for all robots. IPPO and MAPPO differ only in what their critic sees."""

import statistics

import numpy as np
import torch
from torch import Tensor, nn

from assemblygrid import Packed
from assemblygrid.batch.loops import Integers
from baselines.training.learner import Learner
from baselines.training.networks import (
    Standardiser,
    log_softmax,
    of_choices,
    perceptron,
    sum_by_chooser,
)
from baselines.training.rollout import Rollout, Sizes, lambda_returns
from baselines.training.settings import PPOSettings


class PPO(Learner):
    """Critic inputs are [tick, env, critic, feature]: one critic for the team, or one a robot."""

    usual_mode = "sampled"
    settings: PPOSettings

    def __init__(self, sizes: Sizes, settings: PPOSettings, critic_features: int) -> None:
        super().__init__(sizes, settings)
        self.critic = perceptron(
            critic_features, settings.critic_width, settings.critic_width // 2, 1
        )
        self.value_scale = Standardiser()

    def explore(self, packed: Packed) -> Integers:
        return self.actor.choose(packed, self.rng.gumbel(size=len(packed.actions)))

    def values(self, inputs: Tensor) -> Tensor:
        return self.value_scale.restore(self.critic(inputs).squeeze(-1))

    def update(self, rollout: Rollout) -> dict[str, float]:
        settings, real = self.settings, rollout.real
        decisions, choices = (
            rollout.packed.take(rollout.deciders),
            rollout.choices[rollout.deciders],
        )
        if not real.any():
            return {}
        with torch.no_grad():
            values = self.values(rollout.critic_inputs)
            returns = lambda_returns(
                rollout, rollout.rewards, values, settings.gamma, settings.gae_lambda
            )
            advantages = self._advantages_of(decisions, returns - values[:-1])
            old = of_choices(log_softmax(self.actor(decisions), decisions), decisions, choices)
            self.value_scale.observe(returns[real])
            inputs = rollout.critic_inputs[:-1].flatten(0, 2)
            targets = self.value_scale(returns).flatten()
            judged = np.flatnonzero(real.unsqueeze(-1).expand_as(returns).cpu().numpy())

        logs = []
        for _ in range(settings.epochs):
            for picked, rows in zip(
                self._split(np.arange(len(old))), self._split(judged), strict=True
            ):
                policy_loss, log = self.policy_loss(
                    decisions.take(picked), choices[picked], old[picked], advantages[picked]
                )
                errors = nn.functional.huber_loss(
                    self.critic(inputs[rows]).squeeze(-1), targets[rows], reduction="none"
                )
                self.descend(policy_loss + _mean(errors), self.actor, self.critic)
                logs.append(log | {"value_loss": _mean(errors).item()})
        unexplained = (returns - values[:-1])[real].var(correction=0)
        explained = 1 - unexplained / returns[real].var(correction=0).clamp(min=1e-8)
        means = {key: statistics.fmean(log[key] for log in logs) for key in logs[0]}
        return means | {"explained_variance": explained.item()}

    def _split(self, rows: Integers) -> list[Integers]:
        return np.array_split(self.rng.permutation(rows), self.settings.minibatches)

    @staticmethod
    def _advantages_of(decisions: Packed, advantages: Tensor) -> Tensor:
        """Standardised over the robots that had a choice, since no others have a gradient."""
        by_robot = advantages.expand(-1, -1, decisions.shape[1]).flatten()[decisions.places]
        centred = by_robot - _mean(by_robot)
        return centred / (_mean(centred.square()).sqrt() + 1e-8)

    def policy_loss(
        self, decisions: Packed, choices: Integers, old: Tensor, advantages: Tensor
    ) -> tuple[Tensor, dict[str, float]]:
        clip = self.settings.clip
        log_probabilities = log_softmax(self.actor(decisions), decisions)
        log_ratios = of_choices(log_probabilities, decisions, choices) - old
        ratios = log_ratios.exp()
        gains = torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)
        entropy = _mean(-sum_by_chooser(log_probabilities.exp() * log_probabilities, decisions))
        loss = -_mean(gains) - self.settings.entropy_bonus * (1 - self.progress) * entropy
        return loss, {
            "entropy": entropy.item(),
            "kl": _mean(ratios - 1 - log_ratios).item(),
            "clip_fraction": _mean((ratios - 1).abs() > clip).item(),
        }


def _mean(values: Tensor) -> Tensor:
    """Zero for no values, as when no robot had a choice."""
    return values.sum() / max(1, len(values))
