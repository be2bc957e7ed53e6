"""3MF. trimesh reads the meshes; it loses copies of them, so the build is walked here."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assembly_suite.raster.vectors import Doubles
from assemblyworld.limits import MAX_ARCHIVE_MEMBERS, MAX_MARKUP, MAX_MESH_BYTES
from assemblyworld.meshes.polygons import (
    Node,
    TriangleMesh,
    named_apart,
    reading_as,
    require_nodes,
    triangle_mesh,
)

_MILLIMETRES = {"micron": 1e-3, "centimeter": 10, "inch": 25.4, "foot": 304.8, "meter": 1e3}
_PATH = "http://schemas.microsoft.com/3dmanufacturing/production/2015/06 path"
_NOT_TRIANGLES = ("beamlattice", "booleanshape", "displacementmesh", "levelset")
_CHUNK_BYTES = 2**20

Key = tuple[str, str]  # a model file, and the id of an object in it


@dataclass
class _Object:
    name: str = ""
    is_part: bool = True  # supports are printed, and thrown away
    triangles: int | None = None  # None without a mesh
    components: list[tuple[Key, Doubles]] = field(default_factory=list)


class _Structure:
    """The objects of a package, in the order in which trimesh meets them."""

    def __init__(self, members: dict[str, Any], root: str) -> None:
        self.build = self._open = _Object()
        self.objects: dict[Key, _Object] = {}
        self.unit, self._references, self._files = 1.0, 0, [root]
        for file in self._files:  # which grows as files are referred to
            self._file = file
            parser = expat.ParserCreate(namespace_separator=" ")
            parser.StartElementHandler = self._start
            parser.StartDoctypeDeclHandler = _refuse_doctype
            parser.Parse(members[file].getvalue(), True)

    def _start(self, tag: str, given: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]
        if tag == "triangle" or tag == "mesh":
            self._open.triangles = (self._open.triangles or 0) + (tag == "triangle")
        elif tag == "model" and self._file == self._files[0]:
            self.unit = _MILLIMETRES.get(given.get("unit", ""), 1.0)
        elif tag == "object":
            self._open = _Object(given.get("name", ""), "support" not in given.get("type", ""))
            self.objects[self._file, given["id"]] = self._open
            require_nodes(len(self.objects))
        elif tag == "component":
            self._refer(self._open, given)
        elif tag == "item" and self._file == self._files[0]:
            self._refer(self.build, given)
        elif tag in _NOT_TRIANGLES:
            raise InputError(f"has a {tag}, which cannot be read. Export plain triangles.")

    def _refer(self, owner: _Object, given: dict[str, str]) -> None:
        self._references += 1
        require_nodes(self._references)
        file = given.get(_PATH, self._file).strip("/").lower()
        if file not in self._files:
            self._files.append(file)
        placement = np.eye(4)
        if "transform" in given:
            placement[:3] = np.array(given["transform"].split(), float).reshape(4, 3).T
        owner.components.append(((file, given["objectid"]), placement))

    def placed(self) -> Iterator[tuple[str, Key, Doubles]]:
        """Each copy of a mesh. Exporters often name a lone mesh by the object that wraps it."""
        waiting = [("", key, placement) for key, placement in self.build.components][::-1]
        visited = 0
        while waiting:
            outer_name, key, placement = waiting.pop()
            found, visited = self.objects[key], visited + 1
            require_nodes(visited + len(waiting))
            name = outer_name or found.name
            if found.is_part and found.triangles:
                yield name or key[1], key, placement
            for inner, offset in found.components[::-1] if found.is_part else ():
                passes_name = len(found.components) == 1 or not self.objects[inner].name
                waiting.append((name if passes_name else "", inner, placement @ offset))


def _refuse_doctype(*_: object) -> None:
    raise ValueError  # the format forbids one, and its entities could unpack without end


def read_3mf(content: bytes, path: Path) -> dict[str, Node]:
    """Each placed mesh, by name, in millimetres."""
    require_extra("cad", "lxml")
    from trimesh.exchange.threemf import load_3MF, root_model_path
    from trimesh.util import decompress

    with reading_as("3MF"):
        _require_small(content)
        members = {name.lower(): file for name, file in decompress(content, "zip").items()}
        structure = _Structure(members, root_model_path(members))
        placed = list(structure.placed())
        del members
        scene = load_3MF(io.BytesIO(content), postprocess=False)  # type: ignore[no-untyped-call]
        listed = {
            key: each for key, each in structure.objects.items() if each.triangles is not None
        }
        meshes: dict[Key, TriangleMesh] = {}
        for (key, each), arrays in zip(listed.items(), scene["geometry"].values(), strict=True):
            if len(arrays["faces"]) != each.triangles:
                raise ValueError
            if each.triangles:
                meshes[key] = triangle_mesh(arrays["vertices"] * structure.unit, arrays["faces"])
    for _, _, placement in placed:
        placement[:3, 3] *= structure.unit
    return named_apart((name, Node(name, meshes[key], at)) for name, key, at in placed)


def _require_small(content: bytes) -> None:
    """trimesh unpacks every member, and keeps every tag and attribute of the models."""
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        entries, markup = packed.infolist(), 0
        if len(entries) > MAX_ARCHIVE_MEMBERS or sum(e.file_size for e in entries) > MAX_MESH_BYTES:
            raise InputError(
                f"is over the limit of {MAX_ARCHIVE_MEMBERS:,} members or {MAX_MESH_BYTES:,} "
                "bytes when unpacked. Simplify it."
            )
        for entry in entries:
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError
            with packed.open(entry) as member:
                while chunk := member.read(_CHUNK_BYTES):
                    markup += chunk.count(b"<") + chunk.count(b"=")
                    if markup > MAX_MARKUP:
                        raise InputError(
                            f"is over the limit of {MAX_MARKUP:,} tags and attributes. Simplify it."
                        )
