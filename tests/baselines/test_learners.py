"""The algorithms on tasks whose answers are known."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from assemblygrid import Packed
from baselines.training.algorithm import Rollout, Sizes, lambda_returns, log_softmax
from baselines.training.qmix import Mixer
from baselines.training.settings import QMIXSettings
from tests.baselines.toy_tasks import (
    Crowd,
    Forever,
    MaskedBandit,
    SecretBit,
    TwoStepGame,
    learn,
    make_learner,
    roll,
)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    torch.set_num_threads(1)


def team_values(learner, task, choices=None):
    """QMIX's value, in units of reward, of greedy play or of `choices` in each env as it stands."""
    packed, states = task.packed(), torch.as_tensor(task.states())[None]
    choices = learner.actor.choose(packed) if choices is None else choices
    frame = Rollout(packed, choices, states, None, None, None)
    with torch.no_grad():
        values = learner.team_values(learner.mixer, learner.actor(packed), frame, choices)
    return (values[0] * learner.reward_unit).numpy()


def returns_of(rewards, values, terminated, real, gamma, decay):
    rewards, values = (
        torch.tensor(column, dtype=torch.float32)[:, None] for column in (rewards, values)
    )
    flags = (torch.tensor(column, dtype=torch.bool)[:, None] for column in (terminated, real))
    rollout = Rollout(None, None, None, rewards, *flags)
    return lambda_returns(rollout, rewards, values[..., None], gamma, decay).flatten().tolist()


def test_generalised_advantages():
    assert returns_of([1, 1, 1], [0, 0, 0, 99], [0, 0, 1], [1, 1, 1], 0.5, 0.5) == [1.3125, 1.25, 1]


def test_truncation_bootstraps_from_the_final_observation_and_cuts_the_trace():
    assert returns_of([1, 0, 50], [0, 4, 70, 90], [0, 0, 0], [1, 0, 1], 0.5, 1.0)[0] == 1 + 0.5 * 4


@pytest.mark.parametrize("algorithm", ["ippo", "mappo"])
def test_ppo_values_a_truncated_task_as_endless(algorithm):
    task = Forever(8)
    learner, _ = learn(algorithm, task, 120, gamma=0.9)
    inputs = torch.as_tensor(learner.critic_input(task))
    values = learner.values(learner.state_scale(inputs) if algorithm == "mappo" else inputs)
    assert values.detach().numpy() == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("replay", [True, False])
def test_qmix_values_a_truncated_task_as_endless(replay):
    task = Forever(8)
    learner, _ = learn("qmix", task, 250, gamma=0.9, replay=replay)
    assert team_values(learner, task) == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("algorithm", ["ippo", "mappo", "qmix"])
def test_the_best_legal_arm_is_learnt_and_the_masked_one_is_untouched(algorithm):
    task = MaskedBandit()
    before = make_learner(algorithm, task).actor.option.weight[:, 3].clone()
    learner, _ = learn(algorithm, task, 30)
    assert (learner.actor.choose(task.packed()) == 1).all()
    assert torch.equal(learner.actor.option.weight[:, 3], before)


def test_the_first_minibatch_has_ratio_one():
    task = MaskedBandit()
    learner, _ = learn("mappo", task, 5, epochs=1, minibatches=1)
    figures = learner.update(roll(learner, task))
    assert (figures["kl"], figures["clip_fraction"]) == pytest.approx((0, 0), abs=1e-7)


def test_packed_softmax_equals_a_dense_masked_one():
    torch.manual_seed(0)
    mask = torch.rand(20, 114) < 0.05
    mask[:, 0] = True
    logits, weights = (30 * torch.randn(20, 114)).requires_grad_(), torch.randn(int(mask.sum()))
    packed = Packed((1, 20), None, np.arange(20), mask.sum(1).numpy(), None, None)
    ours = log_softmax(logits[mask], packed)
    dense = logits.masked_fill(~mask, -torch.inf).log_softmax(1)[mask]
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(
        *(torch.autograd.grad(each @ weights, logits) for each in (ours, dense))
    )


@pytest.mark.parametrize(("algorithm", "explained"), [("mappo", 1), ("ippo", 0)])
def test_only_the_central_critic_sees_the_state(algorithm, explained):
    _, figures = learn(algorithm, SecretBit(), 40)
    assert figures["explained_variance"] == pytest.approx(explained, abs=0.05)


@pytest.mark.parametrize("replay", [True, False])
def test_qmix_solves_the_two_step_game(replay):
    """Under uniform exploration only one-step targets give the greedy policy's values."""
    settings = {"gamma": 0.99, "td_lambda": 0, "final_epsilon": 1, "replay": replay}
    learner, _ = learn("qmix", TwoStepGame(16), 400, learning_rate=0.01, **settings)
    task = TwoStepGame(2)
    assert team_values(learner, task, np.array([0, 0, 1, 0])) == pytest.approx(
        [6.93, 7.92], abs=0.15
    )
    rewards = [task.step(task.packed(), learner.actor.choose(task.packed()))[0] for _ in range(2)]
    assert np.sum(rewards, axis=0).tolist() == [8, 8]


def test_the_mixer_is_monotonic():
    torch.manual_seed(0)
    mixer = Mixer(Sizes(1, 1, 5, 3), QMIXSettings())
    for weights in mixer.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    joint_actions = torch.tensor(list(product(range(4), repeat=3)))
    for _ in range(20):
        utilities, state = torch.randn(3, 4), torch.randn(5)
        chosen = utilities[torch.arange(3), joint_actions].requires_grad_()
        values = mixer(chosen, state.expand(len(chosen), 5))
        assert (torch.autograd.grad(values.sum(), chosen)[0] >= 0).all()
        assert joint_actions[values.argmax()].tolist() == utilities.argmax(1).tolist()


@pytest.mark.parametrize("replay", [True, False])
def test_thirty_robots_do_not_inflate_the_value(replay):
    task = Crowd(2)
    learner, _ = learn("qmix", task, 400, gamma=0.99, td_lambda=0.9, target_rate=0.3, replay=replay)
    assert team_values(learner, task).mean() == pytest.approx(10, abs=3)


@pytest.mark.parametrize("algorithm", ["ippo", "mappo", "qmix"])
def test_a_nan_stops_the_update_before_it_reaches_the_weights(algorithm):
    task = MaskedBandit()
    learner = make_learner(algorithm, task)
    rollout = roll(learner, task)
    with pytest.raises(ValueError, match="NaN"):
        learner.update(replace(rollout, rewards=rollout.rewards * torch.nan))
    assert all(weights.isfinite().all() for weights in learner.parameters())
