"""`assembly run` for AssemblyWorld and CHAIN, whose policies act through the tools."""

import pkgutil
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from assembly_suite import __version__
from assembly_suite.animation import save_frames
from assembly_suite.errors import require_choice, require_integer
from assembly_suite.pools import derive_seed
from assembly_suite.recording import Recorder
from assembly_suite.registry import Registration
from assembly_suite.tools import Call
from assembly_suite.writing import check_destination, write_json
from baselines.commands.running import Columns, Request, print_table, with_progress
from baselines.results import RUN_FORMAT, summarize
from baselines.suites import Instance, select
from chain_env.doors import PuzzleEnv
from chain_env.drawing.film import FRAMES_PER_SECOND

Player = Callable[[Any, np.random.Generator], Iterator[Call]]

_PLAYERS = {
    "AssemblyWorld": "baselines.players.world:PLAYERS",
    "CHAIN": "baselines.players.chain:PLAYERS",
}
_COLUMNS: dict[str, Columns] = {
    "AssemblyWorld": {"sr": ("SR", 2), "pa": ("PA", 3), "scd": ("SCD", 2), "calls": ("calls", 1)},
    "CHAIN": {
        "solved": ("solved", 2),
        "progress": ("progress", 2),
        "steps": ("steps", 1),
        "reference_steps": ("reference steps", 1),
    },
}


@dataclass(frozen=True)
class Episode:
    policy: str
    instance: str | int
    metrics: dict[str, Any]


def run_with_tools(
    entry: Registration, request: Request, own: Path | None, recordings: Path | None
) -> None:
    players = pkgutil.resolve_name(_PLAYERS[entry.environment])
    names = [require_choice("policy", name, players) for name in request.policies]
    instances = select(entry, request.instances, own)
    match = _Match(request, instances, recordings)
    played = {
        name: with_progress(match.play(name, players[name]), name, len(instances)) for name in names
    }
    title = f"{entry.id}, {request.instances} instances ({len(instances)})"
    print_table(title, _COLUMNS[entry.environment], played)
    if request.json_file:
        write_json(request.json_file, _document(entry, request, played), request.overwrite)
    if request.video:
        match.save_video(request.video)
        print(f"Wrote {request.video}: {names[0]} on instance {instances[0].label}.")


class _Match:
    """One environment, on which every policy plays every instance."""

    def __init__(
        self, request: Request, instances: Sequence[Instance], recordings: Path | None
    ) -> None:
        require_integer("seed", request.seed, 0)
        self._request, self._instances, self._recordings = request, instances, recordings
        for policy in request.policies if recordings else ():
            for instance in instances:
                check_destination(self._recording_path(policy, instance), request.overwrite)
        first = instances[0]
        self._env = gymnasium.make(first.env_id, render_mode="rgb_array", **first.keywords)
        self._frames: list[Any] = []

    def play(self, policy: str, player: Player) -> Iterator[Episode]:
        door: Any = self._env.unwrapped
        for instance in self._instances:
            call = self._start(policy, instance)
            rng = np.random.default_rng(derive_seed(self._request.seed, instance.label))
            filming = self._request.video is not None and not self._frames
            act = _play_puzzle if isinstance(door, PuzzleEnv) else _play_scene
            self._frames += act(door, player(door, rng), call, filming)
            yield Episode(policy, instance.label, door.metrics())

    def _start(self, policy: str, instance: Instance) -> Any:
        """Reset, and return what carries out calls."""
        if self._recordings is None:
            self._env.reset(seed=0, options=instance.options)
            return self._env.get_wrapper_attr("call")
        path = self._recording_path(policy, instance)
        return Recorder(self._env, path, 0, instance.options, self._request.overwrite).call

    def _recording_path(self, policy: str, instance: Instance) -> Path:
        assert self._recordings is not None
        name = re.sub(r"[^\w-]", "_", str(instance.label).replace("/", "--"))
        return self._recordings / policy / f"{name}.jsonl"

    def save_video(self, path: Path) -> None:
        smooth = isinstance(self._env.unwrapped, PuzzleEnv)
        rate = FRAMES_PER_SECOND if smooth else self._env.metadata["render_fps"]
        save_frames(self._frames, rate, path, self._request.overwrite)


def _play_puzzle(env: PuzzleEnv, calls: Iterator[Call], call: Any, filming: bool) -> list[Any]:
    for name, arguments in calls:
        call(name, arguments)
        if env.has_ended:
            break
    return list(env.film()) if filming else []


def _play_scene(env: Any, calls: Iterator[Call], call: Any, filming: bool) -> list[Any]:
    frames = [env.render()] if filming else []
    for name, arguments in calls:
        call(name, arguments)
        frames += [env.render()] if filming else []
    return frames


def _document(
    entry: Registration, request: Request, played: dict[str, list[Episode]]
) -> dict[str, Any]:
    return {
        **RUN_FORMAT,
        "suite_version": __version__,
        "id": entry.id,
        "instances": request.instances,
        "seed": request.seed,
        "policies": {
            name: {"summary": {key: asdict(value) for key, value in summarize(episodes).items()}}
            for name, episodes in played.items()
        },
        "episodes": [asdict(episode) for episodes in played.values() for episode in episodes],
    }
