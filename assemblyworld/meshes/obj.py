"""Wavefront OBJ. trimesh reorders faces by material, which would change the surface samples."""

import io
import re
from array import array
from collections.abc import Iterator

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.reading import decode_text
from assemblyworld.assembly import Part
from assemblyworld.meshes.polygons import Integers, Polygons, require_nodes, require_size

_LONGEST_LINE = 1_000_000  # characters
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_PADDING = " \t\0\x1a\ufeff"
_NUMERIC = ("v", "vt", "vn", "vp", "f", "l", "p", "curv", "curv2", "parm")


class _Divisions:
    """The objects (`o`) and the groups (`g`) of a file, and those that each face is in."""

    def __init__(self) -> None:
        self._objects, self._groups = [""], {"": 0}
        self._current = [0, 0]
        self._of_faces = array("i")
        self._last_is_unused = False  # the last object has vertices, and nothing after them

    def note(self, kind: str, words: list[str]) -> None:
        if kind == "f":
            self._of_faces.extend(self._current)
        elif kind == "o":
            require_nodes(len(self._objects))
            self._current[0] = len(self._objects)
            self._objects.append(" ".join(words))
        elif kind == "g":  # unlike an object, a group may be taken up again
            require_nodes(len(self._groups))
            self._current[1] = self._groups.setdefault(" ".join(words), len(self._groups))
        if kind in ("v", "f", "l", "p"):
            self._last_is_unused = kind == "v"

    def divide(self, polygons: Polygons) -> Polygons:
        """By objects if there are several, or else by groups that are not sides of one body."""
        objects, groups = np.asarray(self._of_faces, np.int64).reshape(-1, 2).T
        kept = np.unique(objects)
        if len(kept) > 1:
            if self._last_is_unused:  # as in a file that is cut short
                kept = np.union1d(kept, [self._current[0]])
            names, owners = self._objects, objects
        elif groups.any() and not _share_vertices(np.repeat(groups, polygons.sizes), polygons):
            names, owners, kept = list(self._groups), groups, np.unique(groups)
        else:
            return polygons
        return polygons._replace(
            names=tuple(names[index] for index in kept), owners=np.searchsorted(kept, owners)
        )


def _share_vertices(owners: Integers, polygons: Polygons) -> bool:
    corners = polygons.corners.clip(0, len(polygons.vertices))  # damage is named later
    last_owner = np.empty(len(polygons.vertices) + 1, np.int64)
    last_owner[corners] = owners
    return bool((last_owner[corners] != owners).any())


def parse_obj(content: bytes) -> Polygons:
    """Read an OBJ file's faces, in their order."""
    coordinates, corners, sizes, divisions = array("d"), array("q"), array("q"), _Divisions()
    require_size(content.count(b"\nv "), content.count(b"\nf "))  # quick, and never too many
    for number, (kind, *words) in _statements(decode_text(content, "backslashreplace")):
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
        divisions.note(kind, words)
        require_size(len(coordinates) // 3, max(len(sizes), len(corners) - 2 * len(sizes)))
    vertices = np.asarray(coordinates).reshape(-1, 3)
    return divisions.divide(Polygons(vertices, np.asarray(corners), np.asarray(sizes)))


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    """The words of each line. Only numbers go on after a backslash: a path may end in one."""
    begun = ""
    for number, match in enumerate(_LINE.finditer(text), start=1):
        if len(begun) + match.end(1) - match.start() > _LONGEST_LINE:
            raise InputError(f"line {number} is over the limit of {_LONGEST_LINE:,} characters.")
        if match.start() == len(text):
            break
        line = match[1].strip(_PADDING)  # files that were joined have a BOM at each seam
        is_name = line[:2] in ("o ", "g ", "o\t", "g\t")  # which may hold a "#"
        statement, begun = begun + line.partition(" # " if is_name else "#")[0].rstrip(_PADDING), ""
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
    """Write a part as an OBJ file, with every digit of its vertices."""
    vertices, faces = part.vertices, part.faces
    if len(faces) == 1:  # MuJoCo wants four vertices
        (a, b, c), centre = faces[0], len(vertices)
        vertices = np.vstack([vertices, vertices[faces[0]].mean(axis=0)])
        faces = np.array([[a, b, centre], [b, c, centre], [c, a, centre]])
    text = io.BytesIO()
    np.savetxt(text, vertices, "v %.17g %.17g %.17g")
    np.savetxt(text, faces + 1, "f %d %d %d")
    return text.getvalue()
