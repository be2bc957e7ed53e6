"""Compare algorithms across scenarios, with the statistics of Agarwal et al. (arXiv 2108.13264).

Scores have the shape (..., runs, scenarios). Leading axes hold resamples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.stats import bootstrap, rankdata, trim_mean

from assembly_suite.validation import difference
from baselines.training.report.records import (
    YARDSTICK,
    Group,
    References,
    RunSet,
    method_of,
    short_name,
)

RESAMPLES = 50_000
RESAMPLES_AT_ONCE = 500
SEED = 0

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Aggregate:
    """A statistic across scenarios, with its interval."""

    value: float
    interval: tuple[float, float] | None  # 95%; None if there is only one run to resample


def interquartile_mean(scores: Scores) -> Scores:
    """The mean of the middle half of the scores of all runs and scenarios."""
    pooled = scores.reshape(*scores.shape[:-2], -1)
    return np.asarray(trim_mean(pooled, 0.25, axis=-1))


def probability_of_improvement(scores: Scores, others: Scores) -> Scores:
    """The chance that a run beats one of the others on a random scenario. Ties count half."""
    runs, other_runs = scores.shape[-2], others.shape[-2]
    ranks = rankdata(np.concatenate([scores, others], axis=-2), axis=-2)
    wins = ranks[..., :runs, :].sum(axis=-2) - runs * (runs + 1) / 2  # Mann-Whitney's U
    return np.asarray(wins.mean(axis=-1) / (runs * other_runs))


def stratified_bootstrap(statistic: Callable[..., Scores], *matrices: Scores) -> Aggregate:
    """The statistic, with a percentile interval from resampling runs within each scenario."""
    value = float(statistic(*matrices))
    if min(map(len, matrices)) < 2:
        return Aggregate(value, None)
    width = matrices[0].shape[1]

    def of_columns(*columns: Scores, axis: int) -> Scores:
        """SciPy resamples each column on its own, along the last axis."""
        starts = range(0, len(columns), width)
        return statistic(*(np.stack(columns[k : k + width], -1) for k in starts))

    low, high = bootstrap(
        [column for matrix in matrices for column in matrix.T],
        of_columns,
        n_resamples=RESAMPLES,
        batch=RESAMPLES_AT_ONCE,
        method="percentile",
        random_state=np.random.default_rng(SEED),
    ).confidence_interval
    return Aggregate(value, (float(low), float(high)))


@dataclass(frozen=True)
class Comparison:
    """The algorithms' scores relative to the yardstick, and the statistics made from them."""

    scenarios: list[str]
    relative: dict[str, Scores]  # by algorithm: (runs, scenarios), over the yardstick's deliveries
    iqm: dict[str, Aggregate]
    improvement: dict[tuple[str, str], Aggregate]  # of the first algorithm over the second
    omissions: list[str]  # what was left out, and why


def compare(run_set: RunSet, references: dict[str, References]) -> Comparison:
    """Compare the algorithms on the official scenarios, or on the custom cell if there are none."""
    run_set, *apart = run_set.parts()
    yardsticks = {env_id: each.test[YARDSTICK] for env_id, each in references.items()}
    algorithms, mixed = _poolable_algorithms(run_set)
    scenarios, unusable = _shared_scenarios(run_set, algorithms, yardsticks)
    custom = [f"{short_name(i)}, which is not official" for part in apart for i in part.scenarios]
    omissions = custom + mixed + unusable
    relative = {}
    for algorithm in algorithms if scenarios else ():
        groups = [run_set.groups[env_id, algorithm] for env_id in scenarios]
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


def _poolable_algorithms(run_set: RunSet) -> tuple[list[str], list[str]]:
    """Those that were trained alike on every scenario, and why the others are left out."""
    kept, omissions = [], []
    for algorithm in run_set.algorithms:
        first, *others = (
            method_of(group.first) for group in run_set.of_algorithm(algorithm).values()
        )
        if change := next(filter(None, (difference(first, other) for other in others)), None):
            omissions.append(f"{algorithm}, whose runs differ between scenarios in {change}")
        else:
            kept.append(algorithm)
    return kept, omissions


def _shared_scenarios(
    run_set: RunSet, algorithms: list[str], yardsticks: dict[str, float]
) -> tuple[list[str], list[str]]:
    """Those on which every algorithm has a relative score, and why the others are left out."""
    kept, omissions = [], []
    for env_id in run_set.scenarios:
        if absent := [name for name in algorithms if (env_id, name) not in run_set.groups]:
            omissions.append(f"{short_name(env_id)}, which has no run of {' or '.join(absent)}")
        elif yardsticks[env_id] == 0:
            omissions.append(f"{short_name(env_id)}, on which {YARDSTICK} delivers nothing")
        else:
            kept.append(env_id)
    return kept, omissions


def _even_matrix(groups: list[Group]) -> Scores:
    runs = min(len(group.results) for group in groups)
    return np.column_stack([group.scores(group.first.usual_mode)[:runs] for group in groups])
