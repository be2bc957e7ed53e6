"""Which episodes a reset may give, in every interface."""

import copy
import functools
import pickle

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from assembly_suite import InputError
from assemblygrid import (
    TEST_INSTANCES,
    VALIDATION_INSTANCES,
    SmacEnv,
    parallel_env,
    sample_legal,
    scenario_config,
)

ID, CUSTOM = "AssemblyGrid-Flow-easy-v1", "AssemblyGrid-Custom-v1"
STACKING = "CHAIN-Stacking-easy-v1"
HELD_OUT = [*TEST_INSTANCES, *VALIDATION_INSTANCES]
INTERFACES = {
    "gymnasium": gym.make,
    "pettingzoo": parallel_env,
    "vector": gym.make_vec,
    "smac": SmacEnv,
}
every_interface = pytest.mark.parametrize("make", INTERFACES.values(), ids=INTERFACES)
every_way_to_copy = pytest.mark.parametrize(
    "clone",
    [
        copy.deepcopy,
        lambda env: pickle.loads(pickle.dumps(env)),
        lambda env: cloudpickle.loads(cloudpickle.dumps(env)),
    ],
    ids=["deepcopy", "pickle", "as SuperSuit does"],
)


def batch(env):
    return env._batch if isinstance(env, SmacEnv) else env.unwrapped.batch


def episodes(env):
    """The first product's mass, which no two episodes share, for each env."""
    return batch(env).worlds["products"]["mass"][:, 0].tolist()


@functools.cache
def held_out_episodes():
    envs = gym.make_vec(ID, len(HELD_OUT))
    envs.reset(options={"instance": HELD_OUT})
    return set(episodes(envs))


@every_interface
def test_no_plain_reset_plays_a_held_out_instance(make):
    env, played = make(ID), []
    same_stream_as_11000 = 11_000 + (10_999 << 32)
    for seed in [*(10_000 + instance for instance in HELD_OUT), same_stream_as_11000]:
        env.reset(seed=seed)
        for _ in range(2):
            env.reset()
            played += episodes(env)
    assert len(set(played)) == len(played)
    assert held_out_episodes().isdisjoint(played)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_no_automatic_reset_plays_a_held_out_instance(mode):
    envs = gym.make_vec(ID, 50, autoreset_mode=mode, max_episode_steps=1)
    envs.reset(seed=11_000)
    played = set()
    for _ in range(4):
        envs.step(np.zeros((50, 20), int))
        played.update(episodes(envs))
    assert len(played) >= 150
    assert held_out_episodes().isdisjoint(played)


@every_interface
@pytest.mark.parametrize("seeds", [{"generation_seed": 11_000}, {"seed": -10_200}])
def test_a_cells_own_seed_leads_to_no_held_out_instance(make, seeds):
    env, twin = (make(CUSTOM, config=scenario_config("flow-easy") | seeds) for _ in range(2))
    env.reset()
    twin.reset()
    assert episodes(env) == episodes(twin)
    assert held_out_episodes().isdisjoint(episodes(env))


def test_other_seeds_go_on_to_their_instance_as_for_the_authors():
    env, twin = gym.make(ID), gym.make(ID)
    env.reset(seed=10_007)
    assert data_equivalence(env.reset(), twin.reset(options={"instance": 7}), exact=True)


def test_a_cells_own_seed_gives_each_env_of_a_vector_another_episode():
    envs, single = gym.make_vec(CUSTOM, 3, config={"seed": 5}), gym.make(CUSTOM, config={"seed": 7})
    envs.reset()
    single.reset()
    assert len(set(episodes(envs))) == 3
    assert episodes(envs)[2:] == episodes(single)


@every_interface
@every_way_to_copy
@pytest.mark.parametrize("looked_at", [False, True])
def test_copies_of_a_never_seeded_env_differ(make, clone, looked_at):
    env = make(ID)
    if looked_at:
        env.reset()
    envs = [env, clone(env), clone(env)]
    for each in envs:
        each.reset()
    assert len({episodes(each)[0] for each in envs}) == 3


def test_copies_meet_other_disturbances_unless_those_are_seeded():
    env = gym.make(CUSTOM, config={"generation_seed": 1, "robot_failure_prob": 0.5})
    states = []
    for each in (env, copy.deepcopy(env)):
        each.reset()
        each.step(np.zeros(40, int))
        states.append((episodes(each), batch(each).worlds["robots"]["task"].tolist()))
    assert states[0][0] == states[1][0]
    assert states[0][1] != states[1][1]


def test_copies_of_a_never_seeded_stacking_vector_differ():
    envs = gym.make_vec(STACKING, 8)
    assert not data_equivalence(copy.deepcopy(envs).reset()[0], envs.reset()[0])


@every_way_to_copy
@pytest.mark.parametrize("seed", [None, 3, 11_000])
def test_a_copy_made_in_mid_episode_goes_on_identically(clone, seed):
    envs, idle = gym.make_vec(ID, 2, max_episode_steps=3), np.zeros((2, 20), int)
    envs.reset(seed=seed)
    envs.step(idle)
    twin = clone(envs)
    for _ in range(9):
        assert data_equivalence(envs.step(idle), twin.step(idle), exact=True)
        assert episodes(envs) == episodes(twin)


def test_a_step_before_reset_is_refused():
    idle, envs = np.zeros(20, int), gym.make_vec(ID, 2)
    for env, action in (
        (gym.make(ID).unwrapped, idle),
        (parallel_env(ID), {}),
        (SmacEnv(ID), idle),
        (envs, [idle, idle]),
    ):
        with pytest.raises((gym.error.ResetNeeded, InputError), match="Call reset first"):
            env.step(action)
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([idle, idle])


@pytest.mark.parametrize("env_id", [ID, STACKING])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", [1, 3, -1])
def test_max_episode_steps_acts_as_in_gymnasiums_own_vector_env(env_id, mode, limit):
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, max_episode_steps=limit)
    singly = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=limit)
    ours, theirs, rng = native.reset(seed=0), singly.reset(seed=0), np.random.default_rng(0)
    truncations = 0
    for _ in range(12):
        masks = theirs[-1]["action_mask"]
        actions = sample_legal(masks, rng) if env_id == ID else masks.argmax(-1)
        ours, theirs = native.step(actions), singly.step(actions)
        assert data_equivalence(ours[:-1], theirs[:-1], exact=True)
        truncations += ours[3].sum()
    assert truncations or limit == -1


@pytest.mark.parametrize("env_id", [ID, STACKING])
@pytest.mark.parametrize("limit", [0, -2, 2.5, "9"])
def test_a_bad_max_episode_steps_is_refused(env_id, limit):
    with pytest.raises(InputError, match="max_episode_steps must be a whole number"):
        gym.make_vec(env_id, 2, max_episode_steps=limit)
