"""`assembly grid study`: play the paper's mechanism studies."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from assembly_suite import __version__
from assembly_suite.errors import require_choice
from assembly_suite.writing import check_destination, write_json
from baselines.report.rendering import print_report
from baselines.report.tables import Table
from baselines.studies import tables
from baselines.studies.interference import interference_study
from baselines.studies.pictures import check_picture, save_picture
from baselines.studies.staged import formation_study, overlap_study

STUDY_FORMAT = {"format": "assembly-study", "version": 1}


@dataclass(frozen=True)
class Study:
    play: Callable[[], Sequence[Any]]
    tabulate: Callable[[Sequence[Any]], Table]
    plot: str  # a name in `studies.plots`, which needs matplotlib


STUDIES = {
    "formation": Study(formation_study, tables.formation_table, "plot_formation"),
    "overlap": Study(overlap_study, tables.overlap_table, "plot_overlap"),
    "interference": Study(interference_study, tables.interference_table, "plot_interference"),
}


def study(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STUDY]...", help=f"Of {', '.join(STUDIES)}. All if none."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for plots and JSON results.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Play the paper's mechanism studies, and print their tables."""
    chosen = [require_choice("study", name, STUDIES) for name in dict.fromkeys(names or STUDIES)]
    if out:
        for name in chosen:
            check_picture(out / f"{name}.png", overwrite)
            check_destination(out / f"{name}.json", overwrite)
    results = {name: STUDIES[name].play() for name in chosen}
    shown = [STUDIES[name].tabulate(runs) for name, runs in results.items()]
    print_report("AssemblyGrid's mechanism studies", shown, [])
    if out:
        for name, runs in results.items():
            _write(name, runs, out, overwrite)


def _write(name: str, runs: Sequence[Any], out: Path, overwrite: bool) -> None:
    document = {"suite_version": __version__, "study": name, "results": list(map(asdict, runs))}
    write_json(out / f"{name}.json", STUDY_FORMAT | document, overwrite)
    plot = pkgutil.resolve_name(f"baselines.studies.plots:{STUDIES[name].plot}")
    save_picture(plot(runs), out / f"{name}.png", overwrite)
