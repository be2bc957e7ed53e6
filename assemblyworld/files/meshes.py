"""Read a mesh file, or the placed meshes of a GLB scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.assembly import Faces, Floats
from assemblyworld.files.access import about, read_bytes
from assemblyworld.files.glb import load_glb
from assemblyworld.files.obj import parse_obj
from assemblyworld.files.ply import parse_ply
from assemblyworld.files.polygons import Polygons, triangles_of
from assemblyworld.files.stl import parse_stl
from assemblyworld.limits import MAX_MESH_BYTES


class Mesh(NamedTuple):
    vertices: Floats
    faces: Faces


class Node(NamedTuple):
    mesh_name: str
    mesh: Mesh
    placement: Floats  # 4 × 4, into the scene


PARSERS: dict[str, Callable[[bytes], Polygons]] = {
    ".obj": parse_obj,
    ".stl": parse_stl,
    ".ply": parse_ply,
}


def read_mesh(path: Path) -> Mesh:
    """The file's vertices, in order and unmerged, less any that no face uses."""
    with about(path):
        parse = PARSERS.get(path.suffix.lower())
        if parse is None:
            raise InputError("is not a mesh that can be read. Export it as OBJ, STL, PLY or GLB.")
        return _mesh(parse(read_bytes(path, MAX_MESH_BYTES)))


def read_scene(path: Path) -> dict[str, Node]:
    """The nodes of a GLB file that have triangles, by name. Instances share their mesh."""
    with about(path):
        scene = load_glb(read_bytes(path, MAX_MESH_BYTES))
        meshes = {
            name: _mesh(_polygons(mesh))
            for name, mesh in scene.geometry.items()
            if hasattr(mesh, "faces")
        }
        nodes = {}
        for node in scene.graph.nodes_geometry:
            placement, name = scene.graph[node]
            if name in meshes:
                nodes[str(node)] = Node(name, meshes[name], np.asarray(placement))
        if not nodes:
            raise InputError("has no node with triangles. Export each part as a mesh of its own.")
        return nodes


def _polygons(mesh: Any) -> Polygons:
    corners = np.asarray(mesh.faces, np.int64)
    return np.asarray(mesh.vertices, float), corners.ravel(), np.full(len(corners), 3)


def _mesh(polygons: Polygons) -> Mesh:
    vertices, faces = polygons[0], triangles_of(*polygons)
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    return Mesh(vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[faces])
