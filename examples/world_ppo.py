"""Train Stable-Baselines3's PPO on easy objects, and score it officially on objects it never saw.

It reads the privileged state, and takes about seven CPU minutes. It needs stable-baselines3.
"""

import argparse
import functools

import gymnasium as gym
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

PARTS = 4  # the most that an easy object has
OFFSETS = np.linspace(-1 / 3, 1 / 3, 11)  # as operands: a tenth of the largest part apart
TURNS = Rotation.create_group("O").as_rotvec() / np.pi  # the 24 ways to stand a box


def place(
    offset: np.ndarray | tuple = (0, 0, 0), turn: np.ndarray | tuple = (0, 0, 0)
) -> np.ndarray:
    return np.clip([1, 0, 0, 0, *offset, *turn, 0], -1, 1)


class PlaceOnce(gym.Wrapper):
    """The largest part goes to the origin, and the agent places each of the others once.

    It chooses from a grid. A leg fits as well to the left as to the right, and a Gaussian policy
    is slow to leave the middle.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (8 * PARTS + 6,))
        self.action_space = gym.spaces.MultiDiscrete([len(OFFSETS)] * 3 + [len(TURNS)])

    def reset(self, **keywords: object) -> tuple:
        self.env.reset(**keywords)
        state, *_, info = self.env.step(place())
        return features(state), info

    def step(self, action: np.ndarray) -> tuple:
        state, reward, *_, info = self.env.step(place(OFFSETS[action[:3]], TURNS[action[3]]))
        all_placed = bool(state["ranks"] @ state["selected"] == 0)
        return features(state), reward, all_placed, False, info


def features(state: dict) -> np.ndarray:
    """The shapes from the largest down, and the selected one again."""
    shapes = 5 * np.hstack([state["extents"], state["skews"]])
    rows = np.column_stack([shapes, state["mask"], state["selected"]])
    order = np.argsort(state["ranks"] + PARTS * (1 - state["mask"]))
    return np.append(rows[order], state["selected"] @ shapes)


def make(env_id: str, **keywords: object) -> gym.Env:
    return gym.make(f"assemblyworld:{env_id}", observation="state", max_parts=PARTS, **keywords)


def train(env_id: str, steps: int, seed: int, objects: int = 300) -> PPO:
    torch.set_num_threads(1)
    return PPO(
        "MlpPolicy",
        make_vec_env(lambda: PlaceOnce(make(env_id, pool_size=objects)), n_envs=64, seed=seed),
        n_steps=16,
        batch_size=256,
        n_epochs=6,
        learning_rate=lambda remaining: 2e-3 * remaining,
        gamma=1.0,  # so the return is the progress that an episode ends with, less a constant
        policy_kwargs={"net_arch": [128, 128]},
        seed=seed,
    ).learn(steps)


def do_nothing(env: gym.Env, instance: int) -> None:
    env.reset(options={"instance": instance})


def pile(env: gym.Env, instance: int) -> None:
    """Shift every part's centroid to the origin."""
    state, _ = env.reset(options={"instance": instance})
    for number, centroid in enumerate(state["centroids"][state["mask"] == 1], start=1):
        env.unwrapped.call("set_object_pose", {"id": f"part-{number:04d}", "position": -centroid})


def pile_squarely(env: gym.Env, instance: int) -> None:
    """Also line up the parts' axes, which needs no learning either."""
    env.reset(options={"instance": instance})
    for _ in range(PARTS):
        env.step(place())


def follow(model: PPO, env: gym.Env, instance: int) -> None:
    env = PlaceOnce(env)
    seen, over = env.reset(options={"instance": instance})[0], False
    while not over:
        seen, _, over, *_ = env.step(model.predict(seen, deterministic=True)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--id", default="AssemblyWorld-Industrial-easy-v1")
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--training-objects", type=int, default=300)
    parser.add_argument("--test-objects", type=int, default=40)
    arguments = parser.parse_args()

    players = {"doing nothing": do_nothing, "pile": pile, "square pile": pile_squarely}
    for seed in arguments.seeds:
        model = train(arguments.id, arguments.steps, seed, arguments.training_objects)
        players[f"PPO, seed {seed}"] = functools.partial(follow, model)

    # The settings were chosen on the validation split of pool_seed=0, so this is another.
    env = make(arguments.id, split="validation", pool_seed=1, pool_size=arguments.test_objects)
    print("| Player | PA ± standard error | SR | SCD | Progress |\n|---|---|---|---|---|")
    for name, play in players.items():
        rows = []
        for instance in range(arguments.test_objects):
            play(env, instance)
            metrics = env.unwrapped.metrics()
            rows.append([metrics[key] for key in ("pa", "sr", "scd", "progress")])
        pa, sr, scd, progress = np.mean(rows, axis=0)
        error = np.std(rows, axis=0, ddof=1)[0] / np.sqrt(len(rows))
        print(f"| {name} | {pa:.2f} ± {error:.2f} | {sr:.2f} | {scd:.1f} | {progress:.2f} |")


if __name__ == "__main__":
    main()
