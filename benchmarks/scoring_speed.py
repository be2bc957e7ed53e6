"""Check AssemblyWorld's scorer on the 20 recorded cases, and measure it against the original.

The original's CPU seconds were recorded beside CartPole's speed, so CartPole is timed here before
and after every case. Run it from the repository's root: python -m benchmarks.scoring_speed
"""

import argparse
import json
import platform
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import gymnasium as gym

from assemblyworld.preparation import prepare
from benchmarks.grid_speed import gymnasium_peer, rate
from tests.world import golden

T = TypeVar("T")

CARTPOLE = gymnasium_peer(gym.make("CartPole-v1"), 10_000)
PERFECT = ("01", "06", "15")  # cases that are recognised as exact, and need one start only


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def measure_case(number: int) -> dict[str, Any]:
    case, shape = golden.load_case(number)
    rates = [rate(CARTPOLE) for _ in range(2)]
    score, seconds = timed(lambda: golden.score(case, shape))
    cartpole = statistics.median(rates + [rate(CARTPOLE) for _ in range(2)])
    faults = golden.disagreements(score, case, shape)
    assert not faults, f"{case['name']} differs in {faults}"
    reference = case["reference_cpu_seconds"] * case["cartpole_steps_per_cpu_second"] / cartpole
    return {
        "case": case["name"],
        "seconds": round(seconds, 3),
        "scaled_reference_seconds": round(reference, 1),
        "cartpole_steps_per_second": round(cartpole),
        "scd_error": abs(score.scd - case["expected"]["SCD"]),
    }


def measure_shape(name: str) -> dict[str, Any]:
    shape = golden.load_shape(name)
    task, preparing = timed(lambda: prepare(golden.source_assembly(shape)))
    groups, grouping = timed(lambda: task.groups)
    assert groups == shape["groups"], f"{name} has other groups"
    return {"shape": name, "prepare": round(preparing, 3), "groups": round(grouping, 2)}


def speed_up(cases: list[dict[str, Any]]) -> float:
    theirs, ours = (sum(case[k] for case in cases) for k in ("scaled_reference_seconds", "seconds"))
    return round(theirs / ours, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    measure_shape("shell2")  # compiles

    cases = []
    for number in range(1, 21):
        cases.append(measure_case(number))
        print(
            f"{cases[-1]['case']:34}{cases[-1]['seconds']:7.2f} s{speed_up(cases[-1:]):8}×",
            flush=True,
        )
    figures = {
        "speed_up": speed_up(cases),
        "speed_up_without_perfect_cases": speed_up(
            [c for c in cases if c["case"][:2] not in PERFECT]
        ),
        "seconds_by_shape": [measure_shape(name) for name in golden.SHAPES],
        "python": platform.python_version(),
        "versions": {name: version(name) for name in ("numba", "numpy", "scipy", "gymnasium")},
    }
    print(json.dumps(figures, indent=1))
    if arguments.json:
        arguments.json.write_text(json.dumps({"cases": cases, **figures}, indent=1) + "\n")


if __name__ == "__main__":
    main()
