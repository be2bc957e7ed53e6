"""A report's figures, unrounded, for programs to read."""

from dataclasses import asdict
from typing import Any

from assembly_suite import __version__
from baselines.evaluation.batched import MODES
from baselines.evaluation.statistics import estimate_mean
from baselines.training.report.comparison import Comparison
from baselines.training.report.records import Grid, Group, blueprint_of
from baselines.training.report.references import References


def report_document(
    grid: Grid, references: dict[str, References], comparison: Comparison, notes: list[str]
) -> dict[str, Any]:
    return {
        "format": "assembly-report",
        "version": 1,
        "suite_version": __version__,
        "notes": notes,
        "groups": [_group(group) for group in grid.groups.values()],
        "controllers": {env_id: asdict(each) for env_id, each in references.items()},
        "compared_scenarios": comparison.scenarios,
        "iqm": {algorithm: asdict(iqm) for algorithm, iqm in comparison.iqm.items()},
        "improvement": [
            {"algorithm": one, "over": other, **asdict(chance)}
            for (one, other), chance in comparison.improvement.items()
        ],
    }


def _group(group: Group) -> dict[str, Any]:
    return {
        **group.first.model_dump(
            include={"algorithm", "env_id", "steps", "step_unit", "usual_mode"}
        ),
        "official": blueprint_of(group.first).is_official,
        "seeds": group.seeds,
        "cpu_seconds": [result.cpu_seconds for result in group.results],
        **{mode: _scores(group, mode) for mode in MODES},
    }


def _scores(group: Group, mode: str) -> dict[str, Any]:
    scores = group.scores(mode)
    return {
        "scores": scores,
        **asdict(estimate_mean(scores)),
        "zero_output_runs": group.zero_output_runs(mode),
    }
