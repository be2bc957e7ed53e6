"""Read attempts at tasks: recordings, episode archives, pose files, and folders of them."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.recording import Header, is_recording, read_recording, replay
from assembly_suite.recording.ledger import run_of
from assemblyworld.env import WorldEnv
from assemblyworld.files.access import about, read_bytes
from assemblyworld.files.archive import Archive, parse_archive
from assemblyworld.files.catalogue import Attempt, Catalogue
from assemblyworld.files.export import world_of
from assemblyworld.files.package import is_initial_archive, slug
from assemblyworld.files.poses import read_pose_file
from assemblyworld.limits import MAX_MESH_BYTES
from assemblyworld.references import USUAL_MODE
from assemblyworld.scoring.failures import moved_parts
from assemblyworld.scoring.inputs import check_poses
from assemblyworld.scoring.summary import Block
from assemblyworld.task import Task

FINAL_ARCHIVE = "final.episode.zip"
_SUFFIXES = (".episode.zip", ".poses.json", ".poses.yaml", ".poses.yml", ".poses.npy")


def find_attempts(paths: Iterable[Path]) -> Iterator[Path]:
    """The files named, and the attempts in the folders named, in that order."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        files = [file for file in path.rglob("*") if not _is_hidden(file.relative_to(path))]
        found = set(filter(_is_attempt, files))
        # The original writes result.json even for an attempt that left no archive.
        results = (file for file in files if file.name == "result.json" and _is_in_run(file))
        found |= {file.with_name(FINAL_ARCHIVE) for file in results}
        if not found:
            raise InputError(
                f"{path}: holds no recordings, and no files that end in {', '.join(_SUFFIXES)}."
            )
        yield from sorted(found)


def read_attempt(path: Path, catalogue: Catalogue, seconds: float = math.inf) -> Attempt:
    """The state reached within `seconds`. The kind of file is told by its suffix."""
    with about(path):
        return replace(_read(path, catalogue, seconds), sha256=_digest(path))


def _read(path: Path, catalogue: Catalogue, seconds: float) -> Attempt:
    if path.name == FINAL_ARCHIVE and _is_in_run(path):
        return _from_run(path, catalogue, seconds)
    if path.suffix.lower() == ".zip":
        archive = _read_archive(path)
        return _from_archive(catalogue.choose(path, catalogue.names_of(archive)), archive, seconds)
    if path.suffix.lower() == ".jsonl" or is_recording(path):
        return _from_recording(path, catalogue, seconds)
    if seconds < math.inf:
        raise InputError("holds only final poses, so it has no state at an earlier time.")
    return _from_pose_file(path, catalogue)


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # a run's archive may be lost
        return None


def _is_in_run(file: Path) -> bool:
    """Whether it lies as the original's runs have it: blocks/<block>/samples/<slug>/."""
    return file.absolute().parts[-5:-2:2] == ("blocks", "samples")


def _is_attempt(file: Path) -> bool:
    if _is_in_run(file) and file.suffix == ".zip":
        return file.name == FINAL_ARCHIVE
    if file.name.lower().endswith(_SUFFIXES):
        return not is_initial_archive(file)
    return file.suffix.lower() == ".jsonl" and is_recording(file)


def _is_hidden(path: Path) -> bool:
    """As the drafts that a kill leaves are, and the copies that editors keep."""
    return any(name.startswith(".") for name in path.parts)


def _read_archive(path: Path) -> Archive:
    return parse_archive(read_bytes(path, MAX_MESH_BYTES), str(path))


def _from_run(path: Path, catalogue: Catalogue, seconds: float) -> Attempt:
    """Its folders name the task, so an archive that cannot be scored still counts, as zero."""
    block, _, folder = path.absolute().parts[-4:-1]
    names = [
        name
        for name, (b, sample) in catalogue.places.items()
        if (b, slug(sample)) == (block, folder)
    ]
    attempt = catalogue.choose(path, names)
    try:
        return _from_archive(attempt, _read_archive(path), seconds)
    except InputError as error:
        return replace(attempt, error=str(error))


def _from_archive(attempt: Attempt, archive: Archive, seconds: float) -> Attempt:
    archive.require_episode_of(attempt.task)
    states = archive.states()
    last = (
        max(states) if seconds == math.inf else max(archive.last_index_within(seconds), min(states))
    )
    count = len(attempt.task.parts)
    history = [
        check_poses("poses", poses, count) for index, poses in states.items() if index <= last
    ]
    moved = moved_parts(attempt.task.points, np.array(history)).tolist()
    return replace(attempt, poses=history[-1], moved=moved, state_index=last)


def _from_pose_file(path: Path, catalogue: Catalogue) -> Attempt:
    file, names = read_pose_file(path), list(catalogue.places)
    if file.task is None and len(names) > 1:
        raise InputError(
            f'does not say which task it is for. Add a key such as "task": "{names[0]}", '
            "or give its object as --task."
        )
    attempt = catalogue.attempt(path, names[0] if file.task is None else file.task)
    return replace(attempt, poses=file.poses_for(attempt.task))


def _from_recording(path: Path, catalogue: Catalogue, seconds: float) -> Attempt:
    """A source that the user gives replaces the recorded path, which may have moved since."""
    recording = read_recording(path)
    header = recording.header
    timely = itertools.takewhile(lambda call: call.time <= seconds, recording.calls)
    recording = replace(recording, calls=tuple(timely))
    source = header.keywords.get("task") and (catalogue.source or header.keywords["task"])
    env = world_of(replay(recording, **({"task": source} if source else {})), recording)
    benchmark, block, sample = _standing(header, env, catalogue, source)
    # Under other conditions, it is not an attempt at the benchmark itself.
    suffix = _conditions(header, env.episode.reference.task)
    benchmark = tuple(replace(each, name=each.name + suffix) for each in benchmark)
    scene = env.episode.scene
    state = scene.poses, scene.moved, scene.index
    return Attempt(path, benchmark, block + suffix, sample, scene.task, *state, run=run_of(path))


def _standing(
    header: Header, env: WorldEnv, catalogue: Catalogue, source: str | None
) -> tuple[tuple[Block, ...], str, str]:
    """The benchmark, block and sample of a recording's task."""
    name, instance = header.options.get("task"), env.recording().header.options.get("instance")
    if name is None and not source:  # the names of a pool's tasks can repeat
        pool = f"{header.keywords.get('split', 'train')}-{header.keywords.get('pool_seed', 0)}"
        return (), header.env_id, f"{pool}-{instance}"
    own = catalogue if source == catalogue.source else Catalogue(source)
    return own.blocks, *own.places[name or list(own.tasks)[instance or 0]]


def _conditions(header: Header, task: Task) -> str:
    keywords = header.keywords
    changes = [keywords.get("variant"), header.options.get("poses") and "given poses"]
    changes += [aid for aid in ("colours", "outlines") if keywords.get(aid)]
    if keywords.get("reference") not in (None, task.reference_mode or USUAL_MODE):
        changes.append(f"reference {keywords['reference']}")
    return "".join(f" + {change}" for change in changes if change)
