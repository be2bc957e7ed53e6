"""The SMAC-style adapter, called as EPyMARL's runners call it."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from assembly_suite import InputError
from assemblygrid import SmacEnv, sample_legal, scenario_config

ID, CUSTOM = "AssemblyGrid-Coalition-easy-v1", "AssemblyGrid-Custom-v1"
SHORT = scenario_config("coalition-easy") | {"horizon_T": 30}


def run_episode(env):
    """Returns the runner's `terminated` column, and the last info."""
    rng, facts, ends, ended = np.random.default_rng(0), env.get_env_info(), [], False
    env.reset()
    while not ended:
        assert np.shape(env.get_state()) == (facts["state_shape"],)
        assert np.shape(env.get_obs()) == (facts["n_agents"], facts["obs_shape"])
        assert np.shape(env.get_avail_actions()) == (facts["n_agents"], facts["n_actions"])
        _, _, terminated, truncated, info = env.step(sample_legal(env.get_avail_actions(), rng))
        ended = terminated or truncated
        ends.append(ended != info.get("episode_limit", False))
    assert len(ends) <= env.episode_limit == facts["episode_limit"]
    assert np.all(np.any(env.get_avail_actions(), axis=1))  # read once more, for bootstrapping
    return ends, info


def test_the_horizon_is_a_limit_and_not_an_end():
    env = SmacEnv(key=CUSTOM, seed=1, common_reward=True, reward_scalarisation="sum", config=SHORT)
    totals = Counter()
    for _ in range(2):
        ends, info = run_episode(env)
        assert ends == [False] * 30
        totals.update(info)
    assert (totals["t"], totals["episode_limit"], totals["unmasked_invalid_attempts"]) == (60, 2, 0)
    assert all(np.isscalar(total) for total in totals.values())
    assert env.get_stats() == {}
    env.close()


def test_a_finished_batch_is_an_end():
    config = {"M": 1, "N": 1, "recipe_ids": ["solo_inspection"], "episode_mode": "batch"}
    env = SmacEnv(CUSTOM, seed=0, config=config | {"batch_Z": 1})
    ends, info = run_episode(env)
    assert (ends[-1], sum(ends), info["delivered"]) == (True, 1, 1)
    assert env.metrics()["batch_makespan"] == len(ends)


@pytest.mark.parametrize("common_reward", [True, False])
def test_it_plays_the_episodes_of_the_gymnasium_env(common_reward):
    keywords = {"observation": "compact", "reward": "coalition_milestone_v1"}
    env, twin = SmacEnv(ID, 7, common_reward, **keywords), gym.make(ID, **keywords)
    rng = np.random.default_rng(0)
    for seed in (7, None):  # only the first episode is seeded
        assert np.array_equal(env.reset()[0], twin.reset(seed=seed)[0])
        for _ in range(60):
            actions = sample_legal(env.get_avail_actions(), rng)
            observations, reward, _, _, info = twin.step(actions)
            paid = env.step(actions)[1]
            assert np.shape(paid) == (() if common_reward else (30,))
            assert np.mean(paid) == pytest.approx(reward)
            assert np.array_equal(env.get_obs_agent(3), observations[3])
            assert np.array_equal(env.get_avail_agent_actions(6), info["action_mask"][6])
            assert np.array_equal(env.get_state(), twin.unwrapped.state())


def test_it_can_be_seeded_anew_or_given_an_instance():
    env, twin = SmacEnv(ID, seed=1), gym.make(ID)
    instance = {"instance": 200}
    assert np.array_equal(env.reset(options=instance)[0], twin.reset(options=instance)[0])
    env.seed(5)
    assert np.array_equal(env.reset()[0], twin.reset(seed=5)[0])


def test_it_takes_tensors_and_survives_being_sent_to_a_worker():
    torch = pytest.importorskip("torch")
    env = SmacEnv(ID, seed=1, common_reward=False)
    env.reset()
    sent = pickle.loads(pickle.dumps(env))
    actions = sample_legal(env.get_avail_actions(), np.random.default_rng(0))
    assert env.step(torch.as_tensor(actions))[1:] == sent.step(actions)[1:]
    assert np.array_equal(env.get_obs(), sent.get_obs())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env: env.get_obs(), "Call reset"),
        (lambda env: env.step([0] * 30), "Call reset"),
        (lambda env: (run_episode(env), env.step([0] * 30)), "Call reset"),
        (lambda env: (env.reset(), env.step([0.5] * 30)), "integers"),
        (lambda env: (env.reset(), env.get_obs_agent(-1)), "agent_id"),
        (lambda env: env.get_avail_agent_actions(30), "agent_id"),
        (lambda env: env.save_replay(), "no replays"),
        (lambda _: SmacEnv("CHAIN-Stacking-easy-v1"), "AssemblyGrid's ids only"),
        (lambda _: SmacEnv(ID, common_reward="False"), "common_reward"),
        (lambda _: SmacEnv(ID, reward_scalarisation="max"), "reward_scalarisation"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(SmacEnv(CUSTOM, config=SHORT))
