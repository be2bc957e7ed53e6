"""Read a user's object: one file with several meshes, a folder of parts, or an `assembly.json`.

Nothing that looks like a part is left out without a word.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType
from pydantic import BeforeValidator, Field, field_validator

from assembly_suite.errors import InputError, require_choice
from assembly_suite.raster.vectors import Doubles
from assembly_suite.reading import MAX_FILE_BYTES, read_document
from assembly_suite.validation import Description, Name, Real
from assemblyworld.assembly import Assembly, Part, triangle_areas
from assemblyworld.geometry import rotation_matrix
from assemblyworld.limits import MAX_PAGES, MAX_PARTS, MAX_TRIANGLES, SHORTEST_QUATERNION
from assemblyworld.meshes.formats import (
    FORMATS,
    is_readable,
    is_scene,
    read_mesh,
    read_scene,
    shape_name,
)
from assemblyworld.meshes.polygons import Node, TriangleMesh
from assemblyworld.packages.package import DATASET, INDEX
from assemblyworld.preparation import prepare
from assemblyworld.reading import about, file_beside, read_images, read_page, require_inside
from assemblyworld.task import Page, Task

Vector = tuple[Real, Real, Real]

_Y_UP = (".gltf", ".glb")
TO_Z_UP = {
    "X": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "Y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "Z": np.eye(3),
    "unknown": np.eye(3),
}

MANIFEST = "assembly.json"
DOCUMENTS = (".json", ".yaml", ".yml")

# Distances from the origin, as shares of a part's extent.
_AT, _NEAR = 0.02, 0.2
# Of the volume of all parts but the largest, the share that lies inside others.
_TIGHT_FIT, _DEEP_OVERLAP = 0.02, 0.25


def _as_id(name: object) -> object:
    """A whole number stands for its digits. One that is written otherwise arrives as text."""
    if name is None or isinstance(name, bool | float):
        raise InputError(f"is read as {name}, and not as a name. Put it in quotes.")
    return str(name) if isinstance(name, int) else name


Id = Annotated[Name, BeforeValidator(_as_id)]
Inside = Annotated[
    str,
    BeforeValidator(lambda p: require_inside(p.replace("\\", "/")) if isinstance(p, str) else p),
]


class PartEntry(Description):
    """One part in an `assembly.json`: its file, and where it goes."""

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
        if not SHORTEST_QUATERNION <= max(map(abs, quaternion)) <= 1 / SHORTEST_QUATERNION:
            raise InputError("must have a length near 1. No turn is [1, 0, 0, 0].")
        return quaternion

    @property
    def has_pose(self) -> bool:
        """Whether the entry states a position or a quaternion."""
        return bool(self.model_fields_set & {"position", "quaternion"})


class ObjectFile(Description):
    """What an `assembly.json` or `assembly.yaml` may say."""

    parts: Annotated[tuple[PartEntry, ...], Field(min_length=1, max_length=MAX_PARTS)]
    up: Literal["X", "Y", "Z", "unknown"] = "Z"
    name: Name | None = None
    steps: Annotated[tuple[tuple[Id, ...], ...], Field(max_length=MAX_PAGES)] = ()
    instruction: Annotated[str, Field(max_length=MAX_FILE_BYTES)] | None = None
    pages: Annotated[tuple[Inside, ...], Field(max_length=MAX_PAGES)] = ()


@dataclass(frozen=True)
class UserObject:
    """An object as it was read from a user's files."""

    path: Path
    assembly: Assembly
    namesake: Path | None  # the file or folder that it is named after, unless it states a name
    instruction: str | None = None
    pages: tuple[Page, ...] = ()

    def prepare(self, sampling_seed: int = 0, initialization_seed: int = 0) -> Task:
        """Make the object a task, with its instruction and pages."""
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
    """Read an object. `up` names the axis that points up, whatever the source says or implies."""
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


def _as_one_part(file: Path) -> tuple[TriangleMesh, Doubles]:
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
    described = ObjectFile.parse(read_document(path, keep_spelling=True), str(path))
    scene_at = functools.cache(read_scene)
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
) -> tuple[str, TriangleMesh, Doubles]:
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


def _assemble(placed: Iterable[tuple[str, TriangleMesh, Doubles]], up: str) -> tuple[Part, ...]:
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


def is_manifest(path: Path) -> bool:
    """Whether the file is named `assembly`, with the suffix of JSON or YAML."""
    return path.stem.lower() == "assembly" and path.suffix.lower() in DOCUMENTS


