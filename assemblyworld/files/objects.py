"""A user's object: an `assembly.json`, a folder of meshes, or a GLB scene."""

import functools
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError, require_choice
from assemblyworld.assembly import Assembly, Floats, Part
from assemblyworld.files.access import about, read_images
from assemblyworld.files.manifest import ObjectFile, PartEntry
from assemblyworld.files.meshes import PARSERS, Mesh, Node, read_mesh, read_scene
from assemblyworld.geometry import rotation_matrix
from assemblyworld.limits import MAX_PARTS, MAX_TRIANGLES
from assemblyworld.pages import read_page
from assemblyworld.preparation import prepare
from assemblyworld.task import Page, Task

DATASET = "local"
MANIFEST = "assembly.json"
_DOCUMENTS = (".json", ".yaml", ".yml")
_OTHER_MESHES = (".3ds", ".3mf", ".dae", ".fbx", ".gltf", ".off")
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
    if path.is_dir():
        return _read_folder(path, up)
    if path.suffix.lower() == ".glb":
        placed = ((name, node.mesh, node.placement) for name, node in read_scene(path).items())
        return UserObject(path, Assembly(DATASET, path.stem, _assemble(placed, up or "Y")), path)
    if path.suffix.lower() in _DOCUMENTS:
        return _read_manifest(path, up)
    raise InputError(
        f"is not an object in parts. Give a folder with a mesh for each part, an {MANIFEST}, "
        "a GLB scene or a package."
    )


def _read_folder(folder: Path, up: str | None) -> UserObject:
    files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    manifests = [file for file in files if _is_manifest(file)]
    if len(manifests) > 1:
        raise InputError(f"has {manifests[0].name} and {manifests[1].name}. Give one of them.")
    if manifests:
        return _read_manifest(manifests[0], up)
    meshes = [file for file in files if file.suffix.lower() in PARSERS]
    scenes = [file for file in files if file.suffix.lower() == ".glb"]
    if len(scenes) == 1 and not meshes:
        return read_object(scenes[0], up)
    if scenes:
        raise InputError(
            f"has {scenes[0].name} beside other meshes. Give one GLB file, move it away, or list "
            f"the parts in an {MANIFEST}."
        )
    if not meshes:
        raise InputError(
            f"has no {MANIFEST}, and no OBJ, STL or PLY files. Put one in for each part."
        )
    _refuse_unread(files, {file.stem for file in meshes})
    placed = ((file.stem, read_mesh(file), np.eye(4)) for file in meshes)
    return UserObject(
        folder,
        Assembly(DATASET, folder.resolve().name, _assemble(placed, up or "Z")),
        folder.resolve(),
    )


def _refuse_unread(files: list[Path], parts: set[str]) -> None:
    """A mesh in another format is a part that would go missing, unless it was converted."""
    for file in files:
        if file.suffix.lower() in _OTHER_MESHES and file.stem not in parts:
            raise InputError(
                f"has {file.name}, which cannot be read. Export it as OBJ, STL or PLY, or move it "
                "away if it is not a part."
            )


def _is_manifest(path: Path) -> bool:
    return path.stem.lower() == "assembly" and path.suffix.lower() in _DOCUMENTS


def _read_manifest(path: Path, up: str | None) -> UserObject:
    described, folder = ObjectFile.load(path), path.parent
    scene_at = functools.cache(read_scene)
    placed = (_place(entry, folder / entry.file, scene_at) for entry in described.parts)
    parts = _assemble(placed, up or described.up)
    name = described.name or (folder.resolve().name if _is_manifest(path) else path.stem)
    files = [folder / page for page in described.pages]
    pages = tuple(map(read_page, read_images(files), files))
    assembly = Assembly(DATASET, name, parts, described.steps)
    return UserObject(
        path,
        assembly,
        None if described.name else folder.resolve() if _is_manifest(path) else path,
        described.instruction,
        pages,
    )


def _place(
    entry: PartEntry, file: Path, scene_at: Callable[[Path], dict[str, Node]]
) -> tuple[str, Mesh, Floats]:
    placement = np.eye(4)
    placement[:3, :3] = rotation_matrix(entry.quaternion) * entry.scale
    placement[:3, 3] = entry.position
    if not entry.is_in_scene:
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
    return tuple(parts)
