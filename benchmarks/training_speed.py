"""Estimate the cost of a full training run on Coalition-hard from a slice. Use an idle machine.

Times are scaled to a machine on which CartPole-v1 makes 100,000 steps a second.
"""

import argparse
import json
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
from grid_speed import gymnasium_peer, rate

import baselines

FULL_STEPS, SLICE_STEPS = 1_536_000, 64_000


def measure(algorithm: str) -> dict[str, float]:
    """The slice is a whole short run, so it has a run's mix of early and late play."""
    cartpole, rates = gymnasium_peer(gym.make("CartPole-v1"), 10_000), []
    with TemporaryDirectory() as folder:
        result = baselines.train(
            algorithm,
            "AssemblyGrid-Coalition-hard-v1",
            steps=SLICE_STEPS,
            out=folder,
            progress=lambda steps: rates.append(rate(cartpole)),
        )
    assert sum(result.sampled) > 0
    cartpole_rate = len(rates) / sum(1 / each for each in rates)
    minutes = result.cpu_seconds / 60 * FULL_STEPS / SLICE_STEPS
    return {
        "slice_cpu_seconds": result.cpu_seconds,
        "cartpole_steps_per_second": round(cartpole_rate),
        "scaled_minutes": round(minutes * cartpole_rate / 100_000, 1),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments, algorithms = parser.parse_args(), ("mappo", "ippo", "qmix")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        figures = dict(zip(algorithms, pool.map(measure, algorithms), strict=True))
    print(json.dumps(figures, indent=1))
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
