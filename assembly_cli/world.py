"""`assembly world`: import objects, and score, compare and export episodes."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import InputError
from assembly_suite.recording import read_recording
from assembly_suite.terminal import printable, tracked
from assembly_suite.writing import atomic_file, check_destination, write_files, write_json
from assemblyworld.meshes.formats import FORMATS
from assemblyworld.packages.package import OFFICIAL, Package, fetch_official
from assemblyworld.packages.packing import BLOCK, write_package
from assemblyworld.scene.drawing import check_picture, draw_object, picture_of
from assemblyworld.sources import describe
from assemblyworld.sources import tasks as task_names
from assemblyworld.task import Task
from assemblyworld.user_objects import read_object
from baselines.world import statistics
from baselines.world.attempts import find_attempts, read_attempt, recorded_archive
from baselines.world.catalogue import Catalogue
from baselines.world.scores import read_systems, report, score_attempts
from baselines.world.tables import describe_comparisons, describe_report

app = typer.Typer(help="AssemblyWorld: import objects, and score episodes.", no_args_is_help=True)

_SOURCE_HELP = f"An object, a package or {OFFICIAL}. Without it, the built-in benchmark."
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output file.")]
JsonFile = Annotated[Path | None, typer.Option("--json", help="Also write the figures here.")]


@app.command("import")
def import_objects(
    sources: Annotated[
        list[Path], typer.Argument(help=f"Files of {FORMATS}; folders of parts; assembly.json.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the package.")],
    up: Annotated[str | None, typer.Option(help="The axis that points up: X, Y or Z.")] = None,
    sampling_seed: Annotated[int, typer.Option(min=0, help="Seed of the scored points.")] = 0,
    initialization_seed: Annotated[int, typer.Option(min=0, help="Seed of the scatter.")] = 0,
    picture: Annotated[
        Path | None, typer.Option(help="Also draw them, assembled and exploded, in this PNG.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the picture.")] = False,
) -> None:
    """Prepare assembled objects as tasks, and write them as one package."""
    if picture:
        check_picture(picture, overwrite)
    lines, rows = [], []

    def prepared() -> Iterator[tuple[str, Task]]:
        for source in tracked(sources, "Importing"):
            found = read_object(source, up and up.upper())
            name, task = found.assembly.sample, found.prepare(sampling_seed, initialization_seed)
            lines.append(f"{BLOCK}/{printable(name)}: {describe(task)}")
            if picture:
                rows.append(draw_object(name, task))
            yield name, task

    write_package(out, prepared(), sampling_seed, initialization_seed)
    if picture:
        write_files({picture: picture_of(rows)}, overwrite)
        lines.append(f"Wrote {picture}.")
    print(*lines, f"Wrote {out}. Give it to AssemblyWorld-Custom-v1 as task=.", sep="\n")


@app.command()
def tasks(source: Annotated[str | None, typer.Argument(help=_SOURCE_HELP)] = None) -> None:
    """List the names of tasks. Given an environment id, list its test tasks."""
    print(*map(printable, task_names(source)), sep="\n")


@app.command()
def fetch() -> None:
    """Download the published benchmark from the Hugging Face Hub, and verify every task."""
    folder = fetch_official()
    count = sum(1 for _ in tracked(Package(folder).values(), "Verifying"))
    print(f"Verified {count} tasks in {folder}. Give that folder, or {OFFICIAL}, as the task.")


@app.command()
def score(
    files: Annotated[
        list[Path], typer.Argument(help="Recordings, episode archives, pose files, or folders.")
    ],
    task: Annotated[str | None, typer.Option(help=_SOURCE_HELP)] = None,
    block: Annotated[
        str | None, typer.Option(help="For archives of an object in two blocks.")
    ] = None,
    robust: Annotated[
        bool, typer.Option("--robust", help="List the parts that are placed, sunk or floating.")
    ] = False,
    anchor: Annotated[bool, typer.Option("--anchor", help="Add the anchor protocol's.")] = False,
    minutes: Annotated[float | None, typer.Option(help="Score the state at this time.")] = None,
    json_file: JsonFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the official SCD, PA, SR and SRa, and our robust PA and SR. Many attempts get means."""
    if json_file:
        check_destination(json_file, overwrite)
    if minutes is not None and not minutes >= 0:
        raise InputError(f"--minutes must be 0 or more, not {minutes}.")
    catalogue, seconds = Catalogue(task, block), math.inf if minutes is None else 60 * minutes
    paths = find_attempts(files)
    scored = score_attempts((read_attempt(p, catalogue, seconds) for p in paths), robust, anchor)
    attempts, rows = zip(*tracked(scored, "Scoring", len(paths)), strict=True)
    if len(rows) == 1 and "error" in rows[0]:
        raise InputError(rows[0]["error"])
    document = report(attempts, rows) | {"minutes": minutes if seconds < math.inf else None}
    print(describe_report(document))
    if json_file:
        write_json(json_file, document, overwrite)


@app.command()
def compare(
    files: Annotated[list[Path], typer.Argument(help="Each system's file from score --json.")],
    json_file: JsonFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Test every pair of systems on SR and PA, official and robust, with Holm's correction."""
    if json_file:
        check_destination(json_file, overwrite)
    benchmark, systems, lacking = read_systems(files)
    official = statistics.compare(benchmark, systems)
    robust = [] if lacking else statistics.compare(benchmark, systems, statistics.ROBUST_METRICS)
    print(describe_comparisons(official + robust))
    if lacking:
        print(f"\n{printable(lacking[0])} has no robust scores. Score its attempts again for them.")
    if json_file:
        document = {"format": "assemblyworld-comparison", "version": 1}
        for key, tests in {"comparisons": official, "robust_comparisons": robust}.items():
            document[key] = [t._asdict() | {"difference": t.difference._asdict()} for t in tests]
        write_json(json_file, document, overwrite)


@app.command()
def export(
    recording: Annotated[Path, typer.Argument(help="The recording of an episode.")],
    out: Annotated[Path, typer.Option(help="The archive to write, as NAME.episode.zip.")],
    overwrite: Overwrite = False,
) -> None:
    """Write an episode in the original's archive format."""
    check_destination(out, overwrite)
    content = recorded_archive(read_recording(recording))
    with atomic_file(out, overwrite) as file:
        file.write(content)
    print(f"Wrote {out}.")
