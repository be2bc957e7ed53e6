"""Means over a benchmark, their bootstrap intervals, and paired tests between systems.

A table has a row for each source and an entry for each of its objects. Sources weigh the same.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.raster.vectors import Doubles
from assemblyworld.task import Block

# The bootstrap and the sign-flip test are ours, and not SciPy's, because they must repeat the
# paper's own random draws, in its order, to give its intervals and p-values.
SEED = 20260921
RESAMPLES = 10_000
FLIPS, _FLIPS_AT_ONCE = 100_000, 5000

BySource = Sequence[Sequence[float]]

METRICS = ("sr", "pa")
ROBUST_METRICS = ("robust_sr", "robust_pa")
_SHARES = (*METRICS, "sra", *ROBUST_METRICS)


def overall(table: BySource) -> float:
    """The mean over sources of the mean over their objects."""
    return float(np.mean([row.mean() for row in _rows(table)]))


def bootstrap_interval(table: BySource) -> tuple[float, float]:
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


def differences(first: BySource, second: BySource) -> list[list[float]]:
    """The first system's table minus the second's."""
    if [len(row) for row in first] != [len(row) for row in second]:
        raise InputError("Two systems can be compared only on the same tasks.")
    return [(a - b).tolist() for a, b in zip(_rows(first), _rows(second), strict=True)]


def sign_flip_p_value(table: BySource) -> float:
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


def _rows(table: BySource) -> list[Doubles]:
    rows = [np.asarray(row, dtype=float) for row in table]
    if not rows or not all(row.ndim == 1 and row.size and np.isfinite(row).all() for row in rows):
        raise InputError("A table needs at least one row, and finite numbers in each.")
    return rows


@dataclass(frozen=True)
class TaskScores:
    """A system's scores on one task. The defaults are for an attempt that cannot be scored."""

    block: str
    sample: str
    pa: float = 0.0
    sr: float = 0.0
    sra: float = 0.0
    scd: float | None = None
    robust_pa: float = 0.0
    robust_sr: float = 0.0


class BlockSummary(NamedTuple):
    """A block's counts of tasks, and its mean scores."""

    name: str
    expected: int
    attempted: int
    scored: int
    scd: float | None
    pa: float
    sr: float
    sra: float
    robust_pa: float
    robust_sr: float


class BootstrapEstimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


class Summary(NamedTuple):
    """A system's figures on a benchmark."""

    blocks: list[BlockSummary]  # those with an attempt
    overall: dict[str, BootstrapEstimate] | None  # by metric; None until every task has an attempt


class Comparison(NamedTuple):
    """The paired test of two systems on one metric."""

    first: str
    second: str
    metric: str
    difference: BootstrapEstimate  # first minus second
    p_value: float
    holm_p_value: float

    def figures(self) -> dict[str, Any]:
        """The comparison as files hold it."""
        return self._asdict() | {"difference": self.difference._asdict()}


ByTask = Mapping[tuple[str, str], TaskScores]


def summarise(blocks: Sequence[Block], results: Iterable[TaskScores]) -> Summary:
    """Summarise a system's scores.

    Several for one task are of several runs, and are averaged first.
    """
    means = _by_task(blocks, results)
    attempted = ((block, [r for r in means.values() if r.block == block.name]) for block in blocks)
    summaries = [_summarise_block(block, found) for block, found in attempted if found]
    if not _is_complete(blocks, means):
        return Summary(summaries, None)
    metrics = *METRICS, *ROBUST_METRICS
    return Summary(summaries, {m: _estimate(_table(blocks, means, m)) for m in metrics})


def compare(
    blocks: Sequence[Block],
    systems: Mapping[str, Iterable[TaskScores]],
    metrics: Sequence[str] = METRICS,
) -> list[Comparison]:
    """Test every pair of systems on each metric, with Holm's correction over all these tests."""
    means = {name: _by_task(blocks, results) for name, results in systems.items()}
    for name, results in means.items():
        if not _is_complete(blocks, results):
            raise InputError(f"{name}: lacks an attempt at some task. A comparison needs them all.")
    gaps = {
        (a, b, m): differences(_table(blocks, means[a], m), _table(blocks, means[b], m))
        for a, b in itertools.combinations(means, 2)
        for m in metrics
    }
    p_values = [sign_flip_p_value(gap) for gap in gaps.values()]
    tests = zip(gaps.items(), p_values, holm(p_values), strict=True)
    return [Comparison(*names, _estimate(gap), p, adjusted) for (names, gap), p, adjusted in tests]


def task_means(results: Iterable[TaskScores]) -> list[TaskScores]:
    """One result for each task: the mean of its runs."""
    runs = defaultdict(list)
    for result in results:
        runs[result.block, result.sample].append(result)
    return [TaskScores(*task, **_means(own)) for task, own in runs.items()]


def _means(results: list[TaskScores]) -> dict[str, Any]:
    """What cannot be scored has no correct part, and no distance."""
    distances = [result.scd for result in results if result.scd is not None]
    shares = {key: fmean(getattr(result, key) for result in results) for key in _SHARES}
    return {"scd": fmean(distances) if distances else None, **shares}


def _by_task(blocks: Sequence[Block], results: Iterable[TaskScores]) -> ByTask:
    means = {(result.block, result.sample): result for result in task_means(results)}
    known = {(block.name, sample) for block in blocks for sample in block.samples}
    for block, sample in sorted(means.keys() - known):
        raise InputError(f"{block}/{sample} has a result, but is not a task of the benchmark.")
    return means


def _is_complete(blocks: Sequence[Block], means: ByTask) -> bool:
    return len(means) == sum(len(block.samples) for block in blocks) > 0


def _summarise_block(block: Block, results: list[TaskScores]) -> BlockSummary:
    scored = sum(result.scd is not None for result in results)
    return BlockSummary(block.name, len(block.samples), len(results), scored, **_means(results))


def _table(blocks: Sequence[Block], means: ByTask, metric: str) -> list[list[float]]:
    """A row for each source, of its objects in sorted order, each averaged over the blocks."""
    rows = []
    for source in dict.fromkeys(block.source for block in blocks):
        own = [block for block in blocks if block.source == source]
        samples = sorted(own[0].samples)
        if any(sorted(block.samples) != samples for block in own):
            raise InputError(
                f"The blocks of the source {source!r} hold different objects. "
                "Give each its own source."
            )
        rows.append([fmean(getattr(means[b.name, s], metric) for b in own) for s in samples])
    return rows


def _estimate(table: list[list[float]]) -> BootstrapEstimate:
    return BootstrapEstimate(overall(table), *bootstrap_interval(table))
