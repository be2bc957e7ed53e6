"""glTF and GLB through trimesh, and STEP, which cascadio tessellates into a GLB.

trimesh is given the triangles alone, since the rest misleads it.
"""

import base64
import io
import json
import re
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assembly_suite.reading import decode_text
from assemblyworld.limits import MAX_MARKUP, MAX_MESH_BYTES, MAX_STEP_SECONDS
from assemblyworld.meshes.polygons import (
    Node,
    TriangleMesh,
    named_apart,
    reading_as,
    require_nodes,
    require_size,
    triangle_mesh,
)
from assemblyworld.reading import file_beside, read_bytes

_LOOKS_ONLY = ("_materials_", "_texture_", "_lights_")  # extensions that leave shapes alone
_COPIES = "EXT_mesh_gpu_instancing"  # exporters call it optional, and trimesh reads one copy
_TRIANGLES, _TRIANGLE_FAN = 4, 6  # a primitive's modes. Lower ones are points and lines
_PLACING = ("name", "children", "matrix", "translation", "rotation", "scale")

Json = dict[str, Any]

# The tolerance is a share of each edge's length, so that the size of an object does not matter.
_TESSELLATE = """
import os, sys
out = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
import cascadio
options = dict(tol_linear=0.01, tol_relative=True, tol_angular=0.5, use_parallel=False)
with out:
    out.write(cascadio.load(sys.stdin.buffer.read(), **options))
"""
_STRING_OR_COMMENT = re.compile(r"'[^']*'|/\*.*?(?:\*/|\Z)", re.DOTALL)
# The entities by which AP214 and AP203 name other files, and their short names.
_EXTERNAL = re.compile(r"DOCUMENT_FILE|DCMFL|WITH_ASSOCIATED_DOCUMENTS|PDWAD", re.IGNORECASE)
_MILLIMETRES = 1000  # in cascadio's metre


def read_gltf(content: bytes, path: Path) -> dict[str, Node]:
    """The nodes that have triangles, by name. Buffers may lie beside `path`."""
    import trimesh  # slow to import, and most tasks never need it

    with reading_as("glTF or GLB"):
        document, binary = _unpack(content)
        plain = _triangles_only(document)
        buffers = _read_buffers(document, plain, binary, path)
        file = io.BytesIO(json.dumps(plain).encode())
        options: dict[str, Any] = {"resolver": buffers, "merge_primitives": True, "process": False}
        scene = trimesh.load_scene(file, "gltf", **options)
        meshes = {name: triangle_mesh(m.vertices, m.faces) for name, m in scene.geometry.items()}
        nodes = {}
        for node in scene.graph.nodes_geometry:
            placement, name = scene.graph[node]
            nodes[str(node)] = Node(str(name), meshes[str(name)], np.asarray(placement))
        return nodes


def _unpack(content: bytes) -> tuple[Json, bytes]:
    """The JSON, and a GLB's binary chunk."""
    text, binary = content, b""
    if content.startswith(b"glTF"):
        end = 20 + struct.unpack_from("<I", content, 12)[0]
        text, binary = content[20:end], content[end + 8 :]
    if sum(map(text.count, b",[{")) > MAX_MARKUP:
        raise InputError(f"is over the limit of {MAX_MARKUP:,} values in its JSON. Simplify it.")
    try:
        document = json.loads(decode_text(text, "replace"))
    except json.JSONDecodeError as error:
        raise InputError(
            f"cannot be read as glTF or GLB: its JSON is damaged at line {error.lineno}."
        ) from None
    if not str(document.get("asset", {}).get("version", 2)).startswith("2"):
        raise InputError("is not of version 2, and so cannot be read. Export it as glTF 2.0.")
    return document, binary


