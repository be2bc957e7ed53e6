"""From the results of attempts to a benchmark's table, and comparisons between systems."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from assembly_suite.errors import InputError
from assemblyworld.scoring.statistics import (
    bootstrap_interval,
    differences,
    holm,
    overall,
    sign_flip_p_value,
)

METRICS = ("sr", "pa")
ROBUST_METRICS = ("robust_sr", "robust_pa")
_SHARES = (*METRICS, "sra", *ROBUST_METRICS)


@dataclass(frozen=True)
class Block:
    """Blocks of one source hold the same objects under different conditions."""

    name: str
    source: str
    samples: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    """The defaults are those of an attempt that cannot be scored."""

    block: str
    sample: str
    pa: float = 0.0
    sr: float = 0.0
    sra: float = 0.0
    scd: float | None = None
    robust_pa: float = 0.0
    robust_sr: float = 0.0


class BlockSummary(NamedTuple):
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


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


class Summary(NamedTuple):
    blocks: list[BlockSummary]  # those with an attempt
    overall: dict[str, Estimate] | None  # by metric; None until every task has an attempt


class Comparison(NamedTuple):
    first: str
    second: str
    metric: str
    difference: Estimate  # first minus second
    p_value: float
    holm_p_value: float


ByTask = Mapping[tuple[str, str], Result]


def summarise(blocks: Sequence[Block], results: Iterable[Result]) -> Summary:
    """Several results for a task are those of several runs, and are averaged first."""
    means = _by_task(blocks, results)
    attempted = ((block, [r for r in means.values() if r.block == block.name]) for block in blocks)
    summaries = [_summarise_block(block, found) for block, found in attempted if found]
    if not _is_complete(blocks, means):
        return Summary(summaries, None)
    metrics = *METRICS, *ROBUST_METRICS
    return Summary(summaries, {m: _estimate(_table(blocks, means, m)) for m in metrics})


def compare(
    blocks: Sequence[Block],
    systems: Mapping[str, Iterable[Result]],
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


def task_means(results: Iterable[Result]) -> list[Result]:
    """One result for each task: the mean of its runs."""
    runs = defaultdict(list)
    for result in results:
        runs[result.block, result.sample].append(result)
    return [Result(*task, **_means(own)) for task, own in runs.items()]


def _means(results: list[Result]) -> dict[str, Any]:
    """What cannot be scored has no correct part, and no distance."""
    distances = [result.scd for result in results if result.scd is not None]
    shares = {key: fmean(getattr(result, key) for result in results) for key in _SHARES}
    return {"scd": fmean(distances) if distances else None, **shares}


def _by_task(blocks: Sequence[Block], results: Iterable[Result]) -> ByTask:
    means = {(result.block, result.sample): result for result in task_means(results)}
    known = {(block.name, sample) for block in blocks for sample in block.samples}
    for block, sample in sorted(means.keys() - known):
        raise InputError(f"{block}/{sample} has a result, but is not a task of the benchmark.")
    return means


def _is_complete(blocks: Sequence[Block], means: ByTask) -> bool:
    return len(means) == sum(len(block.samples) for block in blocks) > 0


def _summarise_block(block: Block, results: list[Result]) -> BlockSummary:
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


def _estimate(table: list[list[float]]) -> Estimate:
    return Estimate(overall(table), *bootstrap_interval(table))
