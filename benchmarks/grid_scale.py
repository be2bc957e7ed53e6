"""Measure how AssemblyGrid's time and memory grow with the robots of a square cell.

Each cell has a product for every eight robots, and Parallel-aware fills it before timing starts.
The timed ticks replay its actions, so choosing them is not counted. The sizes take turns, and each
time is also given as a ratio to the smallest cell's in the same turn.
"""

import argparse
import copy
import json
import statistics
import time
import tracemalloc
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from assemblygrid.actions import FIRST_VOTE, IDLE
from baselines import Controller

SIDES = (8, 16, 32, 64)
TICKS_A_COLUMN = 8  # to fill the cell: about the time in which an item crosses it
TIMED_TICKS = 100
LOADS = {  # the recipe, and the chance that a vote is held back, which leaves teams waiting
    "flow": ("flow_serial_5", 0.0),
    "flow, hesitant": ("flow_serial_5", 0.9),
    "teams": ("supported_insert", 0.0),
}


def make_cell(side: int, recipe: str) -> Any:
    config = {"M": side, "N": side, "recipe_ids": [recipe], "max_wip": side**2 // 8}
    config |= {"spawn_interval": 1, "horizon_T": TICKS_A_COLUMN * side + TIMED_TICKS}
    return gym.make("AssemblyGrid-Custom-v1", config=config, observation="compact").unwrapped


def play(env: Any, ticks: int, hesitation: float) -> list[Any]:
    controller, rng, played = Controller("parallel_aware", env), np.random.default_rng(0), []
    for _ in range(ticks):
        actions = controller()
        actions[(actions >= FIRST_VOTE) & (rng.random(len(actions)) < hesitation)] = IDLE
        env.batch.set_actions(actions, actions.shape)
        env.batch.step(env.batch.everyone)
        played.append(actions)
    return played


def peak_bytes(side: int, recipe: str) -> int:
    """The most that Python and NumPy hold, from construction to the first step."""
    tracemalloc.start()
    env = make_cell(side, recipe)
    env.reset(seed=0)
    env.step([IDLE] * side**2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class FullCell:
    """A cell at work, with the actions of its next ticks."""

    def __init__(self, side: int, recipe: str, hesitation: float) -> None:
        env, self.robots = make_cell(side, recipe), side**2
        env.reset(seed=0)
        play(env, TICKS_A_COLUMN * side, hesitation)
        self.start = copy.deepcopy(env)
        self.actions, self.metrics = play(env, TIMED_TICKS, hesitation), env.metrics()
        self.figures = {
            "running_activities": int(env.batch.world(0).running_count),
            "state_bytes_per_robot": env.batch.worlds.nbytes // self.robots,
            "peak_bytes_per_robot": peak_bytes(side, recipe) // self.robots,
        }

    def robot_tick_ns(self, observe: bool) -> float:
        env = copy.deepcopy(self.start)
        batch, began = env.batch, time.process_time()
        for joint in self.actions:
            if observe:
                env.step(joint)
            else:
                batch.actions[0] = joint
                batch.step(batch.everyone)
        seconds = time.process_time() - began
        assert env.metrics() == self.metrics
        return seconds / TIMED_TICKS / self.robots * 1e9


def measure(recipe: str, hesitation: float, repeats: int) -> dict[str, dict[str, float]]:
    cells = {f"{side}x{side}": FullCell(side, recipe, hesitation) for side in SIDES}
    results: dict[str, dict[str, float]] = {size: {**cell.figures} for size, cell in cells.items()}
    for name, observe in (("rules", False), ("step", True)):
        turns = [[cell.robot_tick_ns(observe) for cell in cells.values()] for _ in range(repeats)]
        for k, figures in enumerate(results.values()):
            figures[f"{name}_ns_per_robot"] = round(statistics.median(ns[k] for ns in turns))
            figures[f"{name}_ratio"] = round(statistics.median(ns[k] / ns[0] for ns in turns), 2)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    FullCell(SIDES[0], *LOADS["flow"])  # compiles
    results = {}
    for name, load in LOADS.items():
        results[name] = measure(*load, arguments.repeats)
        for size, figures in results[name].items():
            print(name, size, figures, flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
