"""Play the shipped MAPPO policies, untuned, on larger grids and under disturbances.

Two local controllers play the same test instances beside them. None of these results is official.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from assemblygrid import TEST_INSTANCES, scenario_config
from assemblygrid.description.scenarios import SCENARIOS
from baselines import estimate_mean, evaluate

CONTROLLERS = ("local_plus", "parallel_aware")
FAILURES = {"operation_failure_prob": 0.1, "handoff_failure_prob": 0.1}
BREAKDOWNS = {"robot_failure_prob": 0.02, "repair_duration": 8}
EVERYTHING = FAILURES | BREAKDOWNS | {"stockout_prob": 0.05, "duration_noise": 0.3}


def conditions(scenario: str) -> dict[str, dict[str, Any]]:
    usual = scenario_config(scenario)
    return {
        "As trained": usual,
        "8×12": usual | {"M": 8, "N": 12},
        "12×16": usual | {"M": 12, "N": 16},
        "Failures": usual | FAILURES,
        "Breakdowns": usual | BREAKDOWNS,
        "All disturbances": usual | EVERYTHING,
    }


def deliveries(policy: str, config: dict[str, Any], instances: range) -> list[Any]:
    episodes = evaluate("AssemblyGrid-Custom-v1", policy, instances, config=config)
    return [episode.metrics["delivered"] for episode in episodes]


def table(results: dict[str, Any]) -> str:
    names = list(next(iter(results.values())))
    rows = [["Scenario", "Policy", *names], ["---"] * (2 + len(names))]
    for scenario, by_condition in results.items():
        for policy in ("mappo", *CONTROLLERS):
            heading = scenario.capitalize() if policy == "mappo" else ""
            means = (estimate_mean(by_condition[name][policy]) for name in names)
            rows.append(
                [heading, f"`{policy}`", *(f"{m.mean:.1f} ± {m.half_width:.1f}" for m in means)]
            )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=len(TEST_INSTANCES), help="the first few")
    parser.add_argument("--json", type=Path, help="also write each instance's deliveries here")
    arguments = parser.parse_args()
    instances = TEST_INSTANCES[: arguments.instances]
    results = {
        scenario: {
            name: {
                "mappo": deliveries(f"mappo-{scenario}", config, instances),
                **{each: deliveries(each, config, instances) for each in CONTROLLERS},
            }
            for name, config in conditions(scenario).items()
        }
        for scenario in SCENARIOS
    }
    print(table(results))
    if arguments.json:
        document = {"official": False, "instances": list(instances), "delivered": results}
        arguments.json.write_text(json.dumps(document, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
