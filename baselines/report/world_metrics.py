"""AssemblyWorld's metrics for one system on one split, and comparisons between systems."""

from collections import Counter
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import get_args

from assembly_suite.recording.ledger import Claim
from assemblyworld.files.reports import Row, result_of, shared_benchmark
from assemblyworld.scoring.statistics import bootstrap_interval
from assemblyworld.scoring.summary import (
    METRICS,
    ROBUST_METRICS,
    Block,
    Result,
    compare,
    summarise,
    task_means,
)
from baselines.report.episodes import Figures, Price, execution, mean
from baselines.report.world_runs import CALL_KINDS, Run

THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
NO_CLAIM = "none"
_PART_COUNTS = {2: "1-2", 5: "3-5", 10: "6-10", 15: "11-15", 20: "16-20"}
_MANY_PARTS = "over 20"


def world_figures(runs: list[Run], price: Price | None) -> Figures:
    results, benchmark = _results(runs), shared_benchmark([run.attempt for run in runs])
    expected = sum(len(block.samples) for block in benchmark)
    overall = summarise(benchmark, results).overall if expected > 1 else None
    classes = Counter(part["failure_class"] for run in runs for part in run.row.get("parts", ()))
    sizes = {block.name: len(block.samples) for block in benchmark if expected > 1}
    claims = (*get_args(Claim), NO_CLAIM)
    return {
        "benchmark": {"attempted": len(results) if benchmark else 0, "expected": expected},
        "overall": overall and {metric: each._asdict() for metric, each in overall.items()},
        "blocks": {
            block.name: {"expected": sizes.get(block.name), **_block(block, results)}
            for block in _blocks(runs)
        },
        "execution": execution([r.episode for r in runs], [r.row["SR"] == 1 for r in runs], price),
        "unscorable": [run.row["error"] for run in runs if "error" in run.row],
        "failure_classes": dict(classes.most_common()),
        "by_part_count": _split(runs, _part_count, (*_PART_COUNTS.values(), _MANY_PARTS)),
        "by_threshold": {str(limit): _at_threshold(runs, limit) for limit in THRESHOLDS},
        "by_claim": _split(runs, _claim, claims),
        "over_time": {at: _means([run.over_time[at] for run in runs]) for at in runs[0].over_time},
        "calls": {kind: fmean(run.calls[kind] for run in runs) for kind in CALL_KINDS},
        "episodes": [
            run.row | {"ending": run.episode.ending, "claim": _claim(run)} for run in runs
        ],
    }


def comparisons(systems: Mapping[str, list[Run]]) -> list[Figures] | None:
    """Paired tests, or None unless all the systems have played the very same tasks."""
    tasks = [
        {(run.attempt.block, run.attempt.sample, run.attempt.task.episode_id) for run in runs}
        for runs in systems.values()
    ]
    if any(own != tasks[0] for own in tasks):
        return None
    results = {name: _results(runs) for name, runs in systems.items()}
    return [
        each._asdict() | {"difference": each.difference._asdict()}
        for metrics in (METRICS, ROBUST_METRICS)  # Holm's correction spans the paper's tests alone
        for each in compare(_blocks(next(iter(systems.values()))), results, metrics)
    ]


def _results(runs: list[Run]) -> list[Result]:
    """One for each task: the mean of its runs."""
    return task_means(result_of(run.row) for run in runs)


def _blocks(runs: list[Run]) -> tuple[Block, ...]:
    """The benchmark's if it is complete. Otherwise the tasks played, each block a source."""
    tasks = sorted({(run.attempt.block, run.attempt.sample) for run in runs})
    benchmark = shared_benchmark([run.attempt for run in runs])
    if len(tasks) == sum(len(block.samples) for block in benchmark):
        return benchmark
    return tuple(
        Block(name, name, tuple(sample for block, sample in tasks if block == name))
        for name in dict.fromkeys(block for block, _ in tasks)
    )


def _block(block: Block, results: list[Result]) -> Figures:
    own = sorted((each for each in results if each.block == block.name), key=lambda r: r.sample)
    keys = "scd", *METRICS, *ROBUST_METRICS
    estimates = {key: _estimate([getattr(each, key) for each in own]) for key in keys}
    return {"tasks": len(own), **estimates}


def _estimate(values: list[float | None]) -> Figures | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    low, high = bootstrap_interval([known]) if len(known) > 1 else (None, None)
    return {"mean": fmean(known), "low": low, "high": high}


def _split(runs: list[Run], key: Callable[[Run], str], order: tuple[str, ...]) -> Figures:
    groups = {name: [run.row for run in runs if key(run) == name] for name in order}
    return {name: _means(rows) for name, rows in groups.items() if rows}


def _means(rows: list[Row]) -> Figures:
    keys = "SCD", "PA", "SR", *ROBUST_METRICS
    means = {key.lower(): mean(row[key] for row in rows) for key in keys}
    return {"episodes": len(rows), **means}


def _part_count(run: Run) -> str:
    count = len(run.attempt.task.scored)
    return next((name for most, name in _PART_COUNTS.items() if count <= most), _MANY_PARTS)


def _claim(run: Run) -> str:
    return (run.episode.ledger and run.episode.ledger.claim) or NO_CLAIM


def _at_threshold(runs: list[Run], limit: float) -> Figures:
    """The alignment and the matching do not depend on the threshold, so they stand."""
    passes = [
        [part["chamfer"] <= limit for part in run.row.get("parts", ())] or [False] for run in runs
    ]
    return {"pa": fmean(map(fmean, passes)), "sr": fmean(map(all, passes))}
