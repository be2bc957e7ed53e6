"""Train sb3-contrib's MaskablePPO on easy stacking puzzles, and test it on puzzles held out.

python examples/stacking_ppo.py [--steps N] [--seed S]      (needs: pip install sb3-contrib)
"""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import chain_env

ID = "CHAIN-Stacking-easy-v1"
TRIES = 5  # episodes on each puzzle, since both players draw their actions

Player = Callable[[Any, np.ndarray], Any]  # from an observation and its mask to an action


def train(steps: int, seed: int) -> MaskablePPO:
    model = MaskablePPO(
        "MultiInputPolicy",
        make_vec_env(lambda: gym.make(ID, first_gap=True), n_envs=32, seed=seed),
        n_steps=128,
        batch_size=512,
        n_epochs=4,
        learning_rate=lambda remaining: 1.5e-3 * remaining,
        gamma=0.97,
        ent_coef=0.005,
        seed=seed,
        device="cpu",
    )
    return model.learn(steps)


def share_solved(player: Player, env: gym.Env[Any, Any], resets: Iterable[dict[str, Any]]) -> float:
    solved = []
    for options in [*resets] * TRIES:
        observation, info = env.reset(options=options)
        terminated = truncated = False
        while not (terminated or truncated):
            action = player(observation, info["action_mask"].astype(bool))
            observation, _, terminated, truncated, info = env.step(action)
        solved.append(info["solved"])
    return float(np.mean(solved))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model, rng = train(arguments.steps, arguments.seed), np.random.default_rng(arguments.seed)
    players: dict[str, Player] = {
        "masked random": lambda _, mask: rng.choice(np.flatnonzero(mask)),
        "MaskablePPO": lambda observation, mask: model.predict(observation, action_masks=mask)[0],
    }
    env = gym.make(ID, first_gap=True, split="validation")
    for name, player in players.items():
        held_out = share_solved(player, env, ({"instance": i} for i in range(100)))
        official = share_solved(player, env, ({"level": level} for level in chain_env.levels(ID)))
        print(f"{name}: {held_out:.1%} of 100 held-out puzzles, {official:.1%} of the official ten")


if __name__ == "__main__":
    main()
