"""What the reference controllers deliver on the scenarios of a report."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import cast

from assemblygrid import TEST_INSTANCES, VALIDATION_INSTANCES
from baselines.evaluation.evaluator import evaluate
from baselines.training.report.records import Grid, cell_of
from baselines.training.result import Result

YARDSTICK = "parallel_aware"
IN_TABLES = (YARDSTICK, "centralized")
IN_CURVES = ("random", "greedy", *IN_TABLES)


@dataclass(frozen=True)
class References:
    """Mean deliveries on one scenario, by controller."""

    test: dict[str, float]
    validation: dict[str, float]


def play_references(grid: Grid, env_id: str) -> References:
    run = next(iter(grid.of_scenario(env_id).values())).first
    return References(
        {name: _mean_deliveries(run, name, TEST_INSTANCES) for name in IN_TABLES},
        {name: _mean_deliveries(run, name, VALIDATION_INSTANCES) for name in IN_CURVES},
    )


def _mean_deliveries(run: Result, controller: str, instances: Iterable[int]) -> float:
    cell = cell_of(run)
    episodes = evaluate(
        run.env_id, controller, instances, config=cell["cell"], recipes=cell["recipes"]
    )
    return fmean(cast(int, episode.metrics["delivered"]) for episode in episodes)
