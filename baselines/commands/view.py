"""`assembly view`: make a page that steps through a recording."""

from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import InputError
from assembly_suite.recording import read_recording
from assembly_suite.recording.ledger import Ledger
from assembly_suite.writing import atomic_file, check_destination
from baselines.suites import parse_span
from baselines.viewer.page import page_of
from baselines.viewer.story import tell


def view(
    path: Annotated[Path, typer.Argument(metavar="RECORDING", help="A .jsonl file.")],
    out: Annotated[Path | None, typer.Option(help="The page; RECORDING as .html if none.")] = None,
    steps: Annotated[str | None, typer.Option(help="A:B, to show from step A to step B.")] = None,
    task: Annotated[Path | None, typer.Option(help="World: where its task has moved to.")] = None,
    puzzle: Annotated[Path | None, typer.Option(help="CHAIN: where its puzzle is now.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the page.")] = False,
) -> None:
    """Write one self-contained HTML page that steps through a recorded episode."""
    recording, span = (
        read_recording(path),
        None if steps is None else parse_span(steps, "--steps: give"),
    )
    out = path.with_suffix(".html") if out is None else out
    check_destination(out, overwrite)
    if out.suffix.lower() not in (".html", ".htm") or (out.exists() and out.samefile(path)):
        raise InputError(f"--out: {out} must end in .html, and not be the recording itself.")
    moved = {key: place for key, place in {"task": task, "puzzle": puzzle}.items() if place}
    for key in moved:
        if not recording.header.keywords.get(key):
            raise InputError(f"{path}: was not made with a {key} of your own. Drop --{key}.")
    story = tell(recording, span, Ledger.beside(path), **moved)
    page = page_of(story)
    with atomic_file(out, overwrite) as file:
        file.write(page)
    first, last = (story["steps"][end]["number"] for end in (0, -1))
    print(f"Wrote {out}: steps {first} to {last}, {len(page) / 1e6:.1f} MB. Open it in a browser.")
