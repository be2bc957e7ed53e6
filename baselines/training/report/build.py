"""Build the report on training runs: its notes, its tables and its two JSON files."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

from assembly_suite import __version__
from assembly_suite.terminal import counted, tracked
from assembly_suite.writing import as_json
from baselines.evaluation.batched import MODES
from baselines.evaluation.report import FIGURES, PAGE, Report
from baselines.evaluation.statistics import estimate_mean
from baselines.evaluation.tables import ABSENT, Table, as_markdown, format_estimate
from baselines.training.report.comparison import RESAMPLES, Aggregate, Comparison, compare
from baselines.training.report.curves import as_png, draw_curves
from baselines.training.report.records import (
    IN_TABLES,
    YARDSTICK,
    Group,
    References,
    RunSet,
    blueprint_of,
    play_references,
    read_runs,
    short_name,
)
from baselines.training.result import Result

PICTURE, MARL_EVAL = "curves.png", "marl-eval.json"
FILES = PAGE, PICTURE, FIGURES, MARL_EVAL

MOST_LISTED = 30


def build_training_report(folder: Path) -> tuple[Report, dict[str, bytes]]:
    """The report on the runs below a folder, and the contents of its `FILES`."""
    run_set = read_runs(folder)
    scenarios = tracked(run_set.scenarios, "Playing the controllers")
    references = {env_id: play_references(run_set, env_id) for env_id in scenarios}
    comparison = compare(run_set, references)
    tables, notes = (
        build_tables(run_set, references, comparison),
        list(caveats(run_set, comparison)),
    )
    document = report_document(run_set, references, comparison, notes)
    page = as_markdown("Training results", headline(run_set), tables, notes)
    page += f"\n## Learning curves\n\n![Deliveries during training]({PICTURE})\n"
    return Report(headline(run_set), notes, document, tables), {
        PAGE: page.encode(),
        PICTURE: as_png(draw_curves(run_set, references)),
        FIGURES: as_json(document),
        MARL_EVAL: as_json(marl_eval_document(run_set)),
    }


def headline(run_set: RunSet) -> str:
    """One line that says which runs the report covers."""
    runs, scenarios = (
        counted(len(run_set.results), "run"),
        counted(len(run_set.scenarios), "scenario"),
    )
    return (
        f"{runs} of {_listed(run_set.algorithms)} on {scenarios}. Seeds: {_listed(run_set.seeds)}."
    )


def caveats(run_set: RunSet, comparison: Comparison) -> Iterator[str]:
    """The notes that a reader needs before trusting the figures."""
    for env_id in run_set.scenarios:
        group, *_ = run_set.of_scenario(env_id).values()  # they all have the same cell
        if caveat := blueprint_of(group.first).caveat:
            yield f"{short_name(env_id)}. {caveat}"
    if gaps := list(_gaps(run_set)):
        yield f"The grid is incomplete. Missing: {_listed(gaps, '; ')}."
    if run_set.unfinished:
        yield f"Unfinished, and not counted: {_listed(run_set.unfinished)}."
    if run_set.foreign:
        yield f"Not training results, and not counted: {_listed(run_set.foreign)}."
    if len(steps := sorted({result.steps for result in run_set.results})) > 1:
        yield f"The runs differ in length: {' and '.join(f'{each:,}' for each in steps)} steps."
    if len(versions := sorted({result.suite_version for result in run_set.results})) > 1:
        yield f"The runs come from different versions of the suite: {_listed(versions)}."
    if comparison.omissions:
        omitted = _listed(comparison.omissions, "; ")
        yield f"Left out of the IQM and the probability of improvement: {omitted}."
    if not _is_uniform(run_set):
        yield "The marl-eval file lacks the equal run and step counts that marl-eval expects."


def _gaps(run_set: RunSet) -> Iterator[str]:
    seeds = set(run_set.seeds)
    for env_id in run_set.scenarios:
        groups = run_set.of_scenario(env_id)
        for algorithm in run_set.algorithms:
            place = f"{algorithm} on {short_name(env_id)}"
            if algorithm not in groups:
                yield place
            elif missing := sorted(seeds - set(groups[algorithm].seeds)):
                yield f"{place}, {'seeds' if missing[1:] else 'seed'} {_listed(missing)}"


def _listed(entries: Sequence[object], separator: str = ", ") -> str:
    more = f" and {len(entries) - MOST_LISTED:,} more" if len(entries) > MOST_LISTED else ""
    return separator.join(map(str, entries[:MOST_LISTED])) + more


def build_tables(
    run_set: RunSet, references: dict[str, References], comparison: Comparison
) -> list[Table]:
    """The tables of the report, those of official scenarios first."""
    tables = []
    for place, part in enumerate(run_set.parts()):
        own = [*(_deliveries(part, references, mode) for mode in MODES), _runs(part)]
        if place == 0:  # the part that is compared
            own += [_iqm(part, comparison), _improvement(comparison)]
        ending = "" if part.is_official else ", on a custom cell"
        tables += [replace(table, title=table.title + ending) for table in own if table.rows]
    return tables


def _deliveries(run_set: RunSet, references: dict[str, References], mode: str) -> Table:
    rows = [
        [
            short_name(env_id),
            *(_mean(run_set.groups.get((env_id, name)), mode) for name in run_set.algorithms),
            *(f"{references[env_id].test[name]:.2f}" for name in IN_TABLES),
        ]
        for env_id in run_set.scenarios
    ]
    return Table(
        f"Deliveries with {mode} actions",
        "The final checkpoint on the 50 test instances: means with 95% Student-t intervals over "
        "seeds.",
        ["scenario", *run_set.algorithms, *IN_TABLES],
        rows,
    )


def _runs(run_set: RunSet) -> Table:
    rows = []
    for algorithm in run_set.algorithms:
        groups = run_set.of_algorithm(algorithm)
        rows += [[algorithm, short_name(key), *_effort([group])] for key, group in groups.items()]
        if len(groups) > 1:
            rows.append([algorithm, "all", *_effort(list(groups.values()))])
    return Table(
        "Runs",
        "Zero counts the runs that made no delivery in the whole test. Steps and CPU minutes "
        "are for one run, without evaluation.",
        ["algorithm", "scenario", "runs", *(f"zero {mode}" for mode in MODES), "steps", "CPU min"],
        rows,
        name_columns=2,
    )


def _effort(groups: list[Group]) -> list[str]:
    results = [result for group in groups for result in group.results]
    zeros = (sum(group.zero_output_runs(mode) for group in groups) for mode in MODES)
    counts = [f"{count:,}" for count in (len(results), *zeros)]
    if len({result.steps for result in results}) > 1:
        return [*counts, ABSENT, ABSENT]
    minutes = fmean(result.cpu_seconds for result in results) / 60
    return [*counts, f"{results[0].steps:,}", f"{minutes:.1f}"]


def _iqm(run_set: RunSet, comparison: Comparison) -> Table:
    rows = []
    for algorithm, iqm in comparison.iqm.items():
        mode = run_set.groups[comparison.scenarios[0], algorithm].first.usual_mode
        rows.append([algorithm, mode, f"{comparison.relative[algorithm].size:,}", *_figures(iqm)])
    return Table(
        f"Deliveries relative to {YARDSTICK}",
        f"The interquartile mean of the runs on {counted(len(comparison.scenarios), 'scenario')}. "
        f"Intervals are from {RESAMPLES:,} resamples of the runs within each scenario.",
        ["algorithm", "actions", "runs", "IQM", "95% interval"],
        rows,
        name_columns=2,
    )


def _improvement(comparison: Comparison) -> Table:
    return Table(
        "Probability of improvement",
        "The chance that a run of one algorithm delivers more than a run of the other, on a "
        "random scenario. Ties count half. Runs, actions and intervals are as for the IQM.",
        ["algorithm", "over", "probability", "95% interval"],
        [[*pair, *_figures(chance)] for pair, chance in comparison.improvement.items()],
        name_columns=2,
    )


def _mean(group: Group | None, mode: str) -> str:
    return format_estimate(estimate_mean(group.scores(mode) if group else ()), 2)


def _figures(aggregate: Aggregate) -> list[str]:
    interval = " to ".join(f"{end:.3f}" for end in aggregate.interval or ())
    return [f"{aggregate.value:.3f}", interval or ABSENT]


def report_document(
    run_set: RunSet, references: dict[str, References], comparison: Comparison, notes: list[str]
) -> dict[str, Any]:
    """The report's figures, unrounded, for programs to read."""
    return {
        "format": "assembly-report",
        "version": 1,
        "suite_version": __version__,
        "notes": notes,
        "groups": [_group(group) for group in run_set.groups.values()],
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


def marl_eval_document(run_set: RunSet) -> dict[str, Any]:
    """The results in the layout of marl-eval (arXiv 2209.10485).

    It pools an environment's tasks, so beside official ones a custom cell has its own.
    """
    return dict(
        zip(("AssemblyGrid", "AssemblyGrid-Custom"), map(_tasks, run_set.parts()), strict=False)
    )


def _tasks(run_set: RunSet) -> dict[str, Any]:
    return {
        short_name(env_id): {
            # marl-eval splits names at commas. Quoting them keeps distinct names distinct.
            quote(algorithm, safe=" "): {f"seed_{run.seed}": _run(run) for run in group.results}
            for algorithm, group in run_set.of_scenario(env_id).items()
        }
        for env_id in run_set.scenarios
    }


def _is_uniform(run_set: RunSet) -> bool:
    """Whether the runs and their steps agree everywhere, as marl-eval expects."""
    complete = len(run_set.scenarios) * len(run_set.algorithms) * len(run_set.seeds)
    schedules = {tuple(point.step for point in result.curve) for result in run_set.results}
    return len(run_set.results) == complete and len(schedules) == 1


def _run(result: Result) -> dict[str, Any]:
    steps = {
        f"step_{number}": {"step_count": point.step, "delivered": point.delivered}
        for number, point in enumerate(result.curve, start=1)
    }
    return {**steps, "absolute_metrics": {"delivered": getattr(result, result.usual_mode)}}
