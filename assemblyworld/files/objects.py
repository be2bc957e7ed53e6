"""A user's object: one file with several meshes, a folder of parts, or an `assembly.json`."""

import functools
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError, require_choice
from assemblyworld.assembly import Assembly, Floats, Part
from assemblyworld.files.access import about, file_beside, read_images
from assemblyworld.files.folders import DOCUMENTS, MANIFEST, is_manifest, source_files
from assemblyworld.files.heaps import is_heap
from assemblyworld.files.manifest import ObjectFile, PartEntry
from assemblyworld.files.meshes import is_scene, read_mesh, read_scene
from assemblyworld.files.polygons import Mesh, Node
from assemblyworld.geometry import rotation_matrix
from assemblyworld.limits import MAX_PARTS, MAX_TRIANGLES
from assemblyworld.pages import read_page
from assemblyworld.preparation import prepare
from assemblyworld.task import Page, Task

DATASET = "local"
_Y_UP = (".gltf", ".glb")
TO_Z_UP = {
    "X": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "Y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "Z": np.eye(3),
    "unknown": np.eye(3),
}


@dataclass(frozen=True)
class UserObject:
    path: Path
    assembly: Assembly
    namesake: Path | None  # the file or folder that it is named after, unless it states a name
    instruction: str | None = None
    pages: tuple[Page, ...] = ()

    def prepare(self, sampling_seed: int = 0, initialization_seed: int = 0) -> Task:
        with about(self.path):
            task = prepare(self.assembly, sampling_seed, initialization_seed)
        mode = "manualbook" if self.pages else None
        task = replace(task, instruction=self.instruction, pages=self.pages, reference_mode=mode)
        return replace(task, episode_id=self._fingerprint(task.episode_id))

    def _fingerprint(self, episode_id: str) -> str:
        """That id misses a part that is scaled on its own, as when a user mends its unit."""
        sizes = np.array([np.abs(part.vertices).max() for part in self.assembly.parts])
        shares = sorted(zip((p.id for p in self.assembly.parts), sizes / sizes.max(), strict=True))
        facts = [episode_id, *(f"{share:.4e}" for _, share in shares)]
        return f"awa-{hashlib.sha256(repr(facts).encode()).hexdigest()}"


def read_object(path: Path, up: str | None = None) -> UserObject:
    """`up` names the axis that points up, in place of what the source says or implies."""
    if up is not None:
        require_choice("up axis", up, TO_Z_UP)
    try:
        with about(path):
            return _read(path, up)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _read(path: Path, up: str | None) -> UserObject:
    if not path.exists():
        raise InputError("does not exist.")
    files = source_files(path) if path.is_dir() else [path]
    if len(files) > 1:
        placed = ((file.stem, *_as_one_part(file)) for file in files)
        return _undescribed(path, path.resolve(), _assemble(placed, up or _usual_up(files)))
    (file,) = files
    if file.suffix.lower() in DOCUMENTS:
        return _read_manifest(file, up)
    placed = ((name, node.mesh, node.placement) for name, node in read_scene(file).items())
    return _undescribed(file, file, _assemble(placed, up or _usual_up(files)))


def _usual_up(files: list[Path]) -> str:
    return "Y" if all(file.suffix.lower() in _Y_UP for file in files) else "Z"


def _name_of(namesake: Path) -> str:
    return namesake.name if namesake.is_dir() else namesake.stem


def _undescribed(path: Path, namesake: Path, parts: tuple[Part, ...]) -> UserObject:
    if is_heap(parts):
        raise InputError(
            "its parts each sit on their own origin, so they lie in a heap. Export them in their "
            f"assembled places, or give their poses in an {MANIFEST}. If they do belong where they "
            "are, list them there without poses."
        )
    return UserObject(path, Assembly(DATASET, _name_of(namesake), parts), namesake)


def _as_one_part(file: Path) -> tuple[Mesh, Floats]:
    if not is_scene(file):
        return read_mesh(file), np.eye(4)
    node, *others = read_scene(file).values()
    if others:
        raise InputError(
            f"has {file.name} beside other meshes, and that holds {len(others) + 1} parts itself. "
            f"Give it alone, move it away, or list the parts in an {MANIFEST}."
        )
    return node.mesh, node.placement


def _read_manifest(path: Path, up: str | None) -> UserObject:
    described, scene_at = ObjectFile.load(path), functools.cache(read_scene)
    placed = (_place(entry, file_beside(path, entry.file), scene_at) for entry in described.parts)
    parts = _assemble(placed, up or described.up)
    files = [file_beside(path, page) for page in described.pages]
    pages = tuple(map(read_page, read_images(files), files))
    namesake = path.parent.resolve() if is_manifest(path) else path
    assembly = Assembly(DATASET, described.name or _name_of(namesake), parts, described.steps)
    return UserObject(
        path, assembly, None if described.name else namesake, described.instruction, pages
    )


def _place(
    entry: PartEntry, file: Path, scene_at: Callable[[Path], dict[str, Node]]
) -> tuple[str, Mesh, Floats]:
    placement = np.eye(4)
    placement[:3, :3] = rotation_matrix(entry.quaternion) * entry.scale
    placement[:3, 3] = entry.position
    if not is_scene(file) and (entry.node, entry.mesh) == (None, None):
        return entry.id, read_mesh(file), placement
    node = _choose_node(entry, scene_at(file))
    # A stated pose repeats the node's own, and so replaces it.
    if not entry.has_pose:
        placement = placement @ node.placement
    return entry.id, node.mesh, placement


def _choose_node(entry: PartEntry, nodes: dict[str, Node]) -> Node:
    with about(f"part {entry.id!r}"):
        if entry.node is not None:
            return nodes[require_choice("node", entry.node, nodes)]
        if entry.mesh is not None:
            name = require_choice("mesh", entry.mesh, {node.mesh_name for node in nodes.values()})
            nodes = {key: node for key, node in nodes.items() if node.mesh_name == name}
            if entry.has_pose:  # its copies differ only in their own poses
                return next(iter(nodes.values()))
        if len(nodes) > 1:
            raise InputError(f"{entry.file} has {len(nodes)} nodes. Name one with the key 'node'.")
        return next(iter(nodes.values()))


def _assemble(placed: Iterable[tuple[str, Mesh, Floats]], up: str) -> tuple[Part, ...]:
    """The limits are checked part by part, before the next is read or copied."""
    parts: list[Part] = []
    triangles = 0
    for name, (vertices, faces), placement in placed:
        triangles += len(faces)
        if len(parts) == MAX_PARTS or triangles > MAX_TRIANGLES:
            raise InputError(
                f"is over the limit of {MAX_PARTS} parts or {MAX_TRIANGLES:,} triangles. "
                "Simplify it."
            )
        with np.errstate(all="ignore"):  # preparation refuses what overflows
            matrix = TO_Z_UP[up] @ placement[:3]
            mirrored = np.linalg.det(matrix[:, :3]) < 0
            vertices = vertices @ matrix[:, :3].T + matrix[:, 3]
        parts.append(Part(name, vertices, faces[:, ::-1] if mirrored else faces))
    if len(parts) == 1:
        raise InputError(
            "has only one part, so there is nothing to assemble. Export each part as an object, "
            "a solid or a file of its own."
        )
    return tuple(parts)
