"""Score attempts into a score file, and compare the score files of several systems."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from assembly_suite import __version__
from assembly_suite.errors import InputError
from assemblyworld.packages.package import KEPT_BYTES, size_of
from assemblyworld.reading import ExternalModel
from assemblyworld.scoring import RobustScore, Score, anchor_score, robust_score, score_task
from assemblyworld.scoring.anchor import PROTOCOL as ANCHOR_PROTOCOL
from assemblyworld.scoring.official import PROTOCOL
from assemblyworld.scoring.robust import PROTOCOL as ROBUST_PROTOCOL
from assemblyworld.task import Block
from baselines.evaluation.episodes import Figures, mean
from baselines.world.attempts import find_attempts, read_attempt
from baselines.world.catalogue import Attempt, Catalogue
from baselines.world.statistics import (
    METRICS,
    ROBUST_METRICS,
    BlockSummary,
    Summary,
    TaskScores,
    compare,
    summarise,
)

ScoreRow = dict[str, Any]
Blocks = tuple[Block, ...]


def score_files(
    files: Sequence[Path],
    source: str | None = None,
    block: str | None = None,
    robust: bool = False,
    anchor: bool = False,
    minutes: float | None = None,
    track: Callable[[Iterable[Any], str, int], Iterable[Any]] = lambda work, name, total: work,
) -> Figures:
    """Score one system's attempts, and return what its score file holds.

    Args:
        files: Recordings, episode archives, pose files, or folders of them.
        source: The object or package that they refer to. By default, the built-in tasks.
        block: The block of archives whose object is in two.
        robust: Whether to list the parts that are placed, interpenetrating or floating.
        anchor: Whether to add the anchor protocol's scores.
        minutes: The time whose state is scored. By default, the end.
        track: Wraps the work, to show its progress.
    """
    if minutes is not None and not minutes >= 0:
        raise InputError(f"--minutes must be 0 or more, not {minutes}.")
    catalogue, seconds = Catalogue(source, block), math.inf if minutes is None else 60 * minutes
    paths = find_attempts(files)
    scored = score_attempts((read_attempt(p, catalogue, seconds) for p in paths), robust, anchor)
    attempts, rows = zip(*track(scored, "Scoring", len(paths)), strict=True)
    if len(rows) == 1 and "error" in rows[0]:
        raise InputError(rows[0]["error"])
    return _score_document(attempts, rows) | {"minutes": minutes if seconds < math.inf else None}


def task_scores(row: ScoreRow) -> TaskScores:
    """The figures of a row that the statistics use."""
    keys = "block", "sample_id", "PA", "SR", "SRa", "SCD", "robust_pa", "robust_sr"
    return TaskScores(*(row[key] for key in keys))


def score_attempts(
    attempts: Iterable[Attempt], robust: bool, anchor: bool
) -> Iterator[tuple[Attempt, ScoreRow]]:
    """Yield each attempt, without its meshes, and its row of scores.

    As many as fit in memory are read before any is scored, so that a bad file shows early.
    """
    waiting: deque[Attempt] = deque()
    tasks: dict[tuple[str, str], str] = {}

    def scored() -> Iterator[tuple[Attempt, ScoreRow]]:
        while waiting:
            yield waiting[0].without_meshes(), score_attempt(waiting.popleft(), robust, anchor)

    size = 0
    for attempt in attempts:
        _require_one_task_a_name(attempt, tasks)
        waiting.append(attempt)
        size += size_of(attempt.task)
        if size > KEPT_BYTES:
            yield from scored()
            size = 0
    yield from scored()


def score_attempt(attempt: Attempt, robust: bool = False, anchor: bool = False) -> ScoreRow:
    """Score an attempt, as a row with the original's keys and ours.

    One that cannot be scored says why.
    """
    task, ids = attempt.task, [part.id for part in attempt.task.parts]
    row: ScoreRow = {"file": str(attempt.path), "block": attempt.block, "sample_id": attempt.sample}
    row |= {"episode_id": task.episode_id, "episode_sha256": attempt.sha256}
    row |= {"protocol_version": PROTOCOL, "finished": attempt.finished, "status": "error"}
    row |= {"SCD": None, "PA": 0.0, "SR": 0, "SRa": 0, "robust_pa": 0.0, "robust_sr": 0}
    if attempt.poses is None:
        return row | {"error": attempt.error}
    row |= _robust(robust_score(task, attempt.poses), ids, robust)
    try:
        score = score_task(task, attempt.poses, attempt.moved)
    except InputError as error:
        return row | {"error": f"{attempt.path}: {error}"}
    row |= {"status": "scored", "state_index": attempt.state_index}
    row |= {"scale_divisor": task.scale_divisor} | _official(score, ids)
    if anchor:
        figures = asdict(anchor_score(task, attempt.poses))
        row["anchor"] = {"protocol_version": ANCHOR_PROTOCOL, "part_id": ids[figures.pop("anchor")]}
        row["anchor"] |= {name.upper(): value for name, value in figures.items()}
    return row


def _robust(score: RobustScore, ids: list[str], with_parts: bool) -> ScoreRow:
    row: ScoreRow = {"robust_pa": score.pa, "robust_sr": score.sr}
    if with_parts:
        row["robust"] = {
            "protocol_version": ROBUST_PROTOCOL,
            "PA": score.pa,
            "SR": score.sr,
            "placed": {ids[part]: ids[target] for part, target in score.placed.items()},
            "interpenetrating": [ids[part] for part in score.interpenetrating],
            "floating": [ids[part] for part in score.floating],
        }
    return row


def _official(score: Score, ids: list[str]) -> ScoreRow:
    parts = [asdict(part) for part in score.parts]
    for part in parts:
        part |= {"part_id": ids[part.pop("part")], "target_part_id": ids[part.pop("target")]}
    alignment = asdict(score.alignment)
    alignment |= {key: alignment[key].tolist() for key in ("rotation", "translation")}
    figures = {"SCD": score.scd, "PA": score.pa, "SR": score.sr, "SRa": score.sra}
    return figures | {"parts": parts, "alignment": alignment}


def _by_benchmark(attempts: Sequence[Attempt]) -> dict[Blocks, list[int]]:
    """The indices of the attempts at each benchmark, or variant of one. The rest are under ().

    Benchmarks with a block of the same name, as any two lone objects, go with the rest.
    """
    tasks: dict[tuple[str, str], str] = {}
    benchmarks = {attempt.benchmark for attempt in attempts}
    uses = Counter(block.name for benchmark in benchmarks for block in benchmark)
    groups = defaultdict(list)
    for index, attempt in enumerate(attempts):
        _require_one_task_a_name(attempt, tasks)
        is_distinct = all(uses[block.name] == 1 for block in attempt.benchmark)
        groups[attempt.benchmark if is_distinct else ()].append(index)
    return dict(groups)


def shared_benchmark(attempts: Sequence[Attempt]) -> Blocks:
    """The benchmark that the figures are about: under its own conditions, and then the largest.

    It is empty if there is none, or if two have the same claim.
    """
    claims = {
        benchmark: (not attempts[indices[0]].varied, _size(benchmark))
        for benchmark, indices in _by_benchmark(attempts).items()
        if benchmark
    }
    best = [benchmark for benchmark, claim in claims.items() if claim == max(claims.values())]
    return best[0] if len(best) == 1 else ()


def _size(benchmark: Blocks) -> int:
    return sum(len(block.samples) for block in benchmark)


def _require_one_task_a_name(attempt: Attempt, seen: dict[tuple[str, str], str]) -> None:
    known = seen.setdefault((attempt.block, attempt.sample), attempt.task.episode_id)
    if known != attempt.task.episode_id:
        raise InputError(
            f"{attempt.path}: its task and an earlier one differ, but both are named "
            f"{attempt.block}/{attempt.sample}. Score them in separate commands."
        )


def _score_document(attempts: Sequence[Attempt], rows: Sequence[ScoreRow]) -> Figures:
    """Each benchmark's figures come from its own tasks alone. Other tasks get block means only."""
    counting, shared = _last_attempts(attempts), shared_benchmark(attempts)
    standings, blocks = {}, []
    names = [block.name for block in shared] + [attempt.block for attempt in attempts]
    for benchmark, indices in _by_benchmark(attempts).items():
        counted = [rows[index] for index in indices if index in counting]
        summary = summarise(benchmark or _blocks_seen(counted), map(task_scores, counted))
        blocks += [_block(block, counted) for block in summary.blocks]
        if benchmark:
            standings[benchmark] = _standing(benchmark, summary, counted)
    return {
        "format": "assemblyworld-scores",
        "version": 1,
        "suite_version": __version__,
        "benchmark": [asdict(block) for block in shared],
        "overall": standings[shared]["overall"] if shared else None,
        "benchmarks": sorted(standings.values(), key=lambda each: each != standings.get(shared)),
        "blocks": sorted(blocks, key=lambda block: names.index(block["block"])),
        "results": [row | {"counts": index in counting} for index, row in enumerate(rows)],
    }


