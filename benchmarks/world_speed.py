"""Measure AssemblyWorld's steps a second, on one core. Run it on an idle machine.

Figures are CPU time, scaled to a machine on which CartPole makes 100,000 steps a second. Actions
are uniformly random and drawn outside the timed span. Resets, from a built pool, are inside it.
"""

import argparse
import gc
import json
import statistics
import tracemalloc
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from grid_speed import Run, gymnasium_peer, rate

from assembly_suite import environment_ids
from assemblyworld.assembly import Assembly
from assemblyworld.objects.catalogue import box_part
from assemblyworld.preparation import prepare
from assemblyworld.scene import Scene
from assemblyworld.scoring.progress import progress

CARTPOLE_RATE = 100_000
STEPS = 600
WEIGHED = 5  # tasks, whose memory is traced; tracing is slow


def scaled(run: Run, cartpole: Run, repeats: int) -> float:
    return statistics.median(rate(run) / rate(cartpole) for _ in range(repeats)) * CARTPOLE_RATE


def stepping(env: Any) -> Run:
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(STEPS)]

    def run() -> int:
        env.reset(seed=0)
        rewarded = 0
        for action in actions:
            _, reward, terminated, truncated, _ = env.step(action)
            rewarded += reward != 0
            if terminated or truncated:
                env.reset()
        assert rewarded > STEPS / 3  # about half of all actions move a part
        return STEPS

    return run


def build(env: Any, instances: range) -> int:
    """The first reset to a task generates and prepares it, and draws its reference."""
    for instance in instances:
        assert np.ptp(env.reset(options={"instance": instance})[0]["reference"]) > 0
    return len(instances)


def megabytes_a_task(env_id: str) -> float:
    env = gym.make(env_id, pool_seed=1)
    tracemalloc.start()
    build(env, range(WEIGHED))
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return round(size / WEIGHED / 1e6, 2)


def measure(env_id: str, pool_size: int, cartpole: Run, repeats: int) -> dict[str, float]:
    images, state = (
        gym.make(env_id, pool_size=pool_size, observation=kind) for kind in ("image", "state")
    )
    build(images, range(1))  # this compiles
    built = scaled(lambda: build(images, range(1, pool_size)), cartpole, repeats=1)
    return {
        "image_steps_per_second": round(scaled(stepping(images), cartpole, repeats)),
        "state_steps_per_second": round(scaled(stepping(state), cartpole, repeats)),
        "milliseconds_to_build_a_task": round(1000 / built),
        "megabytes_a_task": megabytes_a_task(env_id),
    }


def equal_bricks(count: int, cartpole: Run, repeats: int) -> float:
    """Milliseconds to measure the progress of a scattered wall, which is the slowest case."""
    rows, columns = np.divmod(np.arange(count), np.ceil(np.sqrt(count)))
    centres = np.column_stack([4 * columns + 2 * (rows % 2), 0 * rows, rows])
    bricks = tuple(box_part(f"{k:03d}", (4, 2, 1), centre) for k, centre in enumerate(centres))
    scene = Scene(prepare(Assembly("benchmark", "wall", bricks)))

    def run() -> int:
        assert all(0 < progress(scene) < 0.5 for _ in range(10))
        return 10

    run()
    return round(1000 / scaled(run, cartpole, repeats), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--pool-size", type=int, default=30)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    cartpole = gymnasium_peer(gym.make("CartPole-v1"), 10_000)

    results = {}
    for env_id in environment_ids():
        if env_id.startswith("AssemblyWorld") and "Custom" not in env_id:
            results[env_id] = measure(env_id, arguments.pool_size, cartpole, arguments.repeats)
            print(env_id, results[env_id], flush=True)
    results["milliseconds_for_the_progress_of_equal_bricks"] = bricks = {
        count: equal_bricks(count, cartpole, arguments.repeats) for count in (10, 25, 100, 250)
    }
    print("Milliseconds for the progress of equal bricks:", bricks)
    here = round(statistics.median(rate(cartpole) for _ in range(arguments.repeats)))
    print(f"CartPole made {here:,} steps a second here.")
    if arguments.json:
        document = {"pool_size": arguments.pool_size, "cartpole_steps_per_second": here, **results}
        arguments.json.write_text(json.dumps(document, indent=1) + "\n")


if __name__ == "__main__":
    main()
