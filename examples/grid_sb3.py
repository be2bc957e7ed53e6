"""Train sb3-contrib's MaskablePPO on AssemblyGrid, as one agent that moves every robot.

python examples/grid_sb3.py [STEPS]      (needs: pip install sb3-contrib)
"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import assemblygrid
import baselines

ID = "AssemblyGrid-Flow-easy-v1"


def train(steps: int, env_id: str = ID, envs: int = 16, **keywords: Any) -> MaskablePPO:
    """MaskablePPO finds the masks by itself, through the env's `action_masks`."""

    def make() -> gym.Env:
        return gym.make(env_id, observation="compact", reward="progress-v1", **keywords)

    model = MaskablePPO(
        "MlpPolicy",
        make_vec_env(make, n_envs=envs),
        n_steps=64,
        batch_size=16 * envs,
        n_epochs=4,
        gamma=0.95,
        learning_rate=1e-3,
        seed=1_000_000,  # of the envs too, and far from the seeds of the paper's instances
        device="cpu",
    )
    return model.learn(steps)


def score(model: MaskablePPO) -> float:
    def act(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return model.predict(observations, action_masks=masks)[0]

    episodes = baselines.evaluate(ID, act, assemblygrid.VALIDATION_INSTANCES, observation="compact")
    return float(np.mean([episode.metrics["delivered"] for episode in episodes]))


if __name__ == "__main__":
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 10_000)
    print(f"{score(trained):.1f} deliveries on the validation instances")