def _last_attempts(attempts: Sequence[Attempt]) -> set[int]:
    """In each run, a task's last: by the time that it started if both say, or else by order."""
    last: dict[tuple[str, str, str | None], int] = {}
    for index, attempt in enumerate(attempts):
        key = attempt.block, attempt.sample, attempt.run
        rival = attempts[last.get(key, index)]
        if not (attempt.started and rival.started and attempt.started < rival.started):
            last[key] = index
    return set(last.values())


def _blocks_seen(rows: list[ScoreRow]) -> Blocks:
    samples = defaultdict(set)
    for row in rows:
        samples[row["block"]].add(row["sample_id"])
    return tuple(Block(name, name, tuple(seen)) for name, seen in samples.items())


def _standing(benchmark: Blocks, summary: Summary, rows: list[ScoreRow]) -> ScoreRow:
    unfinished = sum(not row["finished"] for row in rows)
    overall = None if unfinished else summary.overall
    return {
        "blocks": [block.name for block in benchmark],
        "expected": _size(benchmark),
        "attempted": sum(block.attempted for block in summary.blocks),
        "unfinished": unfinished,
        "overall": overall
        and {m.upper() if m in METRICS else m: each._asdict() for m, each in overall.items()},
    }


def _block(block: BlockSummary, rows: list[ScoreRow]) -> ScoreRow:
    counts = {"expected": block.expected, "attempted": block.attempted, "scored": block.scored}
    official = {"SCD": block.scd, "PA": block.pa, "SR": block.sr, "SRa": block.sra}
    robust = {"robust_pa": block.robust_pa, "robust_sr": block.robust_sr}
    others = _other_means([row for row in rows if row["block"] == block.name])
    return {"block": block.name} | counts | official | robust | others


