"""The tables of a report, as plain text cells."""

from dataclasses import replace
from statistics import fmean

from assembly_suite.terminal import counted
from baselines.evaluation.batched import MODES
from baselines.evaluation.statistics import estimate_mean
from baselines.evaluation.tables import ABSENT, Table
from baselines.training.report.bootstrap import RESAMPLES, Aggregate
from baselines.training.report.comparison import Comparison
from baselines.training.report.records import Grid, Group, short_name
from baselines.training.report.references import IN_TABLES, YARDSTICK, References


def build_tables(
    grid: Grid, references: dict[str, References], comparison: Comparison
) -> list[Table]:
    tables = []
    for place, part in enumerate(grid.parts()):
        own = [*(_deliveries(part, references, mode) for mode in MODES), _runs(part)]
        if place == 0:  # the part that is compared
            own += [_iqm(part, comparison), _improvement(comparison)]
        ending = "" if part.is_official else ", on a custom cell"
        tables += [replace(table, title=table.title + ending) for table in own if table.rows]
    return tables


def _deliveries(grid: Grid, references: dict[str, References], mode: str) -> Table:
    rows = [
        [
            short_name(env_id),
            *(_mean(grid.groups.get((env_id, name)), mode) for name in grid.algorithms),
            *(f"{references[env_id].test[name]:.2f}" for name in IN_TABLES),
        ]
        for env_id in grid.scenarios
    ]
    return Table(
        f"Deliveries with {mode} actions",
        "The final checkpoint on the 50 test instances: means with 95% Student-t intervals over "
        "seeds.",
        ["scenario", *grid.algorithms, *IN_TABLES],
        rows,
    )


def _runs(grid: Grid) -> Table:
    rows = []
    for algorithm in grid.algorithms:
        groups = grid.of_algorithm(algorithm)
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


def _iqm(grid: Grid, comparison: Comparison) -> Table:
    rows = []
    for algorithm, iqm in comparison.iqm.items():
        mode = grid.groups[comparison.scenarios[0], algorithm].first.usual_mode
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
    estimate = estimate_mean(group.scores(mode) if group else ())
    figures = (value for value in (estimate.mean, estimate.half_width) if value is not None)
    return " ± ".join(f"{value:.2f}" for value in figures) or ABSENT


def _figures(aggregate: Aggregate) -> list[str]:
    interval = " to ".join(f"{end:.3f}" for end in aggregate.interval or ())
    return [f"{aggregate.value:.3f}", interval or ABSENT]
