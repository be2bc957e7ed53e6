"""Tiny tasks with known answers, on which the real learners run."""

import numpy as np
import torch

from assemblygrid import Packed
from baselines.training.algorithm import Sizes, collect
from baselines.training.settings import SETTINGS
from baselines.training.trainer import ALGORITHMS

CPU = torch.device("cpu")
ARMS = STAGES = 4


class Toy:
    """Robots see a one-hot `stage`, and the state shows a `secret` bit too."""

    robots, legal, length, terminates = 1, (0, 1), 1, True

    def __init__(self, envs=32):
        self.sizes = Sizes(STAGES + 1, ARMS, STAGES + 1, self.robots)
        self.envs, self.rng = envs, np.random.default_rng(0)
        self.restarting = np.zeros(envs, bool)
        self.stage, self.clock = np.zeros(envs, int), np.zeros(envs, int)
        self.secret = self.rng.integers(2, size=envs)

    def contexts(self):
        seen = np.zeros((self.envs, self.robots, STAGES + 1), np.float32)
        seen[np.arange(self.envs), :, self.stage] = 1
        seen[:, 0, -1] = 1  # the first robot knows that it is first
        return seen

    def states(self):
        return np.column_stack([np.eye(STAGES)[self.stage], self.secret]).astype(np.float32)

    def packed(self):
        count = self.envs * self.robots
        actions = np.tile(self.legal, count)
        return Packed(
            (self.envs, self.robots),
            self.contexts().reshape(count, -1),
            np.arange(count),
            np.full(count, len(self.legal)),
            np.eye(ARMS, dtype=np.float32)[actions],
            actions,
        )

    def step(self, packed, choices):
        playing = ~self.restarting
        rewards = self.play(packed.joint_action(choices)) * playing.astype(float)
        self.clock = (self.clock + 1) * playing
        self.stage *= playing
        self.secret = self.rng.integers(2, size=self.envs)
        self.restarting = self.clock == self.length
        return rewards, self.restarting & self.terminates


class Forever(Toy):
    length, terminates = 5, False

    def play(self, actions):
        return 1.0


class MaskedBandit(Toy):
    legal = (0, 1, 2)

    def play(self, actions):
        assert (actions < 3).all()
        return np.array([0.0, 1.0, 0.5, 9.0])[actions[:, 0]]


class SecretBit(Toy):
    robots = 2

    def play(self, actions):
        return self.secret


class TwoStepGame(Toy):
    """From the QMIX paper (arXiv:1803.11485): a sure 7, or a matrix game that can pay 8."""

    robots, length = 2, 2

    def play(self, actions):
        matrix = np.array([[0, 1], [1, 8]])[actions[:, 0], actions[:, 1]]
        rewards = np.choose(self.stage, [0, 7, matrix, 0])
        self.stage = np.where(self.stage == 0, 1 + actions[:, 0], 3)
        return rewards


class Crowd(Toy):
    robots, legal, length, terminates = 30, (0, 1, 2), 100, False

    def play(self, actions):
        return self.rng.random(self.envs) < 0.1


def make_learner(algorithm, task, **settings):
    torch.manual_seed(0)
    learner = ALGORITHMS[algorithm](task.sizes, SETTINGS[algorithm](actor_width=16, **settings))
    learner.start(CPU)
    return learner


def roll(learner, task, ticks=12):
    return collect(task, learner.explore, learner.critic_input, ticks, CPU)


def learn(algorithm, task, rollouts, **settings):
    """Returns the learner, and the figures of its last update."""
    learner = make_learner(algorithm, task, **settings)
    for done in range(rollouts):
        learner.progress = done / rollouts
        figures = learner.update(roll(learner, task))
    return learner, figures