def _triangles_only(document: Json) -> Json:
    """The scene without cameras, lines, points and looks, and with only the data that it uses."""
    accessors, nodes = document.get("accessors", []), document.get("nodes", [])
    _require_plain(document)
    uses: Counter[int] = Counter()
    meshes = []
    for mesh in document.get("meshes", []):
        primitives = [
            each for each in map(_surface, mesh["primitives"]) if _arrays(each, accessors)
        ]
        uses.update(index for each in primitives for index in _arrays(each, accessors))
        meshes.append({"name": mesh.get("name", "GLTF"), "primitives": primitives})
    require_nodes(max(len(nodes), len(accessors) // 10, uses.total() // 2))
    counts: Counter[bool] = Counter()
    for index, times in uses.items():
        if "sparse" in accessors[index] or "bufferView" not in accessors[index]:
            raise _unread("sparse or compressed vertices")
        counts[accessors[index]["type"] == "SCALAR"] += times * max(accessors[index]["count"], 0)
    require_size(counts[False], counts[True] // 3)
    unused = {"count": 0, "componentType": 5121, "type": "SCALAR"}
    return {key: document[key] for key in ("scene", "scenes") if key in document} | {
        "nodes": [_placing(node, meshes) for node in nodes],
        "meshes": meshes,
        "accessors": [each if index in uses else unused for index, each in enumerate(accessors)],
    }


def _placing(node: Json, meshes: list[Json]) -> Json:
    has_triangles = "mesh" in node and meshes[node["mesh"]]["primitives"]
    return {key: node[key] for key in _PLACING + ("mesh",) * bool(has_triangles) if key in node}


def _surface(primitive: Json) -> Json:
    kept = {key: primitive[key] for key in ("indices", "mode") if key in primitive}
    return kept | {"attributes": {"POSITION": primitive["attributes"].get("POSITION")}}


def _arrays(primitive: Json, accessors: list[Json]) -> list[int]:
    """The accessors of a primitive's vertices and corners, or none if it has no triangles."""
    position = primitive["attributes"]["POSITION"]
    if position is None or primitive.get("mode", _TRIANGLES) < _TRIANGLES:
        return []
    indices = [position, *([primitive["indices"]] if "indices" in primitive else [])]
    return indices if all(accessors[index]["count"] for index in indices) else []


def _require_plain(document: Json) -> None:
    nodes = document.get("nodes", [])
    for name in document.get("extensionsRequired", []):
        if not any(word in name for word in _LOOKS_ONLY):
            raise _unread(name[:100])
    if any(_COPIES in node.get("extensions", ()) for node in nodes):
        raise _unread(_COPIES)
    primitives = (each for mesh in document.get("meshes", []) for each in mesh["primitives"])
    if any(each.get("mode", _TRIANGLES) >= _TRIANGLE_FAN for each in primitives):
        raise _unread("triangle fans")
    children = [child for node in nodes for child in set(node.get("children", ()))]
    if len(set(children)) < len(children):  # trimesh would keep one of its places
        raise InputError("is damaged: a node has several parents. Give each copy its own node.")


def _unread(feature: str) -> InputError:
    return InputError(
        f"uses {feature}, which cannot be read. Export plain, uncompressed triangles."
    )


def _read_buffers(document: Json, plain: Json, binary: bytes, path: Path) -> dict[str, bytes]:
    """The buffers that `plain` needs. It gets their names, and the views into them."""
    views = document.get("bufferViews", [])
    used = sorted({each["bufferView"] for each in plain["accessors"] if "bufferView" in each})
    if sum(max(views[index]["byteLength"], 0) for index in used) > MAX_MESH_BYTES:
        raise InputError(f"is over the limit of {MAX_MESH_BYTES:,} bytes of meshes. Simplify it.")
    number_of = {view: number for number, view in enumerate(used)}
    for accessor in plain["accessors"]:
        if "bufferView" in accessor:
            accessor["bufferView"] = number_of[accessor["bufferView"]]
    plain["bufferViews"] = [views[index] for index in used]
    plain["buffers"] = [{"uri": str(index)} for index in range(len(document.get("buffers", ())))]
    buffers, room = {each["uri"]: b"" for each in plain["buffers"]}, MAX_MESH_BYTES
    for index in {view["buffer"] for view in plain["bufferViews"]}:
        uri = document["buffers"][index].get("uri")
        if uri is None:
            content = binary
        elif uri.startswith("data:"):
            content = base64.b64decode(uri.partition(",")[2])
        else:
            content = read_bytes(file_beside(path, unquote(uri).replace("\\", "/")), room)
        buffers[str(index)], room = content, room - len(content)
    return buffers


def read_step(content: bytes, path: Path) -> dict[str, Node]:
    """Each placed part, under the name of its product, in millimetres."""
    require_extra("cad", "cascadio")
    text = decode_text(content, "backslashreplace")
    code = _STRING_OR_COMMENT.sub("", text)
    if not code.lstrip().startswith("ISO-10303-21") or "END-ISO-10303-21" not in code:
        raise InputError("is empty, damaged or cut short: it cannot be read as STEP.")
    if _EXTERNAL.search(code):
        raise InputError("refers to other files, which are not read. Export it as a single file.")
    scene = read_gltf(_tessellate(text.encode()), path)
    nodes = [scene[name] for name in sorted(scene)]
    meshes = {
        name: TriangleMesh(mesh.vertices * _MILLIMETRES, mesh.faces) for name, mesh, _ in nodes
    }
    shift = np.ones((4, 4))
    shift[:3, 3] = _MILLIMETRES
    return named_apart((name, Node(name, meshes[name], at * shift)) for name, _, at in nodes)


def _tessellate(content: bytes) -> bytes:
    command = [sys.executable, "-P", "-c", _TESSELLATE]
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=MAX_STEP_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(
            f"is over the limit of {MAX_STEP_SECONDS} seconds to tessellate. Export it as a mesh."
        ) from None
    # After an error in the file it goes on, and leaves out the parts that were affected.
    if done.returncode or not done.stdout or b"ERR " in done.stderr:
        raise InputError("is damaged, or has no surfaces: it cannot be read as STEP.")
    return done.stdout
