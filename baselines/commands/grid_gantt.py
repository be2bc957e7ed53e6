"""`assembly grid gantt`: chart an episode, played or recorded."""

from pathlib import Path
from typing import Annotated

import typer

from assembly_suite import registry
from assembly_suite.errors import InputError
from assembly_suite.recording import read_recording, replay_steps
from assemblygrid import TEST_INSTANCES
from assemblygrid.batch.worlds import batch_of
from assemblygrid.description.blueprint import describe
from baselines.evaluation import Protocol, check_instances, play
from baselines.policies import find_policy
from baselines.studies.pictures import check_picture, save_picture
from baselines.studies.timeline import Timeline
from baselines.suites import parse_span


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
        entry = registry.find_grid(episode)
        if policy is None:
            raise InputError(f"Say who plays {entry.id}, as in --policy parallel_aware.")
        blueprint = describe(config=config, recipes=recipe or None, **entry.keywords)
        instances = check_instances([TEST_INSTANCES[0] if instance is None else instance])
        player = find_policy(policy, scenario=blueprint.scenario)
        (played,) = play(Protocol(blueprint, instances), player, timeline.watch)
        title = f"{policy} on {entry.id}, instance {played.instance}"
    if not timeline.ticks:
        raise InputError(
            f"The episode ends at tick {timeline.ticks.stop}, before the chart begins."
        )

    from baselines.studies.gantt import draw_gantt  # needs matplotlib

    save_picture(draw_gantt(timeline, title), out, overwrite)


def _replay(path: Path, timeline: Timeline) -> str:
    """Returns a title."""
    recording = read_recording(path)
    try:
        entry = registry.find_grid(recording.header.env_id)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for env in replay_steps(recording):
        timeline.watch(batch_of(env))
    return f"{path.name}, on {entry.id}"
