"""Means over a benchmark, their bootstrap intervals, and paired tests between systems.

A table has a row for each source and an entry for each of its objects. Sources weigh the same.
"""

from collections.abc import Sequence

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.assembly import Floats

SEED = 20260921
RESAMPLES = 10_000
FLIPS, _FLIPS_AT_ONCE = 100_000, 5000

Table = Sequence[Sequence[float]]


def overall(table: Table) -> float:
    return float(np.mean([row.mean() for row in _rows(table)]))


def bootstrap_interval(table: Table) -> tuple[float, float]:
    """The 95% interval of the overall mean, resampling objects within their source."""
    rows, rng = _rows(table), np.random.default_rng(SEED)
    if len({len(row) for row in rows}) == 1:  # the paper's draws, which need even rows
        width = len(rows[0])
        draws = list(rng.integers(0, width, size=(RESAMPLES, len(rows), width)).swapaxes(0, 1))
    else:
        draws = [rng.integers(0, len(row), size=(RESAMPLES, len(row))) for row in rows]
    means = np.mean([row[draw].mean(axis=1) for row, draw in zip(rows, draws, strict=True)], axis=0)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def differences(first: Table, second: Table) -> list[list[float]]:
    if [len(row) for row in first] != [len(row) for row in second]:
        raise InputError("Two systems can be compared only on the same tasks.")
    return [(a - b).tolist() for a, b in zip(_rows(first), _rows(second), strict=True)]


def sign_flip_p_value(table: Table) -> float:
    """The two-sided chance of a mean difference so large, were each sign a coin's toss."""
    rows, rng = _rows(table), np.random.default_rng(SEED)
    weighted = np.concatenate([row / (len(row) * len(rows)) for row in rows])
    observed, count = abs(weighted.sum()), 0
    for _ in range(FLIPS // _FLIPS_AT_ONCE):
        signs = 2 * rng.integers(0, 2, size=(_FLIPS_AT_ONCE, len(weighted))) - 1
        count += int(np.count_nonzero(np.abs(signs @ weighted) >= observed - 1e-12))
    return (count + 1) / (FLIPS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust for testing all of these at once. The order is kept."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return [float(p) for p in adjusted]


def _rows(table: Table) -> list[Floats]:
    rows = [np.asarray(row, dtype=float) for row in table]
    if not rows or not all(row.ndim == 1 and row.size and np.isfinite(row).all() for row in rows):
        raise InputError("A table needs at least one row, and finite numbers in each.")
    return rows
