"""STL, binary or text, through trimesh. What it would pass over without a word is refused."""

import io
import re
from collections.abc import Iterator

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.raster.vectors import Doubles
from assembly_suite.reading import decode_text
from assemblyworld.meshes.polygons import Polygons, reading_as, require_nodes, require_size

_HEADER_BYTES, _FACET_BYTES = 84, 50
_PIECE = 4_000_000  # characters for trimesh at a time. It takes ten times their size
_DELIMITER = re.compile(r"[\r\n][ \t\ufeff]*+(end ?)?solid([^\r\n]*)", re.IGNORECASE)
_FACET_END = re.compile("endfacet", re.IGNORECASE)
_COMMENT = re.compile(r"#[^\r\n]*")


def parse_stl(content: bytes) -> Polygons:
    """Read an STL file's faces. Binary files may begin with "solid" too, so length decides."""
    from trimesh.exchange.stl import load_stl_binary  # slow to import, and most tasks never need it

    count = int.from_bytes(content[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    size = _HEADER_BYTES + count * _FACET_BYTES
    with reading_as("STL"):
        if 0 <= len(content) - size < _FACET_BYTES:
            require_size(3 * count, count)
            return _soup(load_stl_binary(io.BytesIO(content[:size]))["vertices"].astype(float))
        text = decode_text(content, "backslashreplace")
        del content  # it may take 500 MB
        text = "\n" + text
        return _parse_text(text)


def _soup(vertices: Doubles) -> Polygons:
    return Polygons(vertices, np.arange(len(vertices)), np.full(len(vertices) // 3, 3))


def _parse_text(text: str) -> Polygons:
    require_size(0, text.count("endfacet") + text.count("ENDFACET"))
    names, solids = [], []
    for name, start, end in _solids(text):
        if len(vertices := np.vstack([_vertices(piece) for piece in _pieces(text, start, end)])):
            names.append(name)
            solids.append(vertices)
    owners = np.repeat(np.arange(len(solids)), [len(vertices) // 3 for vertices in solids])
    return _soup(np.vstack(solids))._replace(names=tuple(names), owners=owners)


def _solids(text: str) -> Iterator[tuple[str, int, int]]:
    """The name of each stretch of text between "solid" and "endsolid" lines, and where it lies."""
    name, start, is_open = "", 0, True
    for number, line in enumerate(_DELIMITER.finditer(text)):
        require_nodes(number // 2)
        yield name, start, line.start()
        name, start, is_open = line[2].strip(), line.end(), not line[1]
    if is_open:
        raise ValueError
    yield "", start, len(text)


def _pieces(text: str, start: int, end: int) -> Iterator[str]:
    while facet_end := _FACET_END.search(text, start + _PIECE, end):
        yield text[start : facet_end.end()]
        start = facet_end.end()
    yield text[start:end]


def _vertices(facets: str) -> Doubles:
    from trimesh.exchange.stl import load_stl_ascii

    if len(facets) > 2 * _PIECE:
        raise ValueError
    facets = _COMMENT.sub("", facets).replace("\r", "\n").lower()
    count, vertices = facets.count("endfacet"), np.empty((0, 3))
    if count or "vertex" in facets:
        loaded = load_stl_ascii(io.BytesIO(f"solid\n{facets}\nendsolid".encode()))
        vertices = loaded["vertices"]
    if not len(vertices) == facets.count("vertex") == 3 * count:
        raise InputError("is damaged: a facet does not have three whole vertices.")
    return vertices
