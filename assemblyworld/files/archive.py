"""Read the original's episode archives, `*.episode.zip`."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AwareDatetime, Field

from assembly_suite.errors import InputError
from assemblyworld.assembly import Faces, Floats
from assemblyworld.files.access import Foreign, about, parse_json, require_hash, require_inside
from assemblyworld.files.compiled import compiled_meshes
from assemblyworld.files.obj import parse_obj
from assemblyworld.files.polygons import triangles_of
from assemblyworld.limits import MAX_ARCHIVE_MEMBERS, MAX_MESH_BYTES, MAX_PARTS
from assemblyworld.task import Task, object_id

FORMAT, CONTRACT, ENGINE, STATE_SPEC = "3dwebagent-episode", "3dwebagent-runtime-1", "3.12.0", 16383
_SAME_AS_TASK = (
    "id",
    "producer",
    "contract",
    "engine",
    "stateSpec",
    "stateSize",
    "model",
    "objects",
)


def state_size(parts: int) -> int:
    """A row is the time, the poses, and then MuJoCo's other state, which stays zero."""
    return 31 * parts + 7


class Manifest(Foreign):
    format: Literal["3dwebagent-episode"]
    version: Literal[1]
    id: str
    name: str
    stateSize: int
    objects: Annotated[tuple[dict[str, Any], ...], Field(min_length=1, max_length=MAX_PARTS)]
    hashes: dict[str, str]


class _Frame(Foreign):
    kind: Literal["initial", "state", "trace"]
    index: int


class _Call(Foreign):
    timestamp: AwareDatetime
    state_index: int


@dataclass(frozen=True)
class Archive:
    """An archive whose members have safe names and match their hashes."""

    origin: str
    manifest: dict[str, Any]
    members: dict[str, bytes]

    @property
    def world(self) -> dict[str, bytes]:
        return {name: data for name, data in self.members.items() if name.startswith("world/")}

    def states(self) -> dict[int, Floats]:
        """The poses of each saved state, by ascending index. The last is the one to score."""
        count = len(self.manifest["objects"])
        frames = [_Frame.parse(frame, origin) for origin, frame in self._lines("frames.jsonl")]
        size, numbers = state_size(count), self._member("frames.bin")
        if self.manifest["stateSize"] != size or len(numbers) != 8 * size * len(frames):
            raise InputError(
                f"{self.origin}: frames.bin lacks a row of {size} numbers for each frame."
            )
        rows = np.frombuffer(numbers, "<f8").reshape(-1, size)
        if not np.isfinite(rows).all():
            raise InputError(f"{self.origin}: frames.bin holds NaN or an infinity.")
        saved = [(frame.index, k) for k, frame in enumerate(frames) if frame.kind != "trace"]
        if not saved or len(dict(saved)) != len(saved):
            raise InputError(f"{self.origin}: frames.jsonl must list each saved state once.")
        return {index: rows[k, 1 : 1 + 7 * count].reshape(count, 7) for index, k in sorted(saved)}

    def last_index_within(self, seconds: float) -> int:
        """The state reached by the calls made so soon after the first."""
        calls = [_Call.parse(call, origin) for origin, call in self._lines("calls.jsonl")]
        timely = (c for c in calls if (c.timestamp - calls[0].timestamp).total_seconds() <= seconds)
        return max((call.state_index for call in timely), default=0)

    def meshes(self) -> list[tuple[Floats, Faces]]:
        count = len(self.manifest["objects"])
        with about(self.origin):
            if "model" in self.manifest:
                return compiled_meshes(self._member("world/model.mjb"), count)
            return [self._obj(f"world/meshes/{object_id(k)}.obj") for k in range(count)]

    def require_episode_of(self, task: Task) -> None:
        """The original's conditions for scoring. A task without an archive has its ids to go by."""
        if task.archive is None:
            same = {"id": self.manifest["id"] == task.episode_id}
            same["objects"] = len(self.manifest["objects"]) == len(task.parts)
        else:
            initial = parse_archive(task.archive, task.name)
            same = {
                key: self.manifest.get(key) == initial.manifest.get(key) for key in _SAME_AS_TASK
            }
            same["world files"] = self.world == initial.world
        if differing := [key for key, equal in same.items() if not equal]:
            raise InputError(
                f"{self.origin}: is not an episode of {task.name!r}: they differ in "
                f"{', '.join(differing)}. Give the task that it was played on."
            )

    def _obj(self, name: str) -> tuple[Floats, Faces]:
        content = self._member(name)
        with about(name):
            polygons = parse_obj(content)
            return polygons[0], triangles_of(*polygons)

    def _member(self, name: str) -> bytes:
        if name not in self.members:
            raise InputError(f"{self.origin}: is damaged: it has no {name}.")
        return self.members[name]

    def _lines(self, name: str) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(io.BytesIO(self._member(name)), start=1):
            if line.strip():
                origin = f"{self.origin}: {name}, line {number}"
                yield origin, parse_json(line, origin)


def parse_archive(content: bytes, origin: str) -> Archive:
    """Nothing is unpacked to disk."""
    with about(origin):
        members = _unzip(content)
        if "manifest.json" not in members:
            raise InputError("is not an episode archive: it has no manifest.json.")
        manifest = parse_json(members.pop("manifest.json"), "manifest.json")
        hashes = Manifest.parse(manifest, "manifest.json").hashes
        for name in sorted(members.keys() ^ hashes.keys()):
            fault = "is not listed in its manifest" if name in members else "is missing"
            raise InputError(f"the member {name[:200]!r} {fault}. Get a fresh copy.")
        for name, data in members.items():
            require_hash(data, hashes[name], name)
    return Archive(origin, manifest, members)


def _unzip(content: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = archive.infolist()
            _check_entries(entries)
            # Reading stops at the declared size, so the check holds for what is unpacked.
            return {e.filename: archive.open(e).read(e.file_size + 1) for e in entries}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
        raise InputError("is damaged or cut short: it cannot be read as a ZIP file.") from None


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_ARCHIVE_MEMBERS or sum(e.file_size for e in entries) > MAX_MESH_BYTES:
        raise InputError(
            f"is over the limit of {MAX_ARCHIVE_MEMBERS:,} members or {MAX_MESH_BYTES:,} bytes."
        )
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise InputError("is packed by an unusual method. Pack it with Deflate.")
    for name, count in Counter(require_inside(entry.orig_filename) for entry in entries).items():
        if count > 1:
            raise InputError(f"is damaged: it has {count} members named {name[:200]!r}.")
