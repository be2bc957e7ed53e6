"""GLB, through trimesh. What it would pass over without a word is refused first."""

import io
import json
from typing import Any

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.files.polygons import require_size
from assemblyworld.limits import MAX_JSON_BYTES

_HEADER_BYTES = 20  # its last eight are the length and the kind of the JSON chunk
_LOOKS_ONLY = ("_materials_", "_texture_", "_lights_")  # extensions that leave shapes alone
_COPIES = "EXT_mesh_gpu_instancing"  # exporters call it optional, and trimesh reads one copy
_TRIANGLE_FAN = 6


def load_glb(content: bytes) -> Any:
    import trimesh  # slow to import, and most tasks never need it

    options: dict[str, Any] = {"merge_primitives": True, "skip_materials": True, "process": False}
    try:
        length = int.from_bytes(content[_HEADER_BYTES - 8 : _HEADER_BYTES - 4], "little")
        _require_plain(json.loads(content[_HEADER_BYTES:][: min(length, MAX_JSON_BYTES)]))
        with np.errstate(all="ignore"):
            return trimesh.load(io.BytesIO(content), "glb", force="scene", **options)
    except InputError:
        raise
    except Exception:  # its parser raises whatever comes up
        raise InputError("is damaged or cut short: it cannot be read as GLB.") from None


def _require_plain(document: Any) -> None:
    accessors, nodes = document.get("accessors", []), document.get("nodes", [])
    primitives = [each for mesh in document.get("meshes", []) for each in mesh["primitives"]]
    positions = [accessors[k] for k in {each["attributes"]["POSITION"] for each in primitives}]
    require_size(sum(accessor["count"] for accessor in positions), 0)
    require_size(max((accessor["count"] for accessor in accessors), default=0), 0)
    required = document.get("extensionsRequired", [])
    unread = [name for name in required if not any(word in name for word in _LOOKS_ONLY)]
    unread += ["sparse vertices" for accessor in positions if "sparse" in accessor]
    unread += ["triangle fans" for each in primitives if each.get("mode") == _TRIANGLE_FAN]
    unread += [_COPIES for node in nodes if _COPIES in node.get("extensions", ())]
    if unread:
        raise InputError(
            f"uses {unread[0][:100]}, which cannot be read. Export plain, uncompressed triangles."
        )
