"""Results in the layout of marl-eval (arXiv 2209.10485): environment, task, algorithm, run."""

from typing import Any
from urllib.parse import quote

from baselines.training.report.records import Grid, short_name
from baselines.training.result import Result


def marl_eval_document(grid: Grid) -> dict[str, Any]:
    """marl-eval pools an environment's tasks, so beside official ones a custom cell has its own."""
    return dict(
        zip(("AssemblyGrid", "AssemblyGrid-Custom"), map(_tasks, grid.parts()), strict=False)
    )


def _tasks(grid: Grid) -> dict[str, Any]:
    return {
        short_name(env_id): {
            # marl-eval splits names at commas. Quoting them keeps distinct names distinct.
            quote(algorithm, safe=" "): {f"seed_{run.seed}": _run(run) for run in group.results}
            for algorithm, group in grid.of_scenario(env_id).items()
        }
        for env_id in grid.scenarios
    }


def is_uniform(grid: Grid) -> bool:
    """Whether the runs and their steps agree everywhere, as marl-eval expects."""
    complete = len(grid.scenarios) * len(grid.algorithms) * len(grid.seeds)
    schedules = {tuple(point.step for point in result.curve) for result in grid.results}
    return len(grid.results) == complete and len(schedules) == 1


def _run(result: Result) -> dict[str, Any]:
    steps = {
        f"step_{number}": {"step_count": point.step, "delivered": point.delivered}
        for number, point in enumerate(result.curve, start=1)
    }
    return {**steps, "absolute_metrics": {"delivered": getattr(result, result.usual_mode)}}
