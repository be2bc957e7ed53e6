"""STEP, tessellated by cascadio. Its C++ prints, and may crash or hang, so it runs apart."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.importing import require_extra
from assembly_suite.reading import decode_text
from assemblyworld.files.gltf import read_gltf
from assemblyworld.files.polygons import Mesh, Node, named_apart
from assemblyworld.limits import MAX_STEP_SECONDS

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
    meshes = {name: Mesh(mesh.vertices * _MILLIMETRES, mesh.faces) for name, mesh, _ in nodes}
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
