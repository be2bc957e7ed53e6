"""Statistics across scenarios, after Agarwal et al. (arXiv 2108.13264).

Scores have the shape (..., runs, scenarios). Leading axes hold resamples.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata, trim_mean

RESAMPLES = 50_000
RESAMPLES_AT_ONCE = 500
SEED = 0

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Aggregate:
    value: float
    interval: tuple[float, float] | None  # 95%; None if there is only one run to resample


def interquartile_mean(scores: Scores) -> Scores:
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
    generator = np.random.default_rng(SEED)
    resampled = [
        statistic(*(_resample(matrix, generator) for matrix in matrices))
        for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
    ]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Aggregate(value, (float(low), float(high)))


def _resample(matrix: Scores, generator: np.random.Generator) -> Scores:
    runs, scenarios = matrix.shape
    picks = generator.integers(runs, size=(RESAMPLES_AT_ONCE, runs, scenarios))
    return matrix[picks, np.arange(scenarios)]
