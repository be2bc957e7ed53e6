"""Score attempts into one JSON document."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from assembly_suite import __version__
from assembly_suite.errors import InputError
from assemblyworld.files.catalogue import Attempt
from assemblyworld.scoring import Score, anchor_score, robust_score, score_task
from assemblyworld.scoring.anchor import PROTOCOL as ANCHOR_PROTOCOL
from assemblyworld.scoring.official import PROTOCOL
from assemblyworld.scoring.robust.score import PROTOCOL as ROBUST_PROTOCOL
from assemblyworld.scoring.summary import Block, Result, summarise

Row = dict[str, Any]


def result_of(row: Row) -> Result:
    return Result(row["block"], row["sample_id"], row["PA"], row["SR"], row["SRa"], row["SCD"])


def score_attempt(attempt: Attempt, robust: bool = False, anchor: bool = False) -> Row:
    """A result row with the original's keys. One that cannot be scored says why."""
    task, ids = attempt.task, [part.id for part in attempt.task.parts]
    row: Row = {"file": str(attempt.path), "block": attempt.block, "sample_id": attempt.sample}
    row |= {"episode_id": task.episode_id, "episode_sha256": attempt.sha256}
    row |= {"protocol_version": PROTOCOL}
    unscored = row | {"status": "error", "SCD": None, "PA": 0.0, "SR": 0, "SRa": 0}
    if attempt.poses is None:
        return unscored | {"error": attempt.error}
    try:
        score = score_task(task, attempt.poses, attempt.moved)
    except InputError as error:
        return unscored | {"error": f"{attempt.path}: {error}"}
    row |= {"status": "scored", "state_index": attempt.state_index}
    row |= {"scale_divisor": task.scale_divisor} | _official(score, ids)
    if robust:
        found = robust_score(task, attempt.poses)
        row["robust"] = {
            "protocol_version": ROBUST_PROTOCOL,
            "PA": found.pa,
            "SR": found.sr,
            "placed": {ids[part]: ids[target] for part, target in found.placed.items()},
            "interpenetrating": [ids[part] for part in found.interpenetrating],
            "floating": [ids[part] for part in found.floating],
        }
    if anchor:
        figures = asdict(anchor_score(task, attempt.poses))
        row["anchor"] = {"protocol_version": ANCHOR_PROTOCOL, "part_id": ids[figures.pop("anchor")]}
        row["anchor"] |= {name.upper(): value for name, value in figures.items()}
    return row


def _official(score: Score, ids: list[str]) -> Row:
    parts = [asdict(part) for part in score.parts]
    for part in parts:
        part |= {"part_id": ids[part.pop("part")], "target_part_id": ids[part.pop("target")]}
    alignment = asdict(score.alignment)
    alignment |= {key: alignment[key].tolist() for key in ("rotation", "translation")}
    figures = {"SCD": score.scd, "PA": score.pa, "SR": score.sr, "SRa": score.sra}
    return figures | {"parts": parts, "alignment": alignment}


def shared_benchmark(attempts: Sequence[Attempt]) -> tuple[Block, ...]:
    """The benchmark that all these attempts belong to, or else an empty one."""
    tasks: dict[tuple[str, str], str] = {}
    for attempt in attempts:
        known = tasks.setdefault((attempt.block, attempt.sample), attempt.task.episode_id)
        if known != attempt.task.episode_id:
            raise InputError(
                f"{attempt.path}: its task and an earlier one differ, but both are named "
                f"{attempt.block}/{attempt.sample}. Score them in separate commands."
            )
    benchmarks = {attempt.benchmark for attempt in attempts}
    return benchmarks.pop() if len(benchmarks) == 1 else ()


def report(attempts: Sequence[Attempt], rows: list[Row]) -> dict[str, Any]:
    """Without a benchmark, blocks are what the rows make them, and there is no overall score."""
    benchmark = shared_benchmark(attempts)
    last = {(each.block, each.sample, each.run): k for k, each in enumerate(attempts)}.values()
    counted = [rows[k] for k in last]
    results = [result_of(row) for row in counted]
    seen = {
        result.block: {r.sample for r in results if r.block == result.block} for result in results
    }
    blocks = benchmark or tuple(Block(name, name, tuple(seen[name])) for name in seen)
    summary = summarise(blocks, results)
    overall = summary.overall if benchmark else None
    return {
        "format": "assemblyworld-scores",
        "version": 1,
        "suite_version": __version__,
        "benchmark": [asdict(block) for block in benchmark],
        "overall": overall and {name.upper(): each._asdict() for name, each in overall.items()},
        "blocks": [
            {"block": b.name, "expected": b.expected, "attempted": b.attempted, "scored": b.scored}
            | {"SCD": b.scd, "PA": b.pa, "SR": b.sr, "SRa": b.sra}
            | _other_means([row for row in counted if row["block"] == b.name])
            for b in summary.blocks
        ],
        "results": [row | {"counts": k in last} for k, row in enumerate(rows)],
    }


def _other_means(rows: list[Row]) -> Row:
    """As the official means: over each task's runs, and then over the tasks."""
    by_task = defaultdict(list)
    for row in rows:
        by_task[row["sample_id"]].append(row)
    return {
        name: {key: _mean(_mean_of(own, name, key) for own in by_task.values()) for key in keys}
        for name, keys in {"robust": ("PA", "SR"), "anchor": ("PA", "RE", "TE", "CD")}.items()
        if any(name in row for row in rows)
    }


def _mean_of(rows: list[Row], score: str, key: str) -> float | None:
    """An attempt without a score has no correct part, and no distance."""
    return _mean(row.get(score, {"PA": 0.0, "SR": 0}).get(key) for row in rows)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
