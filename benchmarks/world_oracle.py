"""Score the players, and doing nothing, on all the frozen tasks and on any objects named.

The oracle must solve every task and doing nothing none, or else the benchmark is unsound.
"""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from assemblyworld.objects import benchmark, id_tests
from baselines.world.players import PLAYERS

CUSTOM = "AssemblyWorld-Custom-v1"
EXPECTED_SR = {"oracle": 1, "nothing": 0}


def play(env: Any, player: str, seed: int, options: dict[str, str]) -> dict[str, float]:
    env.reset(options=options)
    if player != "nothing":
        for call in PLAYERS[player](env, np.random.default_rng(seed)):
            assert "error" not in env.call(*call)
    metrics = env.metrics()
    return {key: metrics[key] for key in ("sr", "pa", "scd", "robust_sr", "robust_pa", "progress")}


def summarise(episodes: list[dict[str, float]]) -> dict[str, float]:
    means = {key: round(statistics.fmean(e[key] for e in episodes), 4) for key in episodes[0]}
    return {"tasks": len(episodes), **means}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="*", type=Path, help="anything that task= takes")
    parser.add_argument("--players", nargs="+", choices=[*PLAYERS, "nothing"], default=EXPECTED_SR)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()

    built_in = gym.make(CUSTOM, observation="state").unwrapped
    names = [*benchmark(), *id_tests()]
    tasks = [(name.partition("/")[0], built_in, {"task": name}) for name in names]
    for path in arguments.objects:
        env = gym.make(CUSTOM, observation="state", task=path).unwrapped
        tasks.append((path.parent.name if path.suffix == ".json" else path.stem, env, {}))

    results, surprises = {}, []
    for player in arguments.players:
        by_block: dict[str, list[dict[str, float]]] = {}
        for seed, (block, env, options) in enumerate(tasks):
            episode = play(env, player, seed, options)
            by_block.setdefault(block, []).append(episode)
            successes = {episode["sr"], episode["robust_sr"]}
            if player in EXPECTED_SR and successes != {EXPECTED_SR[player]}:
                surprises.append(f"{player} on {options.get('task', block)}")
        results[player] = {block: summarise(episodes) for block, episodes in by_block.items()}
        for block, summary in results[player].items():
            print(player, block, summary, flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    if surprises:
        raise SystemExit(f"Unexpected SR: {', '.join(surprises)}")


if __name__ == "__main__":
    main()
