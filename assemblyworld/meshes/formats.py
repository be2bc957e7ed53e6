"""Read a file of meshes in any of the formats, and tell parts from the clutter beside them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.limits import MAX_MESH_BYTES
from assemblyworld.meshes.gltf import read_gltf, read_step
from assemblyworld.meshes.obj import parse_obj
from assemblyworld.meshes.ply import parse_ply
from assemblyworld.meshes.polygons import (
    Node,
    Polygons,
    TriangleMesh,
    mesh_of,
    named_apart,
    triangles_of,
)
from assemblyworld.meshes.stl import parse_stl
from assemblyworld.meshes.threemf import read_3mf
from assemblyworld.reading import about, read_bytes

FORMATS = "OBJ, STL, PLY, glTF, GLB, 3MF or STEP"
PLAIN: dict[str, Callable[[bytes], Polygons]] = {
    ".obj": parse_obj,
    ".stl": parse_stl,
    ".ply": parse_ply,
}
SCENES: dict[str, Callable[[bytes, Path], dict[str, Node]]] = {
    ".gltf": read_gltf,
    ".glb": read_gltf,
    ".3mf": read_3mf,
    ".step": read_step,
    ".stp": read_step,
}
_OTHER_SHAPES = """
    3dm 3ds 3dxml abc ac amf ase b3d bgeo binvox blend brep c4d catpart cgr ctm dae drc dwg dxf e57
    f3d f3z fbx fcstd geo gts ifc iges igs ipt iv jt kmz las laz ldr lwo lws ma max mb md2 md3 mesh
    msh nas obz off p21 par pcd prc prt psm pts rvt sab sat scad skp sldprt smf stla stlb stpx stpz
    u3d usd usda usdc usdz vox vrm vrml vtk vtp vtu wrl wrz x x3d x3db x3dv x3dz x_b x_t xgl xyz
"""
_PACKED = (".7z", ".bz2", ".gz", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst")
_SHAPES = {*PLAIN, *SCENES, *(f".{name}" for name in _OTHER_SHAPES.split())}


def is_readable(path: Path) -> bool:
    """Whether the file's suffix is that of a format that we read."""
    return path.suffix.lower() in (*PLAIN, *SCENES)


def is_scene(path: Path) -> bool:
    """Whether the file's format places its meshes, as glTF, 3MF and STEP do."""
    return path.suffix.lower() in SCENES


def shape_name(path: Path) -> str | None:
    """The name of the part that a file may hold, in any format, packed or not. None for clutter."""
    if path.name.lower().endswith(".episode.zip"):
        return None
    inner = path
    # Creo numbers its versions, as in leg.prt.3.
    while inner.suffix.lower() in _PACKED or inner.suffix[1:].isdigit():
        inner = inner.with_suffix("")
    if inner.suffix.lower() in _SHAPES:
        return inner.stem
    return inner.name if path.suffix.lower() in _PACKED and not inner.suffix else None


def read_mesh(path: Path) -> TriangleMesh:
    """All the faces of an OBJ, STL or PLY file, as one mesh."""
    with about(path):
        return mesh_of(_parse(path))


def read_scene(path: Path) -> dict[str, Node]:
    """The objects, solids or nodes of a file that have triangles, by name."""
    with about(path):
        if not is_scene(path):
            return _objects(_parse(path), path.stem)
        nodes = SCENES[path.suffix.lower()](read_bytes(path, MAX_MESH_BYTES), path)
        if not nodes:
            raise InputError("has no node with triangles. Export each part as a mesh of its own.")
        return nodes


def _parse(path: Path) -> Polygons:
    if path.suffix.lower() not in PLAIN:
        raise InputError(f"is in a format that we do not read. Export it as {FORMATS}, unpacked.")
    return PLAIN[path.suffix.lower()](read_bytes(path, MAX_MESH_BYTES))


def _objects(polygons: Polygons, stem: str) -> dict[str, Node]:
    if polygons.owners is None:
        return {stem: Node(stem, mesh_of(polygons), np.eye(4))}
    faces, owners = triangles_of(*polygons[:3]), np.repeat(polygons.owners, polygons.sizes - 2)
    ends = np.cumsum(np.bincount(owners, minlength=len(polygons.names)))
    sorted_faces = faces[np.argsort(owners, kind="stable")]
    nodes = []
    for name, own in zip(polygons.names, np.split(sorted_faces, ends[:-1]), strict=True):
        if not len(own):
            raise InputError(f"is cut short, or its object {name[:100]!r} has only points.")
        used, corners = np.unique(own, return_inverse=True)
        mesh = TriangleMesh(polygons.vertices[used], corners.reshape(-1, 3).astype(np.int32))
        nodes.append((name or stem, Node(name or stem, mesh, np.eye(4))))
    return named_apart(nodes)
