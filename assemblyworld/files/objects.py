"""A user's object: an `assembly.json`, a folder of meshes, or a GLB scene."""

import functools
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import BeforeValidator, Field, field_validator

from assembly_suite.errors import InputError, require_choice
from assembly_suite.validation import Description, Name, Real
from assemblyworld.assembly import Assembly, Floats, Part
from assemblyworld.files.access import about, read_bytes, require_inside
from assemblyworld.files.meshes import PARSERS, Mesh, Node, read_mesh, read_scene
from assemblyworld.geometry import rotation_matrix
from assemblyworld.limits import MAX_PAGE_BYTES, MAX_PAGES, MAX_PARTS, MAX_TRIANGLES
from assemblyworld.preparation import prepare
from assemblyworld.task import Page, Task

DATASET = "local"
MANIFEST = "assembly.json"
TO_Z_UP = {
    "X": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "Y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "Z": np.eye(3),
    "unknown": np.eye(3),
}

Vector = tuple[Real, Real, Real]
Id = Annotated[Name, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Inside = Annotated[
    str,
    BeforeValidator(lambda p: require_inside(p.replace("\\", "/")) if isinstance(p, str) else p),
]


class PartEntry(Description):
    id: Id
    file: Inside
    scale: Vector = (1, 1, 1)
    position: Vector = (0, 0, 0)
    quaternion: tuple[Real, Real, Real, Real] = (1, 0, 0, 0)
    node: str | None = None
    mesh: str | None = None

    @field_validator("scale", mode="before")
    @classmethod
    def _spread_scale(cls, scale: object) -> object:
        return scale if isinstance(scale, list | tuple) else (scale,) * 3

    @field_validator("quaternion")
    @classmethod
    def _refuse_zero(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if not 1e-8 <= max(map(abs, quaternion)) <= 1e8:
            raise InputError("must have a length near 1. No turn is [1, 0, 0, 0].")
        return quaternion


class ObjectFile(Description):
    parts: Annotated[tuple[PartEntry, ...], Field(min_length=1, max_length=MAX_PARTS)]
    up: Literal["X", "Y", "Z", "unknown"] = "Z"
    name: Name | None = None
    steps: Annotated[tuple[tuple[Id, ...], ...], Field(max_length=MAX_PAGES)] = ()
    instruction: str | None = None
    pages: Annotated[tuple[Inside, ...], Field(max_length=MAX_PAGES)] = ()


@dataclass(frozen=True)
class UserObject:
    path: Path
    assembly: Assembly
    instruction: str | None = None
    pages: tuple[Page, ...] = ()

    def prepare(self, sampling_seed: int = 0, initialization_seed: int = 0) -> Task:
        with about(self.path):
            task = prepare(self.assembly, sampling_seed, initialization_seed)
        mode = "manualbook" if self.pages else None
        return replace(task, instruction=self.instruction, pages=self.pages, reference_mode=mode)


def read_object(path: Path, up: str | None = None) -> UserObject:
    """`up` names the axis that points up, in place of what the source says or implies."""
    if up is not None:
        require_choice("up axis", up, TO_Z_UP)
    if not path.exists():
        raise InputError(f"{path}: does not exist.")
    with about(path):
        if path.is_dir():
            return _read_folder(path, up)
        if path.suffix.lower() == ".glb":
            nodes = read_scene(path)
            placed = ((name, node.mesh, node.placement) for name, node in nodes.items())
            return UserObject(path, Assembly(DATASET, path.stem, _assemble(placed, up or "Y")))
        if path.suffix.lower() in (".json", ".yaml", ".yml"):
            return _read_manifest(path, up)
        raise InputError(
            f"is not an object in parts. Give a folder with a mesh for each part, an {MANIFEST}, "
            "a GLB scene or a package."
        )


def read_page(content: bytes, origin: object) -> Page:
    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP"]) as image:
            kind = "JPEG" if image.format == "MPO" else str(image.format)  # as cameras write it
            image.load()
    except Exception:  # Pillow's decoders raise many kinds
        raise InputError(f"{origin}: is not a whole PNG, JPEG or WebP image.") from None
    return Page(content, f"image/{kind.lower()}")


def _read_folder(folder: Path, up: str | None) -> UserObject:
    if (folder / MANIFEST).exists():
        return _read_manifest(folder / MANIFEST, up)
    files = sorted(file for file in folder.glob("*") if not file.name.startswith("."))
    meshes = [file for file in files if file.suffix.lower() in PARSERS]
    scenes = [file for file in files if file.suffix.lower() == ".glb"]
    if len(scenes) == 1 and not meshes:
        return read_object(scenes[0], up)
    if not meshes:
        raise InputError(
            f"has no {MANIFEST}, and no OBJ, STL or PLY files. Put one in for each part."
        )
    placed = ((file.stem, read_mesh(file), np.eye(4)) for file in meshes)
    return UserObject(
        folder, Assembly(DATASET, folder.resolve().name, _assemble(placed, up or "Z"))
    )


def _read_manifest(path: Path, up: str | None) -> UserObject:
    described, folder = ObjectFile.load(path), path.parent
    scene_at = functools.cache(read_scene)
    placed = (_place(entry, folder / entry.file, scene_at) for entry in described.parts)
    parts = _assemble(placed, up or described.up)
    name = described.name or (folder.resolve().name if path.stem == "assembly" else path.stem)
    files = (folder / page for page in described.pages)
    pages = tuple(read_page(read_bytes(file, MAX_PAGE_BYTES), file) for file in files)
    assembly = Assembly(DATASET, name, parts, described.steps)
    return UserObject(path, assembly, described.instruction, pages)


def _place(
    entry: PartEntry, file: Path, scene_at: Callable[[Path], dict[str, Node]]
) -> tuple[str, Mesh, Floats]:
    placement = np.eye(4)
    placement[:3, :3] = rotation_matrix(entry.quaternion) * entry.scale
    placement[:3, 3] = entry.position
    if file.suffix.lower() != ".glb":
        return entry.id, read_mesh(file), placement
    node = _choose_node(entry, scene_at(file))
    # A stated pose repeats the node's own, and so replaces it.
    if not entry.model_fields_set & {"position", "quaternion"}:
        placement = placement @ node.placement
    return entry.id, node.mesh, placement


def _choose_node(entry: PartEntry, nodes: dict[str, Node]) -> Node:
    with about(f"part {entry.id!r}"):
        if entry.node is not None:
            return nodes[require_choice("node", entry.node, nodes)]
        if entry.mesh is not None:
            by_mesh = {node.mesh_name: node for node in nodes.values()}
            return by_mesh[require_choice("mesh", entry.mesh, by_mesh)]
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
