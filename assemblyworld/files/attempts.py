"""Read attempts at tasks: recordings, episode archives, pose files, and folders of them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.recording import FORMAT, Header, read_recording, replay
from assemblyworld.files.access import about, read_bytes
from assemblyworld.files.archive import Archive, parse_archive
from assemblyworld.files.catalogue import Attempt, Catalogue
from assemblyworld.files.export import world_of
from assemblyworld.files.package import slug
from assemblyworld.files.poses import read_pose_file
from assemblyworld.limits import MAX_MESH_BYTES
from assemblyworld.scoring.failures import moved_parts
from assemblyworld.scoring.inputs import check_poses
from assemblyworld.scoring.summary import Block
from assemblyworld.task import Task

FINAL_ARCHIVE = "final.episode.zip"
_SUFFIXES = (".episode.zip", ".poses.json", ".poses.yaml", ".poses.npy")


def find_attempts(paths: Iterable[Path]) -> Iterator[Path]:
    """The files named, and the attempts in the folders named, in that order."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        # The original writes result.json even for an attempt that left no archive.
        found = {
            file.with_name(FINAL_ARCHIVE) for file in path.rglob("result.json") if _is_in_run(file)
        }
        found |= {file for file in path.rglob("*") if _is_attempt(file)}
        if not found:
            raise InputError(
                f"{path}: holds no recordings, and no files that end in {', '.join(_SUFFIXES)}."
            )
        yield from sorted(found)


def read_attempt(path: Path, catalogue: Catalogue, seconds: float = math.inf) -> Attempt:
    """The state reached within `seconds`. The kind of file is told by its suffix."""
    with about(path):
        if path.name == FINAL_ARCHIVE and _is_in_run(path):
            return _from_run(path, catalogue, seconds)
        if path.suffix.lower() == ".zip":
            archive = _read_archive(path)
            return _from_archive(
                catalogue.choose(path, catalogue.names_of(archive)), archive, seconds
            )
        if _is_recording(path) or path.suffix.lower() == ".jsonl":
            return _from_recording(path, catalogue, seconds)
        if seconds < math.inf:
            raise InputError("holds only final poses, so it has no state at an earlier time.")
        return _from_pose_file(path, catalogue)


def _is_in_run(file: Path) -> bool:
    """Whether it lies as the original's runs have it: blocks/<block>/samples/<slug>/."""
    return file.absolute().parts[-5:-2:2] == ("blocks", "samples")


def _is_attempt(file: Path) -> bool:
    if _is_in_run(file) and file.suffix == ".zip":
        return file.name == FINAL_ARCHIVE
    is_named_so = file.name.lower().endswith(_SUFFIXES) and not file.name.startswith(".")
    return is_named_so or (file.suffix == ".jsonl" and _is_recording(file))


def _is_recording(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return FORMAT.encode() in file.readline(200)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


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
    recording = replace(recording, calls=tuple(c for c in recording.calls if c.time <= seconds))
    source = header.keywords.get("task") and (catalogue.source or header.keywords["task"])
    env = world_of(replay(recording, **({"task": source} if source else {})), recording)
    scene, name = env.episode.scene, header.options.get("task")
    own = catalogue if source == catalogue.source else Catalogue(source)
    benchmark: tuple[Block, ...] = ()
    block, sample = header.env_id, scene.task.name
    if name is not None or source:
        name = name or list(own.tasks)[env.recording().header.options["instance"]]
        benchmark, (block, sample) = own.blocks, own.places[name]
    # Under other conditions, it is not an attempt at the benchmark itself.
    suffix = _conditions(header, env.episode.reference.task)
    benchmark = tuple(replace(each, name=each.name + suffix) for each in benchmark)
    state = scene.poses, scene.moved, scene.index
    return Attempt(path, benchmark, block + suffix, sample, scene.task, *state)


def _conditions(header: Header, task: Task) -> str:
    keywords = header.keywords
    changes = [keywords.get("variant"), header.options.get("poses") and "given poses"]
    if task.reference_mode and keywords.get("reference") not in (None, task.reference_mode):
        changes.append(f"reference {keywords['reference']}")
    return "".join(f" + {change}" for change in changes if change)
