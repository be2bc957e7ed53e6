"""Compare algorithms across scenarios, on as much of a grid as is comparable."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from assembly_suite.validation import difference
from baselines.training.report.bootstrap import (
    Aggregate,
    Scores,
    interquartile_mean,
    probability_of_improvement,
    stratified_bootstrap,
)
from baselines.training.report.records import Grid, Group, method_of, short_name
from baselines.training.report.references import YARDSTICK, References


@dataclass(frozen=True)
class Comparison:
    scenarios: list[str]
    relative: dict[str, Scores]  # by algorithm: (runs, scenarios), over the yardstick's deliveries
    iqm: dict[str, Aggregate]
    improvement: dict[tuple[str, str], Aggregate]  # of the first algorithm over the second
    omissions: list[str]  # what was left out, and why


def compare(grid: Grid, references: dict[str, References]) -> Comparison:
    """On the official scenarios; on the custom cell only if there is nothing else."""
    grid, *apart = grid.parts()
    yardsticks = {env_id: each.test[YARDSTICK] for env_id, each in references.items()}
    algorithms, mixed = _poolable_algorithms(grid)
    scenarios, unusable = _shared_scenarios(grid, algorithms, yardsticks)
    custom = [f"{short_name(i)}, which is not official" for part in apart for i in part.scenarios]
    omissions = custom + mixed + unusable
    relative = {}
    for algorithm in algorithms if scenarios else ():
        groups = [grid.groups[env_id, algorithm] for env_id in scenarios]
        relative[algorithm] = _even_matrix(groups) / [yardsticks[env_id] for env_id in scenarios]
        if surplus := sum(len(group.results) for group in groups) - relative[algorithm].size:
            omissions.append(
                f"{surplus} of the runs of {algorithm}, those with the highest seeds, so that "
                "all scenarios weigh the same"
            )
    iqm = {name: stratified_bootstrap(interquartile_mean, relative[name]) for name in relative}
    improvement = {
        (one, other): stratified_bootstrap(
            probability_of_improvement, relative[one], relative[other]
        )
        for one, other in combinations(sorted(iqm, key=lambda name: -iqm[name].value), 2)
    }
    return Comparison(scenarios, relative, iqm, improvement, omissions)


def _poolable_algorithms(grid: Grid) -> tuple[list[str], list[str]]:
    """Those that were trained alike on every scenario, and why the others are left out."""
    kept, omissions = [], []
    for algorithm in grid.algorithms:
        first, *others = (method_of(group.first) for group in grid.of_algorithm(algorithm).values())
        if change := next(filter(None, (difference(first, other) for other in others)), None):
            omissions.append(f"{algorithm}, whose runs differ between scenarios in {change}")
        else:
            kept.append(algorithm)
    return kept, omissions


def _shared_scenarios(
    grid: Grid, algorithms: list[str], yardsticks: dict[str, float]
) -> tuple[list[str], list[str]]:
    """Those on which every algorithm has a relative score, and why the others are left out."""
    kept, omissions = [], []
    for env_id in grid.scenarios:
        if absent := [name for name in algorithms if (env_id, name) not in grid.groups]:
            omissions.append(f"{short_name(env_id)}, which has no run of {' or '.join(absent)}")
        elif yardsticks[env_id] == 0:
            omissions.append(f"{short_name(env_id)}, on which {YARDSTICK} delivers nothing")
        else:
            kept.append(env_id)
    return kept, omissions


def _even_matrix(groups: list[Group]) -> Scores:
    runs = min(len(group.results) for group in groups)
    return np.column_stack([group.scores(group.first.usual_mode)[:runs] for group in groups])
