"""Read the original's episode archives, `*.episode.zip`."""

import hashlib
import io
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import numpy as np
from pydantic import AwareDatetime, Field

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assembly_suite.raster.vectors import Doubles, Faces
from assembly_suite.writing import writing_to
from assemblyworld.geometry import transform
from assemblyworld.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS, MAX_MESH_BYTES, MAX_PARTS
from assemblyworld.meshes.obj import parse_obj
from assemblyworld.meshes.polygons import triangles_of
from assemblyworld.reading import (
    ExternalModel,
    about,
    opened,
    parse_json,
    require_hash,
    require_inside,
)
from assemblyworld.task import Task, object_id

FORMAT, CONTRACT, ENGINE, STATE_SPEC = "3dwebagent-episode", "3dwebagent-runtime-1", "3.12.0", 16383
_MANIFEST, _COMPILED = "manifest.json", "world/model.mjb"
_CHUNK_BYTES = 2**20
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
    """The length of a row of `frames.bin`: the time, the poses, and MuJoCo's other state."""
    return 31 * parts + 7


class Manifest(ExternalModel):
    """What we read of an archive's `manifest.json`."""

    format: Literal["3dwebagent-episode"]
    version: Literal[1]
    id: str
    name: str
    stateSize: int
    objects: Annotated[tuple[dict[str, Any], ...], Field(min_length=1, max_length=MAX_PARTS)]
    hashes: dict[str, str]


class _Frame(ExternalModel):
    kind: Literal["initial", "state", "trace"]
    index: int


class _Call(ExternalModel):
    timestamp: AwareDatetime
    state_index: int


