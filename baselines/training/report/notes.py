"""What a reader must know before trusting a report's figures."""

from collections.abc import Iterator, Sequence

from assembly_suite.terminal import counted
from baselines.training.report.comparison import Comparison
from baselines.training.report.marl_eval import is_uniform
from baselines.training.report.records import Grid, blueprint_of, short_name

MOST_LISTED = 30


def headline(grid: Grid) -> str:
    runs, scenarios = counted(len(grid.results), "run"), counted(len(grid.scenarios), "scenario")
    return f"{runs} of {_listed(grid.algorithms)} on {scenarios}. Seeds: {_listed(grid.seeds)}."


def caveats(grid: Grid, comparison: Comparison) -> Iterator[str]:
    for env_id in grid.scenarios:
        group, *_ = grid.of_scenario(env_id).values()  # they all have the same cell
        if caveat := blueprint_of(group.first).caveat:
            yield f"{short_name(env_id)}. {caveat}"
    if gaps := list(_gaps(grid)):
        yield f"The grid is incomplete. Missing: {_listed(gaps, '; ')}."
    if grid.unfinished:
        yield f"Unfinished, and not counted: {_listed(grid.unfinished)}."
    if grid.foreign:
        yield f"Not training results, and not counted: {_listed(grid.foreign)}."
    if len(steps := sorted({result.steps for result in grid.results})) > 1:
        yield f"The runs differ in length: {' and '.join(f'{each:,}' for each in steps)} steps."
    if len(versions := sorted({result.suite_version for result in grid.results})) > 1:
        yield f"The runs come from different versions of the suite: {_listed(versions)}."
    if comparison.omissions:
        omitted = _listed(comparison.omissions, "; ")
        yield f"Left out of the IQM and the probability of improvement: {omitted}."
    if not is_uniform(grid):
        yield "The marl-eval file lacks the equal run and step counts that marl-eval expects."


def _gaps(grid: Grid) -> Iterator[str]:
    seeds = set(grid.seeds)
    for env_id in grid.scenarios:
        groups = grid.of_scenario(env_id)
        for algorithm in grid.algorithms:
            place = f"{algorithm} on {short_name(env_id)}"
            if algorithm not in groups:
                yield place
            elif missing := sorted(seeds - set(groups[algorithm].seeds)):
                yield f"{place}, {'seeds' if missing[1:] else 'seed'} {_listed(missing)}"


def _listed(entries: Sequence[object], separator: str = ", ") -> str:
    more = f" and {len(entries) - MOST_LISTED:,} more" if len(entries) > MOST_LISTED else ""
    return separator.join(map(str, entries[:MOST_LISTED])) + more
