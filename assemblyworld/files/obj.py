"""Wavefront OBJ. General loaders reorder vertices by material, which would change a task."""

import codecs
import io
import re
from array import array

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.assembly import Part
from assemblyworld.files.polygons import Polygons


def parse_obj(content: bytes) -> Polygons:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    content = re.sub(rb"\\\r?\n", b" ", content)  # continued lines
    coordinates, corners, sizes = array("d"), array("q"), array("q")
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")
    for number, line in enumerate(lines, start=1):
        kind, *words = line.partition("#")[0].split() or [""]
        try:
            if kind == "v":
                x, y, z = words[:3]
                coordinates.extend((float(x), float(y), float(z)))
            elif kind == "f":
                count = len(coordinates) // 3
                indices = (int(word.partition("/")[0]) for word in words)
                corners.extend(count + i if i < 0 else i - 1 for i in indices)
                sizes.append(len(words))
        except (ValueError, OverflowError):
            raise InputError(f"is damaged at line {number}: {line.strip()[:60]!r}.") from None
    return np.asarray(coordinates).reshape(-1, 3), np.asarray(corners), np.asarray(sizes)


def format_obj(part: Part) -> bytes:
    vertices, faces = part.vertices, part.faces
    if len(faces) == 1:  # MuJoCo wants four vertices
        (a, b, c), centre = faces[0], len(vertices)
        vertices = np.vstack([vertices, vertices[faces[0]].mean(axis=0)])
        faces = np.array([[a, b, centre], [b, c, centre], [c, a, centre]])
    text = io.BytesIO()
    np.savetxt(text, vertices, "v %.17g %.17g %.17g")
    np.savetxt(text, faces + 1, "f %d %d %d")
    return text.getvalue()
