"""Measure CHAIN's steps, pools and generator against the original, and counting against xcover.

The original's rates were recorded beside CartPole's, so CartPole is timed beside every block.
Counting needs the recorded classics, and takes some minutes, nearly all of them xcover's.
"""

import argparse
import json
import math
import statistics
import time
from pathlib import Path
from random import Random
from typing import Any

import gymnasium as gym
import numpy as np
from grid_speed import Run, gymnasium_peer, rate

import chain_env
from assembly_suite.pools import open_pool
from assembly_suite.registry import LEVELS
from chain_env.polycubes import at_origin
from chain_env.stacking.bitboards import placements
from chain_env.stacking.generator import GeneratorOptions, draw_candidate
from chain_env.stacking.levels import GENERATORS, benchmark_puzzles
from chain_env.stacking.packing import orbit_weights

# The original's figures, a second, where CartPole made this many steps.
THEIR_CARTPOLE = 89_179
THEIR_IMAGE_STEPS = {"2x3x3_mid_001": 3.1, "3x3x3_hard_001": 2.3, "3x4x4_hard_005": 1.5}
THEIR_CANDIDATES = 43 / 7.74
BLOCKS = 5
LOCK_POOL = 40  # locks are slow to cut, and a built pool's size does not affect a step


def per_cartpole_step(run: Run) -> dict[str, float]:
    cartpole = gymnasium_peer(gym.make("CartPole-v1"), 5000)
    run()
    pairs = [(rate(run), rate(cartpole)) for _ in range(BLOCKS)]
    return {
        "per_second": statistics.median(ours for ours, _ in pairs),
        "of_cartpole": statistics.median(ours / theirs for ours, theirs in pairs),
    }


def random_play(env: gym.Env[Any, Any], steps: int, options: Any = None) -> Run:
    """Allowed actions, drawn beforehand. Resets are part of the timed span."""
    rng, actions = np.random.default_rng(0), []
    _, info = env.reset(seed=0, options=options)
    for _ in range(steps):
        actions.append(int(rng.choice(np.flatnonzero(info["action_mask"]))))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset(options=options)

    def run() -> int:
        env.reset(seed=0, options=options)
        for action in actions:
            _, _, terminated, truncated, last = env.step(action)
            if terminated or truncated:
                _, last = env.reset(options=options)
        assert all(np.array_equal(last[key], info[key]) for key in info)
        return steps

    return run


def batch_play(env_id: str, envs: int = 64, steps: int = 100) -> Run:
    batch, rng, actions = gym.make_vec(env_id, envs), np.random.default_rng(0), []
    _, info = batch.reset(seed=0)
    for _ in range(steps):
        actions.append(np.array([rng.choice(np.flatnonzero(mask)) for mask in info["action_mask"]]))
        info = batch.step(actions[-1])[-1]

    def run() -> int:
        batch.reset(seed=0)
        last = [batch.step(action)[-1]["occupied"] for action in actions][-1]
        assert np.array_equal(last, info["occupied"])
        return envs * steps

    return run


def pool_seconds(difficulty: str) -> float:
    GENERATORS[difficulty].draw(0)
    start = time.process_time()
    assert len(list(open_pool(GENERATORS[difficulty], None, 0, "train"))) == 1000
    return time.process_time() - start


def steps() -> dict[str, Any]:
    figures: dict[str, Any] = {"pool_seconds": {level: pool_seconds(level) for level in LEVELS}}
    for family, keywords in (("Stacking", {}), ("Interlock", {"pool_size": LOCK_POOL})):
        for env_id in (f"CHAIN-{family}-{level}-v1" for level in LEVELS):
            symbolic = random_play(gym.make(env_id, **keywords), 5000)
            images = random_play(gym.make(env_id, observation="image", **keywords), 150)
            figures[env_id] = {
                "symbolic": per_cartpole_step(symbolic),
                "image": per_cartpole_step(images),
            }
            if family == "Stacking":
                figures[env_id]["make_vec"] = per_cartpole_step(batch_play(env_id))
    return figures


def against_the_original() -> dict[str, float]:
    def candidates() -> int:
        rng, settings = Random(next(seeds)), GeneratorOptions((3, 4, 4), "hard", min_nodes=0)
        return sum(draw_candidate(settings, rng) is not None for _ in range(60))

    seeds = iter(range(BLOCKS + 1))
    runs = {"3x4x4 candidates": (candidates, THEIR_CANDIDATES)}
    for level, theirs in THEIR_IMAGE_STEPS.items():
        env = gym.make(chain_env.levels()[level], observation="image")
        runs[f"image steps on {level}"] = random_play(env, 90, {"level": level}), theirs
    return {
        name: per_cartpole_step(run)["of_cartpole"] * THEIR_CARTPOLE / theirs
        for name, (run, theirs) in runs.items()
    }


def xcover_seconds(classic: dict[str, Any]) -> float:
    """On the recorded matrix: one piece keeps a placement from each orbit of the rotations."""
    import xcover

    box, peers, rows = tuple(classic["box"]), classic["peers"], []
    for index, piece in enumerate(classic["pieces"]):
        table = placements(at_origin(piece), box, box)
        kept = orbit_weights(table, box, mirrors=False) > 0
        cells = table.cells[kept] if index == peers["restricted_piece"] else table.cells
        rows += [[math.prod(box) + index, *row] for row in cells.tolist()]
    assert len(rows) == peers["rows"] and list(xcover.covers([[0], [1]]))
    start = time.process_time()
    assert sum(1 for _ in xcover.covers(rows)) == peers["covers_enumerated"]
    return time.process_time() - start


def counting(recordings: Path) -> dict[str, Any]:
    def read(name: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (recordings / name).read_text().splitlines()]

    for record in read("stacking_tilings.jsonl"):
        puzzle = benchmark_puzzles()[record["name"]]
        assert chain_env.count_packings(puzzle.box, puzzle.pieces) == record["tilings"]
    figures = {}
    for classic in read("packing_classics.jsonl"):
        start = time.process_time()
        assert chain_env.count_packings(classic["box"], classic["pieces"]) == classic["tilings"]
        figures[classic["id"]] = row = {"seconds": time.process_time() - start}
        if classic["peers"] and classic["peers"]["xcover_cpu_s"] > 0.5:
            row["xcover_seconds"] = xcover_seconds(classic)
            row["speed_up"] = row["xcover_seconds"] / row["seconds"]
        print(classic["id"], row, flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counting", type=Path, help="time only this, on the classics in a folder")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    if arguments.counting:
        figures = counting(arguments.counting)
    else:
        figures = {**steps(), "times_the_original": against_the_original()}
    print(json.dumps(figures, indent=1))
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
