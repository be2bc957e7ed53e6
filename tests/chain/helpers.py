import json

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from tests.recordings import CHAIN_RECORDINGS


def recorded(name):
    path = CHAIN_RECORDINGS / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def cells(text):
    """A word a cell, a digit a coordinate."""
    return [[int(digit) for digit in word] for word in text.split()]


def custom(family, puzzle, **keywords):
    env = gym.make(f"CHAIN-{family}-Custom-v1", puzzle=puzzle, **keywords).unwrapped
    env.reset(seed=0)
    return env


def position(env):
    """All that the agent is shown, but for the count of steps."""
    observation, *_, info = env._step_result()
    del observation["steps_left"], info["steps"], info["refused"]
    return observation, info


def same(first, second):
    return data_equivalence(first, second, exact=True)


def any_allowed(env, rng):
    return int(rng.choice(np.flatnonzero(env.action_masks())))