@dataclass(frozen=True)
class Archive:
    """An archive whose members have safe names. They can be huge, so each is read on demand."""

    origin: str
    manifest: dict[str, Any]
    source: Path | bytes

    @property
    def world(self) -> dict[str, str]:
        """The hash of each file that describes the scene."""
        return {k: v for k, v in self.manifest["hashes"].items() if k.startswith("world/")}

    def member(self, name: str) -> bytes:
        """The content of one member, checked against its hash."""
        with about(self.origin), _zip_file(self.source) as packed:
            return b"".join(self._chunks(packed, name))

    def verify(self) -> None:
        """Check every member against its hash."""
        with about(self.origin), _zip_file(self.source) as packed:
            for name in self.manifest["hashes"]:
                for _ in self._chunks(packed, name):
                    pass

    def states(self) -> dict[int, Doubles]:
        """The poses of each saved state, by ascending index. The last is the one to score."""
        count = len(self.manifest["objects"])
        frames = [_Frame.parse(frame, origin) for origin, frame in self._lines("frames.jsonl")]
        size, numbers = state_size(count), self.member("frames.bin")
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

    def meshes(self) -> list[tuple[Doubles, Faces]]:
        """The vertices and faces of each part."""
        count = len(self.manifest["objects"])
        with about(self.origin):
            if "model" in self.manifest:
                return self._compiled(count)
            return [self._obj(f"world/meshes/{object_id(k)}.obj") for k in range(count)]

    def require_episode_of(self, task: Task) -> None:
        """Refuse an archive that is not an episode of this task.

        These are the original's conditions for scoring. A task without an archive has its ids to go
        by.
        """
        if task.archive is None:
            same = {"id": self.manifest["id"] == task.episode_id}
            same["objects"] = len(self.manifest["objects"]) == len(task.parts)
        else:
            initial = open_archive(task.archive, str(task.archive))
            same = {
                key: self.manifest.get(key) == initial.manifest.get(key) for key in _SAME_AS_TASK
            }
            same["world files"] = self.world == initial.world
        if differing := [key for key, equal in same.items() if not equal]:
            raise InputError(
                f"{self.origin}: is not an episode of {task.name!r}: they differ in "
                f"{', '.join(differing)}. Give the task that it was played on."
            )

    def _obj(self, name: str) -> tuple[Doubles, Faces]:
        content = self.member(name)
        with about(name):
            polygons = parse_obj(content)
            return polygons.vertices, triangles_of(*polygons[:3])

    def _compiled(self, count: int) -> list[tuple[Doubles, Faces]]:
        """Through a temporary file. Given the bytes, MuJoCo would hold the model three times."""
        with writing_to(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.mjb")
            with _zip_file(self.source) as packed, writing_to(path), path.open("wb") as file:
                file.writelines(self._chunks(packed, _COMPILED))
            return compiled_meshes(path, count)

    def _chunks(self, packed: zipfile.ZipFile, name: str) -> Iterator[bytes]:
        """A member in pieces, and then an error if they do not match its hash."""
        if name not in self.manifest["hashes"]:
            raise InputError(f"is damaged: it has no {name}.")
        digest = hashlib.sha256()
        with packed.open(name) as member:
            while chunk := member.read(_CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
        require_hash(digest.hexdigest(), self.manifest["hashes"][name], name)

    def _lines(self, name: str) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(io.BytesIO(self.member(name)), start=1):
            if line.strip():
                origin = f"{self.origin}: {name}, line {number}"
                yield origin, parse_json(line, origin)


def parse_archive(source: Path | bytes, origin: str) -> Archive:
    """An archive whose members all match their hashes."""
    archive = open_archive(source, origin)
    archive.verify()
    return archive


def open_archive(source: Path | bytes, origin: str) -> Archive:
    """An archive of which only the list of members and the manifest have been read."""
    with about(origin), _zip_file(source) as packed:
        _check_entries(packed.infolist())
        names = set(packed.namelist())
        if _MANIFEST not in names:
            raise InputError(f"is not an episode archive: it has no {_MANIFEST}.")
        with packed.open(_MANIFEST) as member:
            manifest = parse_json(member.read(packed.getinfo(_MANIFEST).file_size + 1), _MANIFEST)
        listed = Manifest.parse(manifest, _MANIFEST).hashes
        for name in sorted((names - {_MANIFEST}) ^ listed.keys()):
            fault = "is not listed in its manifest" if name in names else "is missing"
            raise InputError(f"the member {name[:200]!r} {fault}. Get a fresh copy.")
    return Archive(origin, manifest, source)


@contextmanager
def _zip_file(source: Path | bytes) -> Iterator[zipfile.ZipFile]:
    with _file(source) as file:
        try:
            with zipfile.ZipFile(file) as packed:
                yield packed
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError):
            raise InputError("is damaged or cut short: it cannot be read as a ZIP file.") from None


def _file(source: Path | bytes) -> AbstractContextManager[BinaryIO]:
    return io.BytesIO(source) if isinstance(source, bytes) else opened(source, MAX_ARCHIVE_BYTES)


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    """Reading stops at a member's declared size, so these limits hold for what is unpacked."""
    if len(entries) > MAX_ARCHIVE_MEMBERS or sum(e.file_size for e in entries) > MAX_ARCHIVE_BYTES:
        raise InputError(
            f"is over the limit of {MAX_ARCHIVE_MEMBERS:,} members or {MAX_ARCHIVE_BYTES:,} bytes."
        )
    if any(e.file_size > MAX_MESH_BYTES and e.filename != _COMPILED for e in entries):
        raise InputError(f"has a member over the limit of {MAX_MESH_BYTES:,} bytes.")
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise InputError("is packed by an unusual method. Pack it with Deflate.")
    for name, count in Counter(require_inside(entry.orig_filename) for entry in entries).items():
        if count > 1:
            raise InputError(f"is damaged: it has {count} members named {name[:200]!r}.")


def compiled_meshes(path: Path, count: int) -> list[tuple[Doubles, Faces]]:
    """Read the meshes of a task that is stored as a compiled MuJoCo model."""
    require_extra("official", "mujoco")
    import mujoco

    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)  # or it leaves a log in the working folder
    try:
        model = mujoco.MjModel.from_binary_path(str(path))
    except (ValueError, mujoco.FatalError):
        raise InputError(
            f"world/model.mjb is damaged, or needs another MuJoCo than {mujoco.__version__}."
        ) from None
    finally:
        mujoco.set_mju_user_warning(handler)
    if model.ngeom != count or (model.geom_type != mujoco.mjtGeom.mjGEOM_MESH).any():
        raise InputError(f"world/model.mjb does not hold one mesh for each of {count} objects.")
    meshes = []
    for geom, mesh in enumerate(model.geom_dataid):
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        baked = transform(
            vertices.astype(float), np.append(model.geom_pos[geom], model.geom_quat[geom])
        )
        meshes.append((baked, triangles_of(baked, faces.ravel(), np.full(len(faces), 3))))
    return meshes
