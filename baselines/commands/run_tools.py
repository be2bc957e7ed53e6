"""`assembly run` for AssemblyWorld and CHAIN, whose policies act through the tools."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from assembly_suite import __version__
from assembly_suite.animation import save_frames
from assembly_suite.errors import require_choice, require_integer
from assembly_suite.pools import derive_seed
from assembly_suite.recording import Recorder
from assembly_suite.registry import Registration
from assembly_suite.tools import Call
from assembly_suite.writing import write_json
from baselines.commands.running import Columns, Request, print_table, recording_paths, with_progress
from baselines.results import RUN_FORMAT, summarize
from baselines.suites import Instance, select

Player = Callable[[Any, np.random.Generator], Iterator[Call]]


class _Environment(NamedTuple):
    players: str  # by name, so that a run imports only its own environment
    frames_per_second: str
    columns: Columns


_ENVIRONMENTS = {
    "AssemblyWorld": _Environment(
        "baselines.players.world:PLAYERS",
        "assemblyworld.env:FRAMES_PER_SECOND",
        {
            "sr": ("SR", 2),
            "pa": ("PA", 3),
            "scd": ("SCD", 2),
            "robust_sr": ("robust SR", 2),
            "robust_pa": ("robust PA", 3),
            "calls": ("calls", 1),
        },
    ),
    "CHAIN": _Environment(
        "baselines.players.chain:PLAYERS",
        "chain_env.drawing.film:FRAMES_PER_SECOND",
        {
            "solved": ("solved", 2),
            "progress": ("progress", 2),
            "steps": ("steps", 1),
            "refused": ("refused", 1),
            "reference_steps": ("reference steps", 1),
        },
    ),
}


@dataclass(frozen=True)
class Episode:
    policy: str
    instance: str | int
    metrics: dict[str, Any]


def run_with_tools(
    entry: Registration, request: Request, own: Path | None, recordings: Path | None
) -> None:
    environment = _ENVIRONMENTS[entry.environment]
    players = pkgutil.resolve_name(environment.players)
    names = [require_choice("policy", name, players) for name in request.policies]
    instances = select(entry, request.instances, own)
    match = _Match(request, instances, recordings)
    played = {
        name: with_progress(match.play(name, players[name]), name, len(instances)) for name in names
    }
    title = f"{entry.id}, {request.instances} instances ({len(instances)})"
    print_table(title, environment.columns, played)
    if request.json_file:
        write_json(request.json_file, _document(entry, request, played), request.overwrite)
    if request.video:
        rate = pkgutil.resolve_name(environment.frames_per_second)
        save_frames(match.frames, rate, request.video, request.overwrite)
        print(f"Wrote {request.video}: {names[0]} on instance {instances[0].label}.")


class _Match:
    """One environment, on which every policy plays every instance."""

    def __init__(
        self, request: Request, instances: Sequence[Instance], recordings: Path | None
    ) -> None:
        require_integer("seed", request.seed, 0)
        self._request, self._instances = request, instances
        labels = [instance.label for instance in instances]
        self._paths = {}
        if recordings:
            self._paths = recording_paths(recordings, request.policies, labels, request.overwrite)
        self._env = gymnasium.make(instances[0].env_id, **instances[0].keywords)
        self.frames: list[Any] = []  # of the first episode

    def play(self, policy: str, player: Player) -> Iterator[Episode]:
        door: Any = self._env.unwrapped
        for instance in self._instances:
            call = self._start(policy, instance)
            rng = np.random.default_rng(derive_seed(self._request.seed, instance.label))
            for name, arguments in player(door, rng):
                call(name, arguments)
            if self._request.video and not self.frames:
                self.frames = list(door.film())
            yield Episode(policy, instance.label, door.metrics())

    def _start(self, policy: str, instance: Instance) -> Any:
        """Reset, and return what carries out calls."""
        if not self._paths:
            self._env.reset(seed=0, options=instance.options)
            return self._env.get_wrapper_attr("call")
        path, overwrite = self._paths[policy, instance.label], self._request.overwrite
        return Recorder(self._env, path, seed=0, options=instance.options, overwrite=overwrite).call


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
