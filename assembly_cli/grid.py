"""`assembly grid`: the mechanism studies, Gantt charts and generated cells."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from assembly_suite import __version__, registry
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.recording import read_recording, replay_steps
from assembly_suite.writing import check_destination, write_json
from assemblygrid import TEST_INSTANCES, generate_cell
from assemblygrid.batch.worlds import batch_of
from assemblygrid.description.blueprint import describe
from baselines.evaluation.batched import EvaluationProtocol, play
from baselines.evaluation.instances import parse_span
from baselines.evaluation.tables import Table, print_tables
from baselines.grid.policies import find_policy
from baselines.grid.studies.mechanisms import (
    formation_study,
    formation_table,
    interference_study,
    interference_table,
    overlap_study,
    overlap_table,
)
from baselines.grid.studies.pictures import check_picture, save_picture
from baselines.grid.studies.timeline import Timeline

STUDY_FORMAT = {"format": "assembly-study", "version": 1}


@dataclass(frozen=True)
class Study:
    play: Callable[[], Sequence[Any]]
    tabulate: Callable[[Sequence[Any]], Table]
    plot: str  # a name in `studies.plots`, which needs matplotlib


STUDIES = {
    "formation": Study(formation_study, formation_table, "plot_formation"),
    "overlap": Study(overlap_study, overlap_table, "plot_overlap"),
    "interference": Study(interference_study, interference_table, "plot_interference"),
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
    print_tables(shown, "AssemblyGrid's mechanism studies")
    if out:
        for name, runs in results.items():
            _write(name, runs, out, overwrite)


def _write(name: str, runs: Sequence[Any], out: Path, overwrite: bool) -> None:
    document = {"suite_version": __version__, "study": name, "results": list(map(asdict, runs))}
    write_json(out / f"{name}.json", STUDY_FORMAT | document, overwrite)
    plot = pkgutil.resolve_name(f"baselines.grid.studies.charts:{STUDIES[name].plot}")
    save_picture(plot(runs), out / f"{name}.png", overwrite)


def gantt(
    episode: Annotated[str, typer.Argument(metavar="ID_OR_RECORDING", help="Or a .jsonl file.")],
    out: Annotated[Path, typer.Option(help="The chart: .png, .svg or .pdf.")],
    ticks: Annotated[str | None, typer.Option(help="A:B, to show from tick A to tick B.")] = None,
    policy: Annotated[str | None, typer.Option(help="As for `assembly run`.")] = None,
    instance: Annotated[int | None, typer.Option(help="The first test instance if none.")] = None,
    config: Annotated[Path | None, typer.Option(help="The cell, for the Custom id.")] = None,
    recipe: Annotated[list[Path] | None, typer.Option(help="A recipe. Repeatable.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the chart.")] = False,
) -> None:
    """Draw a Gantt chart of one episode: what each robot does, tick by tick."""
    check_picture(out, overwrite)
    timeline = Timeline(None if ticks is None else parse_span(ticks, "--ticks: give"))
    if episode.lower().endswith(".jsonl"):
        options = {"policy": policy, "instance": instance, "config": config, "recipe": recipe}
        if given := [name for name, value in options.items() if value not in (None, [])]:
            raise InputError(f"A recording is played as it is. Drop --{given[0]}.")
        title = _replay(Path(episode), timeline)
    else:
        entry = registry.find_in("AssemblyGrid", episode)
        if policy is None:
            raise InputError(f"Say who plays {entry.id}, as in --policy parallel_aware.")
        blueprint = describe(config=config, recipes=recipe or None, **entry.keywords)
        instances = [
            TEST_INSTANCES[0] if instance is None else require_integer("instance", instance, 0)
        ]
        player = find_policy(policy, scenario=blueprint.scenario)
        (played,) = play(EvaluationProtocol(blueprint, instances), player, timeline.watch)
        title = f"{policy} on {entry.id}, instance {played.instance}"
    if not timeline.ticks:
        raise InputError(
            f"The episode ends at tick {timeline.ticks.stop}, before the chart begins."
        )

    from baselines.grid.studies.charts import draw_gantt  # needs matplotlib

    save_picture(draw_gantt(timeline, title), out, overwrite)


def _replay(path: Path, timeline: Timeline) -> str:
    """Returns a title."""
    recording = read_recording(path)
    try:
        entry = registry.find_in("AssemblyGrid", recording.header.env_id)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for env in replay_steps(recording):
        timeline.watch(batch_of(env))
    return f"{path.name}, on {entry.id}"


MAX_COUNT = 10_000


def generate(
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    split: Annotated[str, typer.Option(help="train, validation or test.")] = "train",
    count: Annotated[int, typer.Option(help="How many cells.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same cells.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
) -> None:
    """Write cells that can be finished, each with a recipe of its own."""
    documents = {}
    for index in range(require_integer("--count", count, 1, MAX_COUNT)):
        cell = generate_cell(index, split, seed)
        (recipe,) = cell["recipes"]
        # The cell names its recipe, or else it would quietly make the default one without it.
        documents[out / f"{recipe['id']}.cell.json"] = cell["config"] | {
            "recipe_ids": [recipe["id"]]
        }
        documents[out / f"{recipe['id']}.recipe.json"] = recipe
    for path in documents:
        check_destination(path, overwrite)
    for path, document in documents.items():
        write_json(path, document, overwrite)
        print(path)


app = typer.Typer(help="Study AssemblyGrid, chart episodes, generate cells.", no_args_is_help=True)
app.command()(study)
app.command()(gantt)
app.command()(generate)
