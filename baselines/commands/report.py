"""`assembly report`: tables from a folder of training runs, or of recorded episodes."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from assembly_suite.errors import InputError
from assembly_suite.extras import require_extra
from assembly_suite.recording import is_recording
from assembly_suite.writing import as_json, check_destination, write_files
from baselines.report.comparison import compare
from baselines.report.document import report_document
from baselines.report.episodes import Wishes
from baselines.report.marl_eval import marl_eval_document
from baselines.report.notes import caveats, headline
from baselines.report.records import Grid, read_grid
from baselines.report.references import References, play_references
from baselines.report.rendering import as_markdown, print_report
from baselines.report.tables import build_tables
from baselines.training.result import RESULT_FILE, RUN_FILE

FILES = PAGE, PICTURE, FIGURES, MARL_EVAL = (
    "report.md",
    "curves.png",
    "report.json",
    "marl-eval.json",
)


def report(
    folder: Annotated[
        Path, typer.Argument(help="Holds training runs or recordings, at any depth.")
    ],
    out: Annotated[Path | None, typer.Option(help="Where to write; FOLDER/report if none.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    price: Annotated[
        list[str] | None,
        typer.Option(help="Recordings: [SYSTEM=]IN,OUT[,CACHED], in dollars a million tokens."),
    ] = None,
    k: Annotated[
        list[int] | None, typer.Option("--k", min=1, help="CHAIN: for Pass@k. Repeatable.")
    ] = None,
    selector: Annotated[
        str | None, typer.Option(help="CHAIN: module:function that picks the best of k runs.")
    ] = None,
    over_time: Annotated[
        bool, typer.Option("--over-time", help="AssemblyWorld: score earlier states too. Slow.")
    ] = False,
) -> None:
    """Make tables from the training runs, or the recorded episodes, below a folder."""
    wishes, out = Wishes(price or [], k or [], selector, over_time), out or folder / "report"
    has_recordings = any(map(is_recording, folder.rglob("*.jsonl")))
    if has_recordings and not any(any(folder.rglob(name)) for name in (RUN_FILE, RESULT_FILE)):
        _report_episodes(folder, out, overwrite, wishes)
        return
    if any(wishes):
        raise InputError(
            f"{folder}: --price, --k, --selector and --over-time need a folder of recordings alone."
        )
    _report_training(folder, out, overwrite)
    if has_recordings:
        print("The recordings in this folder are left out. Report their own folder.")


def _report_episodes(folder: Path, out: Path, overwrite: bool, wishes: Wishes) -> None:
    from baselines.report.episode_report import build_report  # meshes take a second to import

    for name in (PAGE, FIGURES):
        check_destination(out / name, overwrite)
    built = build_report(folder, wishes)
    contents = {out / PAGE: built.as_markdown().encode(), out / FIGURES: as_json(built.document)}
    write_files(contents, overwrite)
    print_report(built.headline, built.tables, built.notes)
    print(f"Wrote {PAGE}, {FIGURES} in {out}.")


def _report_training(folder: Path, out: Path, overwrite: bool) -> None:
    require_extra("train", "matplotlib")
    from baselines.report.curves import as_png, draw_curves

    grid = read_grid(folder)
    for name in FILES:
        check_destination(out / name, overwrite)

    references = _play_references(grid)
    comparison = compare(grid, references)
    tables, notes = build_tables(grid, references, comparison), list(caveats(grid, comparison))
    page = as_markdown("Training results", headline(grid), tables, notes)
    page += f"\n## Learning curves\n\n![Deliveries during training]({PICTURE})\n"

    contents = {
        out / PAGE: page.encode(),
        out / PICTURE: as_png(draw_curves(grid, references)),
        out / FIGURES: as_json(report_document(grid, references, comparison, notes)),
        out / MARL_EVAL: as_json(marl_eval_document(grid)),
    }
    write_files(contents, overwrite)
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
