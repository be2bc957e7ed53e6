"""Time `analyse_burr` on the 423 recorded burrs beside BurrTools, and the building of lock pools.

BurrTools' times were recorded on a machine whose CartPole rate is known, so they are scaled by
CartPole's rate here.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from grid_speed import gymnasium_peer, rate

from assembly_suite.pools import SPLITS, open_pool
from chain_env.interlock.levels import GENERATORS, lock_signature
from chain_env.interlock.solver import analyse_burr


def pieces_of(burr: dict[str, Any]) -> list[list[list[int]]]:
    letters = np.array([[list(row) for row in layer] for layer in burr["grid"]]).T
    return [np.argwhere(letters == name).tolist() for name in np.unique(letters) if name != "."]


def solver_speed(recordings: Path, repeats: int) -> dict[str, Any]:
    lines = (recordings / "burr_puzzles.jsonl").read_text().splitlines()
    burrs = [json.loads(line) for line in lines]
    locks, levels = [pieces_of(burr) for burr in burrs], [burr["level"] for burr in burrs]
    their_seconds = sum(burr["burrtools_cpu_s"] for burr in burrs)
    baselines = json.loads((recordings / "baselines.json").read_text())
    their_cartpole = statistics.median(baselines["cartpole_v1_steps"])

    def solve_all() -> int:
        assert [analyse_burr(pieces).level for pieces in locks] == levels
        return 1

    solve_all()  # compiles
    cartpole = gymnasium_peer(gym.make("CartPole-v1"), 30_000)
    runs = [(1 / rate(solve_all), rate(cartpole)) for _ in range(repeats)]
    ratios = sorted(seconds * here / (their_seconds * their_cartpole) for seconds, here in runs)
    return {
        "burrs": len(burrs),
        "seconds": round(statistics.median(seconds for seconds, _ in runs), 3),
        "cartpole_steps_per_second": round(statistics.median(here for _, here in runs)),
        "burrtools_seconds": round(their_seconds, 3),
        "time_over_burrtools": round(statistics.median(ratios), 2),
        "time_over_burrtools_range": [round(ratios[0], 2), round(ratios[-1], 2)],
    }


def pool_cost(difficulty: str, split: str) -> dict[str, Any]:
    pool = open_pool(GENERATORS[difficulty], None, 0, split)
    GENERATORS[difficulty].draw(0)  # compiles
    start = time.process_time()
    locks = list(pool)
    seconds = time.process_time() - start
    analyses = [analyse_burr(lock.pieces) for lock in locks]
    assert all(analysis.disassemblable for analysis in analyses)
    return {
        "locks": len(locks),
        "distinct": len(set(map(lock_signature, locks))),
        "milliseconds_each": round(1000 * seconds / len(locks), 1),
        "by_level": dict(sorted(Counter(analysis.level for analysis in analyses).items())),
        "longest_plan": max(len(analysis.plan) for analysis in analyses),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="the folder of burr_puzzles.jsonl")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--pools", action="store_true", help="also build every default pool")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    figures = {"solver": solver_speed(arguments.recordings, arguments.repeats)}
    if arguments.pools:
        for difficulty in GENERATORS:
            figures[difficulty] = {split: pool_cost(difficulty, split) for split in SPLITS}
    print(json.dumps(figures, indent=1))
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
