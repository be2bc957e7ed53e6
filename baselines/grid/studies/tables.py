"""The results of the studies, as tables of text."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from assemblygrid import TEST_INSTANCES
from baselines.evaluation.tables import Table
from baselines.grid.studies.interference import MEASURES, Interference
from baselines.grid.studies.staged import Formation, Overlap


def formation_table(runs: Sequence[Formation]) -> Table:
    rows = []
    for (size, visible), members in groupby(runs, lambda run: (run.team_size, run.support_visible)):
        group = list(members)
        rows.append(
            [
                str(size),
                "shown" if visible else "hidden",
                f"{sum(run.steps == 1 for run in group)} of {len(group)}",
                str(sum(run.failures for run in group)),
                str(sum(run.churn for run in group)),
                _distinct(run.end for run in group),
            ]
        )
    at_once = sum(run.steps == 1 for run in runs)
    return Table(
        "Forming a team",
        f"parallel_aware starts the team in the first tick in {at_once} of {len(runs)} runs.",
        ["team", "support", "in one tick", "failures", "churn", "ends at tick"],
        rows,
        name_columns=2,
    )


def overlap_table(runs: Sequence[Overlap]) -> Table:
    serial, together = (run.completion for run in runs if not run.motion)
    rows = [
        [
            run.schedule,
            "on" if run.motion else "off",
            *(str(span.start) for span in run.operations),
            str(run.completion),
        ]
        for run in runs
    ]
    return Table(
        "Overlapping independent operations",
        f"Starts and completion. Without motion, {serial} ticks become {together}: "
        f"{1 - together / serial:.1%} less.",
        ["schedule", "motion", *(span.name for span in runs[0].operations), "completion"],
        rows,
        name_columns=2,
    )


def interference_table(cases: Sequence[Interference]) -> Table:
    rows = [
        [
            case.controller,
            f"{case.radius:.2f}",
            *(f"{case.measures[key].mean:.{places}f}" for key, (_, places) in MEASURES.items()),
        ]
        for case in cases
    ]
    return Table(
        "Workspace interference",
        f"Coalition-medium by conflict radius: means over {len(TEST_INSTANCES)} test instances.",
        ["controller", "radius", *(heading for heading, _ in MEASURES.values())],
        rows,
    )


def _distinct(values: Iterable[int | None]) -> str:
    return ", ".join("never" if value is None else str(value) for value in dict.fromkeys(values))
