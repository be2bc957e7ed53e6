"""Play the planner on the test instances: its deliveries, and its CPU time beside Centralized's."""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from assemblygrid import TEST_INSTANCES
from assemblygrid.description.scenarios import SCENARIOS
from baselines import evaluate

REFERENCES = ("greedy", "parallel_aware", "geometry_aware", "centralized")


def timed(env_id: str, controller: str, instance: int) -> tuple[Any, float]:
    start = time.process_time()
    (episode,) = evaluate(env_id, controller, [instance])
    assert episode.metrics["invalid_action_attempts"] == 0
    return episode.metrics["delivered"], time.process_time() - start


def mean_deliveries(env_id: str, controller: str, instances: range) -> float:
    metrics: list[Any] = [episode.metrics for episode in evaluate(env_id, controller, instances)]
    return fmean(each["delivered"] for each in metrics)


def measure(scenario: str, instances: range) -> dict[str, Any]:
    env_id = f"AssemblyGrid-{scenario.capitalize()}-v1"
    best = max(mean_deliveries(env_id, name, instances) for name in REFERENCES)
    delivered, seconds = zip(*(timed(env_id, "planner", i) for i in instances), strict=True)
    yardstick = fmean(timed(env_id, "centralized", i)[1] for i in instances)
    return {
        "delivered": delivered,
        "over_best_reference": round(fmean(delivered) / best, 4),
        "worst_over_mean": round(min(delivered) / fmean(delivered), 3),
        "mean_cpu_seconds": round(fmean(seconds), 2),
        "most_cpu_seconds": round(max(seconds), 2),
        "time_over_centralized": round(fmean(seconds) / yardstick),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=len(TEST_INSTANCES), help="how many")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    timed("AssemblyGrid-Coalition-easy-v1", "planner", 0)  # compiles
    figures: dict[str, Any] = {}
    for scenario in SCENARIOS:
        figures[scenario] = measure(scenario, TEST_INSTANCES[: arguments.instances])
        print(scenario, json.dumps(figures[scenario]), flush=True)
    gain = geometric_mean(each["over_best_reference"] for each in figures.values())
    print(f"{gain:.3f} times the best reference controller, by geometric mean")
    if arguments.json:
        lines = [f" {json.dumps(name)}: {json.dumps(each)}" for name, each in figures.items()]
        arguments.json.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
