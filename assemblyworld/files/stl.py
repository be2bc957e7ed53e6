"""STL, binary or text. trimesh takes 2 GB for a million triangles of text."""

import itertools
import re
from array import array

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.assembly import Floats
from assemblyworld.files.polygons import Polygons, require_size

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_TEXT_START = re.compile(rb"(\xef\xbb\xbf)?\s*solid", re.IGNORECASE)
_LINE_START = rb"(?:^|\r)[ \t]*"
_VERTEX = re.compile(_LINE_START + rb"vertex[ \t]([^\r\n#]{0,999})", re.IGNORECASE | re.MULTILINE)
_FACET_END = re.compile(_LINE_START + rb"endfacet", re.IGNORECASE | re.MULTILINE)
_TEXT_END = re.compile(rb"end ?solid[^\r\n]*[\s\0\x1a]*\Z", re.IGNORECASE)


def parse_stl(content: bytes) -> Polygons:
    """Binary files may begin with "solid" too, so their length decides."""
    count = int.from_bytes(content[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    if 0 <= len(content) - _HEADER_BYTES - count * _FACET.itemsize < _FACET.itemsize:
        require_size(3 * count, count)
        corners = np.frombuffer(content, _FACET, count, _HEADER_BYTES)["corners"]
        with np.errstate(invalid="ignore"):  # a NaN is refused later
            vertices = corners.astype(float).reshape(-1, 3)
    elif _TEXT_START.match(content) and _TEXT_END.search(content[-1000:]):
        vertices = _text_vertices(content)
    else:
        raise InputError("is empty, damaged or cut short: it cannot be read as STL.")
    return vertices, np.arange(len(vertices)), np.full(len(vertices) // 3, 3)


def _text_vertices(content: bytes) -> Floats:
    """Several solids in one file make one part."""
    facets, numbers = sum(1 for _ in _FACET_END.finditer(content)), array("d")
    require_size(3 * facets, facets)
    for vertex in itertools.islice(_VERTEX.finditer(content), 3 * facets + 1):
        try:
            x, y, z = map(float, vertex[1].split())
            numbers.extend((x, y, z))
        except ValueError:
            raise InputError(
                f"is damaged at {vertex[0].strip()[:60].decode('latin-1')!r}."
            ) from None
    if len(numbers) != 9 * facets:
        raise InputError("is damaged: a facet does not have three whole vertices.")
    return np.asarray(numbers).reshape(-1, 3)