def _other_means(rows: list[ScoreRow]) -> ScoreRow:
    """As the official means: over each task's runs, and then over the tasks."""
    by_task = defaultdict(list)
    for row in rows:
        by_task[row["sample_id"]].append(row)
    return {
        name: {key: mean(_mean_of(own, name, key) for own in by_task.values()) for key in keys}
        for name, keys in {"robust": ("PA", "SR"), "anchor": ("PA", "RE", "TE", "CD")}.items()
        if any(name in row for row in rows)
    }


def _mean_of(rows: list[ScoreRow], score: str, key: str) -> float | None:
    """An attempt without a score has no correct part, and no distance."""
    return mean(row.get(score, {"PA": 0.0, "SR": 0}).get(key) for row in rows)


class _Row(ExternalModel):
    block: str
    sample_id: str
    episode_id: str
    counts: bool
    SCD: float | None
    PA: Annotated[float, Field(ge=0, le=1)]
    SR: Literal[0, 1]
    SRa: Literal[0, 1]
    finished: bool
    robust_pa: Annotated[float, Field(ge=0, le=1)]
    robust_sr: Literal[0, 1]
    has_robust: bool

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, row: object) -> object:
        return _upgrade_row(row) if isinstance(row, dict) else row


def _upgrade_row(row: ScoreRow) -> ScoreRow:
    """Bring a row of the first release up to date.

    That release knew no unfinished attempts, and had no robust scores. The zeros only hold their
    place: `has_robust` keeps them out of every comparison.
    """
    has_robust = all(row.get(key) is not None for key in ROBUST_METRICS)
    placeholders = {} if has_robust else dict.fromkeys(ROBUST_METRICS, 0)
    return {"finished": True, **row, **placeholders, "has_robust": has_robust}


class _Scores(ExternalModel):
    format: Literal["assemblyworld-scores"]
    version: Literal[1]
    benchmark: tuple[Block, ...]
    results: tuple[_Row, ...]


def compare_files(paths: Sequence[Path]) -> tuple[Figures, list[str]]:
    """Test every pair of systems, given each one's score file.

    Returns what a comparison file holds, and the files that lack robust scores. If there are any,
    only the official scores are compared.
    """
    files = {str(path): _Scores.read(path) for path in paths}
    if len(files) < 2:
        raise InputError("A comparison needs two or more different score files.")
    benchmark, systems, lacking = files[str(paths[0])].benchmark, {}, []
    blocks = {block.name for block in benchmark}
    tasks: dict[tuple[str, str], str] = {}
    for name, scores in files.items():
        if not scores.benchmark or scores.benchmark != benchmark:
            raise InputError(
                f"{name}: must hold the scores of one benchmark, the same as the others."
            )
        rows = [row for row in scores.results if row.counts and row.block in blocks]
        for row in rows:
            if tasks.setdefault((row.block, row.sample_id), row.episode_id) != row.episode_id:
                raise InputError(
                    f"{name}: its {row.block}/{row.sample_id} is another task than an earlier "
                    "file's of that name. Play all systems on one package, with the same keywords."
                )
        systems[name] = [task_scores(dict(row)) for row in rows if row.finished]
        if not all(row.has_robust for row in rows):
            lacking.append(name)
    return {
        "format": "assemblyworld-comparison",
        "version": 1,
        "comparisons": [each.figures() for each in compare(benchmark, systems)],
        "robust_comparisons": [
            each.figures()
            for each in ([] if lacking else compare(benchmark, systems, ROBUST_METRICS))
        ],
    }, lacking
