"""Play a million steps of each environment, and fail if the process keeps growing.

Images are slow, so they get a hundredth of the steps. A pool keeps its tasks by design, so the
pools are small, and growth counts from the first fifth of a run onwards.
"""

import argparse
import sys
from typing import Any

import gymnasium as gym
import numpy as np
import psutil

import assembly_suite  # noqa: F401 (it registers the ids)

MOST_GROWTH_MEGABYTES = 5  # a leak of one small object a step is ten times that
READINGS = 5
POOL = {"pool_size": 5}
IMAGES = {"observation": "image", "image_size": (64, 64), **POOL}
RUNS: list[tuple[str, dict[str, Any]]] = [
    ("AssemblyGrid-Coalition-easy-v1", {"observation": "compact"}),
    ("CHAIN-Stacking-easy-v1", {"observation": "symbolic", **POOL}),
    ("CHAIN-Interlock-easy-v1", {"observation": "symbolic", **POOL}),
    ("AssemblyWorld-Furniture-easy-v1", {"observation": "state", **POOL}),
    ("CHAIN-Stacking-easy-v1", IMAGES),
    ("CHAIN-Interlock-easy-v1", IMAGES),
    ("AssemblyWorld-Furniture-easy-v1", IMAGES),
]


def own_megabytes() -> float:
    """Resident memory without mapped files, whose eviction would hide a leak."""
    memory = psutil.Process().memory_info()
    return round((memory.rss - getattr(memory, "shared", 0)) / 1e6, 1)


def megabytes_along(env: gym.Env[Any, Any], steps: int) -> list[float]:
    """Memory after each fifth of the steps. Actions are random, and legal if masked."""
    rng, readings = np.random.default_rng(0), []
    env.action_space.seed(0)
    _, info = env.reset(seed=0)
    for _ in range(READINGS):
        for _ in range(steps // READINGS):
            if (mask := info.get("action_mask")) is None:
                action = env.action_space.sample()
            else:
                action = (rng.random(mask.shape, np.float32) * mask).argmax(-1)
            _, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                _, info = env.reset()
        readings.append(own_megabytes())
    return readings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--only", default="", help="the ids that start with this")
    arguments, growths = parser.parse_args(), []
    for env_id, keywords in RUNS:
        if env_id.startswith(arguments.only):
            steps = arguments.steps // (100 if keywords is IMAGES else 1)
            readings = megabytes_along(gym.make(env_id, **keywords), steps)
            growths.append(readings[-1] - readings[0])
            print(f"{env_id}, {steps:,} {keywords['observation']} steps: {readings} MB", flush=True)
    if max(growths) > MOST_GROWTH_MEGABYTES:
        sys.exit(f"Memory grew by {max(growths):.0f} MB.")


if __name__ == "__main__":
    main()
