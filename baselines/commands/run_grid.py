"""`assembly run` for AssemblyGrid."""

import json
from pathlib import Path

from assembly_suite.animation import Animation
from assembly_suite.errors import InputError
from assembly_suite.registry import Registration
from assembly_suite.terminal import counted
from assembly_suite.writing import atomic_file, write_json
from assemblygrid import TEST_INSTANCES, VALIDATION_INSTANCES
from assemblygrid.batch.worlds import Batch
from assemblygrid.description.blueprint import describe
from assemblygrid.drawing.frame import FRAMES_PER_SECOND, draw_world
from baselines.commands.grid_recordings import recording_keepers
from baselines.commands.running import Request, print_table, with_progress
from baselines.evaluation import Protocol, Watcher, check_instances, play
from baselines.policies import find_policy
from baselines.results import Played, by_split, result_record, run_document
from baselines.suites import parse_span

HELD_OUT = {"test": TEST_INSTANCES, "validation": VALIDATION_INSTANCES}
COLUMNS = {  # metric: heading, decimals
    "delivered": ("delivered", 2),
    "completion_rate": ("completion", 2),
    "restricted_mean_flow_time": ("flow time", 1),
    "coalition_success_rate": ("team success", 2),
}


def run_grid(
    entry: Registration,
    request: Request,
    config: Path | None,
    recipe: list[Path] | None,
    observation: str | None,
    pick_order: str | None,
    mode: str | None,
    recordings: Path | None,
) -> None:
    blueprint = describe(config=config, recipes=recipe or None, **entry.keywords)
    instances = _parse_instances(request.instances)
    observation = "paper" if observation is None else observation
    protocol = Protocol(blueprint, instances, observation, pick_order, request.seed)
    if request.records and not blueprint.is_official:
        raise InputError(
            "--records: the authors' format holds official scenarios only. Use --json."
        )
    policies = [find_policy(name, mode, blueprint.scenario) for name in request.policies]
    for each in policies:
        protocol.order_for(each)
    keepers = {}
    if recordings:
        keepers = recording_keepers(entry.id, protocol, policies, recordings, request.overwrite)

    animation = Animation(FRAMES_PER_SECOND)
    watchers = {policies[0].name: _film(animation)} if request.video else {}
    played = []
    for each in policies:
        episodes = play(protocol, each, watchers.get(each.name), keepers.get(each.name))
        played.append((each, with_progress(episodes, each.name, len(instances))))

    _print_tables(entry.id, played)
    if blueprint.caveat:
        print(blueprint.caveat)
    if request.json_file:
        write_json(request.json_file, run_document(entry.id, protocol, played), request.overwrite)
    if request.records:
        _write_records(request.records, protocol, played, request.overwrite)
    if request.video:
        animation.save(request.video, request.overwrite)
        shown = f"{policies[0].name} on instance {instances[0]}"
        print(f"Wrote {request.video}: {shown}, ticks 0 to {len(animation.frames) - 1}.")


def _parse_instances(text: str) -> list[int]:
    return list(HELD_OUT[text]) if text in HELD_OUT else check_instances(parse_span(text))


def _print_tables(env_id: str, played: Played) -> None:
    """A table for each split, so that no other instance enters a test score."""
    splits = {policy.name: by_split(episodes) for policy, episodes in played}
    for split, episodes in by_split(played[0][1]).items():
        if split in HELD_OUT:
            which = f"{len(episodes)} of the {len(HELD_OUT[split])} {split} instances"
        else:
            which = counted(len(episodes), "training instance")
        print_table(
            f"{env_id}, {which}", COLUMNS, {name: own[split] for name, own in splits.items()}
        )


def _film(animation: Animation) -> Watcher:
    def watch(batch: Batch) -> None:
        if not animation.is_full:
            animation.add(draw_world(batch, 0))

    return watch


def _write_records(path: Path, protocol: Protocol, played: Played, overwrite: bool) -> None:
    with atomic_file(path, overwrite) as file:
        for policy, episodes in played:
            for episode in episodes:
                file.write(json.dumps(result_record(protocol, policy, episode)).encode() + b"\n")
