"""`assembly report`: tables and learning curves from a folder of training runs."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from assembly_suite.extras import require_extra
from assembly_suite.writing import atomic_file, check_destination, write_json
from baselines.report.comparison import compare
from baselines.report.document import report_document
from baselines.report.marl_eval import marl_eval_document
from baselines.report.notes import caveats, headline
from baselines.report.records import Grid, read_grid
from baselines.report.references import References, play_references
from baselines.report.rendering import as_markdown, print_report
from baselines.report.tables import build_tables

FILES = PAGE, PICTURE, FIGURES, MARL_EVAL = (
    "report.md",
    "curves.png",
    "report.json",
    "marl-eval.json",
)


def report(
    folder: Annotated[Path, typer.Argument(help="Holds training runs, at any depth.")],
    out: Annotated[Path | None, typer.Option(help="Where to write; FOLDER/report if none.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Make tables and learning curves from the training runs below a folder."""
    require_extra("train", "matplotlib")
    from baselines.report.curves import as_png, draw_curves

    grid = read_grid(folder)
    out = out or folder / "report"
    for name in FILES:
        check_destination(out / name, overwrite)

    references = _play_references(grid)
    comparison = compare(grid, references)
    tables, notes = build_tables(grid, references, comparison), list(caveats(grid, comparison))
    picture = as_png(draw_curves(grid, references))

    _write(out / PAGE, as_markdown(headline(grid), tables, notes, PICTURE).encode(), overwrite)
    _write(out / PICTURE, picture, overwrite)
    write_json(out / FIGURES, report_document(grid, references, comparison, notes), overwrite)
    write_json(out / MARL_EVAL, marl_eval_document(grid), overwrite)
    print_report(headline(grid), tables, notes)
    print(f"Wrote {', '.join(FILES)} in {out}.")


def _play_references(grid: Grid) -> dict[str, References]:
    console = Console(stderr=True)
    scenarios = track(
        grid.scenarios,
        "Playing the controllers",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    return {env_id: play_references(grid, env_id) for env_id in scenarios}


def _write(path: Path, content: bytes, overwrite: bool) -> None:
    with atomic_file(path, overwrite) as file:
        file.write(content)
