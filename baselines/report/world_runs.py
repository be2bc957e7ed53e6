"""Replay and score one episode of AssemblyWorld."""

import bisect
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from assembly_suite.recording import Recording, read_recording, replay_steps
from assemblyworld.files.attempts import read_attempt
from assemblyworld.files.catalogue import Attempt, Catalogue
from assemblyworld.files.export import world_of
from assemblyworld.files.reports import Row, score_attempt
from assemblyworld.objects import benchmark
from assemblyworld.scene.arguments import TOOLBOX
from baselines.agents.play import NO_CALL
from baselines.report.episodes import BENCHMARK, CUSTOM, Episode

TENTHS = range(1, 11)
MINUTES = (1, 2, 5, 10, 20, 30, 45, 60)
CALL_KINDS = ("inspecting", "editing", "refused")

# These leave the parts as they are, though they change the camera or the log.
_ALSO_INSPECTING = ("move_camera", "start_episode")


@dataclass(frozen=True)
class Run:
    episode: Episode
    attempt: Attempt
    row: Row  # as `assembly world score` has it
    calls: Counter[str]  # by kind
    over_time: dict[str, Row]  # by moment

    @property
    def split(self) -> str:
        """A package is a split of its own, and so are episodes that began from given poses."""
        header = self.episode.header
        own, name = header.keywords.get("task"), header.options.get("task")
        if own:
            is_package = sum(len(block.samples) for block in self.attempt.benchmark) > 1
            split = Path(own).name if is_package else CUSTOM
        else:
            split = self.episode.pool if not name else BENCHMARK if name in benchmark() else "test"
        return split if header.options.get("poses") is None else f"{split} + given poses"


def judge(episode: Episode, over_time: bool) -> Run:
    recording, attempt = read_recording(episode.path), read_attempt(episode.path, Catalogue(None))
    row = score_attempt(attempt)
    earlier = _over_time(recording, episode.seconds, attempt, row) if over_time else {}
    return Run(episode, attempt.without_meshes(), row, _count_calls(recording), earlier)


def _count_calls(recording: Recording) -> Counter[str]:
    looking = {tool["name"] for tool in TOOLBOX.describe() if tool["read_only"]}
    looking.update(_ALSO_INSPECTING)
    return Counter(
        "refused" if "error" in call.reply else "inspecting" if call.name in looking else "editing"
        for call in recording.calls
        if call.name != NO_CALL
    )


def _over_time(recording: Recording, seconds: float, final: Attempt, row: Row) -> dict[str, Row]:
    """The score of the last state completed by each moment. No poses are scored twice."""
    moments = {f"{10 * tenth}%": seconds * (tenth / 10) for tenth in TENTHS}
    moments |= {f"{minutes} min": 60.0 * minutes for minutes in MINUTES}
    times = [call.time for call in recording.calls]
    calls_by = {name: bisect.bisect_right(times, moment) for name, moment in moments.items()}
    by_poses = {} if final.poses is None else {final.poses.tobytes(): row}
    by_calls = {}
    for count, env in enumerate(replay_steps(recording)):
        if count in calls_by.values():
            poses = world_of(env, recording).episode.scene.poses
            if poses.tobytes() not in by_poses:
                by_poses[poses.tobytes()] = score_attempt(replace(final, poses=poses, moved=None))
            by_calls[count] = by_poses[poses.tobytes()]
    return {name: by_calls[count] for name, count in calls_by.items()}