def source_files(folder: Path) -> list[Path]:
    """The folder's description, or else its files of meshes."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    manifests = list(filter(is_manifest, entries))
    if len(manifests) > 1:
        raise InputError(f"has {manifests[0].name} and {manifests[1].name}. Give one of them.")
    if manifests:
        return manifests
    for subfolder in filter(Path.is_dir, entries):
        _refuse_parts_below(subfolder)
    files = _without_originals([e for e in entries if not e.is_dir() and shape_name(e)])
    for file in files:
        if not is_readable(file):
            raise InputError(
                f"has {file.name}, in a format that we do not read. Export it as {FORMATS}, "
                "unpacked, or move it away if it is not a part."
            )
    if not files:
        raise InputError(f"has no {MANIFEST}, and no {FORMATS} files. Put one in for each part.")
    return files


def _without_originals(files: list[Path]) -> list[Path]:
    """A file is passed over if one of its name in a plainer format was converted from it."""
    ranks = {file: 2 if not is_readable(file) else int(is_scene(file)) for file in files}
    best: dict[str, int] = {}
    for file, rank in ranks.items():
        best[_key(file)] = min(rank, best.get(_key(file), rank))
    return [file for file, rank in ranks.items() if rank == best[_key(file)]]


def _key(file: Path) -> str:
    return str(shape_name(file)).casefold()


def _refuse_parts_below(subfolder: Path) -> None:
    if (subfolder / INDEX).exists():  # a package, such as one made from these very parts
        return
    for file in subfolder.rglob("*"):
        names = file.relative_to(subfolder.parent).parts
        if shape_name(file) and not any(name.startswith(".") for name in names):
            raise InputError(
                f"has {'/'.join(names)} in a subfolder, which is not read. Put the parts side by "
                f"side, as {FORMATS}; list them in an {MANIFEST}; or move the subfolder away."
            )


@np.errstate(all="ignore")  # a sheet has no volume, and preparation refuses what overflows
def is_heap(parts: Sequence[Part]) -> bool:
    """Whether all parts lie about the origin, and inside each other as no assembly's do.

    A bearing's rings share a centre too, so the overlap decides. Little is needed if the origin
    has the same place in every part.
    """
    low = np.array([part.vertices.min(axis=0) for part in parts])
    high = np.array([part.vertices.max(axis=0) for part in parts])
    extents = np.maximum(high - low, 1e-6 * (high - low).max(axis=1, keepdims=True))
    if not ((low <= _AT * extents) & (high >= -_AT * extents)).all():
        return False

    def at_origin(points: Doubles, share: float = _AT) -> list[bool]:
        """On each axis, whether every part's point is."""
        return list((np.abs(points) <= share * extents).all(axis=0))

    middles, centres = (low + high) / 2, np.array([_centres(part) for part in parts]).swapaxes(0, 1)
    is_alike = np.any(
        [at_origin(points) for points in (low, high, middles, *centres)], axis=0
    ).all()
    if not (is_alike or len(parts) > 2 or all(at_origin(middles, _NEAR))):
        return False
    closed = [solid for solid in map(_solid, parts) if solid.volume() > 0]
    if is_alike:
        return len(closed) < len(parts) or _overlap(closed) > _TIGHT_FIT
    return len(closed) > 1 and _overlap(closed) > _DEEP_OVERLAP


def _centres(part: Part) -> list[Doubles]:
    """The centres of its vertices, its surface and its volume."""
    corners = part.vertices[part.faces]
    areas, volumes = triangle_areas(part.vertices, part.faces), np.linalg.det(corners)
    sums = corners.sum(axis=1)
    centres = [areas @ sums / areas.sum() / 3, volumes @ sums / volumes.sum() / 4]
    return [part.vertices.mean(axis=0), *centres]


def _solid(part: Part) -> Manifold:
    """It is empty unless the part is a closed surface."""
    vertices, merged = np.unique(part.vertices, axis=0, return_inverse=True)
    faces = merged.ravel()[part.faces]
    if np.linalg.det(vertices[faces]).sum() < 0:
        faces = faces[:, ::-1]
    try:
        return Manifold(Mesh64(vertices, np.ascontiguousarray(faces, np.uint64)))
    except ManifoldError:
        return Manifold()


def _overlap(solids: list[Manifold]) -> float:
    volumes = sorted(solid.volume() for solid in solids)
    shared = sum(volumes) - Manifold.batch_boolean(solids, OpType.Add).volume()
    return float(shared / sum(volumes[:-1]))
