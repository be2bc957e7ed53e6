"""Wavefront OBJ. General loaders reorder vertices by material, which would change a task."""

import codecs
import io
from array import array
from collections.abc import Iterator

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.assembly import Part
from assemblyworld.files.polygons import Polygons, require_size

_LONGEST_LINE = 1_000_000  # characters
_PADDING = " \t\n\0\x1a\ufeff"
_NUMERIC = ("v", "vt", "vn", "vp", "f", "l", "p", "curv", "curv2", "parm")


def parse_obj(content: bytes) -> Polygons:
    coordinates, corners, sizes = array("d"), array("q"), array("q")
    for number, (kind, *words) in _statements(content):
        if kind == "surf":
            raise InputError(f"has a curved surface at line {number}. Export it as polygons.")
        try:
            if kind == "v":
                x, y, z = words[:3]
                coordinates.extend((float(x), float(y), float(z)))
            elif kind == "f":
                count = len(coordinates) // 3
                indices = (int(word.partition("/")[0]) for word in words)
                corners.extend(count + i if i < 0 else i - 1 for i in indices)
                sizes.append(len(words))
            elif not _is_keyword(kind):  # to pass over a vertex would renumber the rest
                raise ValueError
        except (ValueError, OverflowError):
            shown = " ".join([kind, *words])[:60]
            raise InputError(f"is damaged at line {number}: {shown!r}.") from None
        require_size(len(coordinates) // 3, max(len(sizes), len(corners) - 2 * len(sizes)))
    return np.asarray(coordinates).reshape(-1, 3), np.asarray(corners), np.asarray(sizes)


def _statements(content: bytes) -> Iterator[tuple[int, list[str]]]:
    """The words of each line. Only numbers go on after a backslash: a path may end in one."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = io.TextIOWrapper(io.BytesIO(content), "utf-16" if is_wide else "utf-8", "replace")
    begun = ""
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE + 1), ""), start=1):
        if len(begun) + len(line) > _LONGEST_LINE:
            raise InputError(f"line {number} is over the limit of {_LONGEST_LINE:,} characters.")
        # Files that were joined have a byte order mark at each seam.
        statement, begun = begun + line.partition("#")[0].strip(_PADDING), ""
        words = statement.split()
        if statement.endswith("\\") and words[0] in _NUMERIC:
            begun = statement[:-1] + " "
        elif words:
            yield number, words
    if begun:
        raise InputError("is cut short: its last line ends in a backslash.")


def _is_keyword(word: str) -> bool:
    return word not in ("V", "F") and (word in _NUMERIC or word.replace("_", "").isalpha())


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
