"""`assembly run`: play policies and report their scores."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from assembly_suite import registry
from assembly_suite.animation import Animation
from assembly_suite.errors import InputError
from assembly_suite.writing import atomic_file, check_destination, write_json
from assemblygrid import TEST_INSTANCES, VALIDATION_INSTANCES
from assemblygrid.batch.worlds import Batch
from assemblygrid.description.blueprint import describe
from assemblygrid.drawing.frame import FRAMES_PER_SECOND, draw_world
from baselines.controllers.reference import CONTROLLERS
from baselines.evaluation import Episode, Protocol, Watcher, check_instances, play
from baselines.intervals import Estimate
from baselines.policies import Policy, find_policy
from baselines.results import Played, result_record, run_document, summarize

COLUMNS = {  # metric: heading, decimals
    "delivered": ("delivered", 2),
    "completion_rate": ("completion", 2),
    "restricted_mean_flow_time": ("flow time", 1),
    "coalition_success_rate": ("team success", 2),
}
POLICY_HELP = (
    f"One of {', '.join(CONTROLLERS)}, mappo; a run folder; or module:function. Repeatable."
)


def run(
    env_id: Annotated[str, typer.Argument(metavar="ID", help="See `assembly list`.")],
    policy: Annotated[list[str], typer.Option(help=POLICY_HELP)],
    instances: Annotated[str, typer.Option(help="test, validation, or A:B without B.")] = "test",
    json_file: Annotated[Path | None, typer.Option("--json", help="Write all metrics.")] = None,
    records: Annotated[Path | None, typer.Option(help="Write the authors' result records.")] = None,
    video: Annotated[Path | None, typer.Option(help="Write the first episode as a GIF.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    config: Annotated[Path | None, typer.Option(help="The cell, for the Custom id.")] = None,
    recipe: Annotated[list[Path] | None, typer.Option(help="A recipe file. Repeatable.")] = None,
    observation: Annotated[str, typer.Option(help="For your policy: paper or compact.")] = "paper",
    pick_order: Annotated[str | None, typer.Option(help="Dispatch rule; fifo if none.")] = None,
    seed: Annotated[int, typer.Option(help="Seed of random and sampled play.")] = 0,
    mode: Annotated[str | None, typer.Option(help="For trained ones: greedy or sampled.")] = None,
) -> None:
    """Play policies on the instances of an environment, and print their scores."""
    entry = registry.find(env_id)
    blueprint = describe(config=config, recipes=recipe or None, **entry.keywords)
    protocol = Protocol(blueprint, _parse_instances(instances), observation, pick_order, seed)
    if records and blueprint.scenario is None:
        raise InputError(
            "--records: the authors' format holds official scenarios only. Use --json."
        )
    _check_outputs(json_file, records, video, overwrite)
    policies = [find_policy(name, mode, blueprint.scenario) for name in dict.fromkeys(policy)]
    for each in policies:
        protocol.order_for(each)

    animation = Animation(FRAMES_PER_SECOND)
    watchers = {policies[0].name: _film(animation)} if video else {}
    played = [(each, _play(protocol, each, watchers.get(each.name))) for each in policies]

    _print_table(entry.id, played)
    if json_file:
        write_json(json_file, run_document(entry.id, protocol, played), overwrite)
    if records:
        _write_records(records, protocol, played, overwrite)
    if video:
        animation.save(video, overwrite)
        last_tick, first = len(animation.frames) - 1, protocol.instances[0]
        print(f"Wrote {video}: {policies[0].name} on instance {first}, ticks 0 to {last_tick}.")


def _parse_instances(text: str) -> list[int]:
    named = {"test": TEST_INSTANCES, "validation": VALIDATION_INSTANCES}
    if text in named:
        return list(named[text])
    span = re.fullmatch(r"(\d{1,18}):(\d{1,18})", text)
    if not span or int(span[1]) >= int(span[2]):
        raise InputError(f"--instances: give test, validation or A:B with A below B, not {text!r}.")
    return check_instances(range(int(span[1]), int(span[2])))


def _check_outputs(
    json_file: Path | None, records: Path | None, video: Path | None, overwrite: bool
) -> None:
    paths = [path for path in (json_file, records, video) if path]
    for path in paths:
        check_destination(path, overwrite)
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--json, --records and --video each need a file of their own.")
    if video and video.suffix.lower() != ".gif":
        raise InputError(f"--video: {video} must end in .gif.")


def _film(animation: Animation) -> Watcher:
    def watch(batch: Batch) -> None:
        if not animation.is_full:
            animation.add(draw_world(batch, 0))

    return watch


def _play(protocol: Protocol, policy: Policy, watch: Watcher | None) -> list[Episode]:
    console = Console(stderr=True)
    episodes = play(protocol, policy, watch)
    if console.is_terminal:
        total = len(protocol.instances)
        return list(track(episodes, policy.name, total, console=console, transient=True))
    return list(episodes)


def _format(estimate: Estimate, decimals: int) -> str:
    figures = (value for value in (estimate.mean, estimate.half_width) if value is not None)
    return " ± ".join(f"{value:.{decimals}f}" for value in figures) or "-"


def _print_table(env_id: str, played: Played) -> None:
    table = Table(box=None, pad_edge=False)
    table.add_column("policy", overflow="fold")
    for heading, _ in COLUMNS.values():
        table.add_column(heading, justify="right", no_wrap=True)
    for policy, episodes in played:
        summary = summarize(episodes)
        figures = (_format(summary[key], decimals) for key, (_, decimals) in COLUMNS.items())
        table.add_row(Text(policy.name), *figures)
    first, last = played[0][1][0].instance, played[0][1][-1].instance
    print(f"{env_id}, instances {first} to {last}: means with 95% intervals")
    Console().print(table)


def _write_records(path: Path, protocol: Protocol, played: Played, overwrite: bool) -> None:
    with atomic_file(path, overwrite) as file:
        for policy, episodes in played:
            for episode in episodes:
                file.write(json.dumps(result_record(protocol, policy, episode)).encode() + b"\n")
