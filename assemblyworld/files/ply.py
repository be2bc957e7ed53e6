"""PLY, text or binary. trimesh cannot read binary files that mix triangles with quads."""

import re
import struct
from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError
from assemblyworld.files.polygons import Polygons, require_size
from assemblyworld.limits import MAX_MESH_BYTES

_TYPE_NAMES = {
    "b": "char int8",
    "B": "uchar uint8",
    "h": "short int16",
    "H": "ushort uint16",
    "i": "int int32",
    "I": "uint uint32",
    "f": "float float32",
    "d": "double float64",
}
_CODES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split()}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?ply\s+(.*?)^end_header[ \t]*\r?\n", re.DOTALL | re.MULTILINE
)

_MOST_NUMBERS = MAX_MESH_BYTES // 8  # in a text file
_AS_BLANK_OR_X = b"".join(b" " if bytes([byte]).isspace() else b"x" for byte in range(256))

Columns = dict[str, NDArray[Any]]  # a list's entries lie in a row, its lengths under "#name"


class _Property(NamedTuple):
    name: str
    code: str
    length_code: str | None  # of a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def parse_ply(content: bytes) -> Polygons:
    header = _HEADER.match(content)
    if header is None:
        raise InputError("is not a PLY file: it lacks the header, or that is not ASCII text.")
    try:
        tables = _read_tables(header[1].decode("latin-1"), content[header.end() :])
        with np.errstate(invalid="ignore"):  # a NaN is refused later
            vertices = np.column_stack([tables["vertex"][axis].astype(float) for axis in "xyz"])
        faces = tables.get("face", {})
        name = "vertex_index" if "vertex_index" in faces else "vertex_indices"
        corners, sizes = (_whole(faces[key] if faces else []) for key in (name, f"#{name}"))
    except InputError:
        raise
    except (ValueError, LookupError, OverflowError, struct.error):
        raise InputError("is damaged or cut short: it is not what its header describes.") from None
    return vertices, corners, sizes


def _whole(numbers: ArrayLike) -> NDArray[np.int64]:
    with np.errstate(invalid="ignore"):
        whole = np.asarray(numbers).astype(np.int64)
    if (whole != numbers).any():
        raise ValueError
    return whole


def _read_header(header: str) -> tuple[str, list[_Element]]:
    elements: list[_Element] = []
    encoding = ""
    for kind, *words in filter(None, map(str.split, header.split("\n"))):
        if kind == "format":
            encoding = words[0]
        elif kind == "element":
            elements.append(_Element(words[0], int(words[1]), []))
        elif kind == "property":
            # Text is turned into doubles, and then read like a binary file.
            is_list = words[0] == "list"
            codes = ["d" if encoding == "ascii" else _CODES[word] for word in words[is_list:-1]]
            field = _Property(words[-1], codes[-1], codes[0] if is_list else None)
            elements[-1].properties.append(field)
    names = [[field.name for field in element.properties] for element in elements]
    if any(len(set(own)) < len(own) for own in [*names, [each.name for each in elements]]):
        raise ValueError
    return encoding, elements


def _word_count(text: bytes) -> int:
    marks = text.translate(_AS_BLANK_OR_X)
    return marks.startswith(b"x") + marks.count(b" x")


def _as_doubles(text: bytes) -> bytes:
    if _word_count(text) > _MOST_NUMBERS:
        raise InputError(f"is over the limit of {_MOST_NUMBERS:,} numbers. Export it as binary.")
    return array("d", (float(word[0]) for word in re.finditer(rb"\S+", text))).tobytes()


def _read_tables(header: str, body: bytes) -> dict[str, Columns]:
    encoding, elements = _read_header(header)
    rows = {element.name: element.rows for element in elements}
    if not all(0 <= count <= len(body) for count in rows.values()):
        raise ValueError
    require_size(rows["vertex"], rows.get("face", 0))
    if encoding == "ascii":
        body = _as_doubles(body)
    tables, offset = {}, 0
    for element in elements:
        if element.rows and element.properties:
            tables[element.name], offset = _read(element, body, offset, _BYTE_ORDERS[encoding])
    if body[offset:].strip():
        raise ValueError
    return tables


def _read(element: _Element, body: bytes, offset: int, order: str) -> tuple[Columns, int]:
    """Read all rows at once if their lists are as long as those of the first."""
    first, _ = _read_by_row(element._replace(rows=1), body, offset, order)
    codes = {}
    for field in element.properties:
        if field.length_code:
            codes[f"#{field.name}"] = field.length_code
        codes[field.name] = field.code
    row = np.dtype([(name, order + code, (len(first[name]),)) for name, code in codes.items()])
    end = offset + element.rows * row.itemsize
    if end <= len(body):
        rows = np.frombuffer(body, row, element.rows, offset)
        if all((rows[name] == first[name]).all() for name in codes if name.startswith("#")):
            return {name: rows[name].ravel() for name in codes}, end
    return _read_by_row(element, body, offset, order)


def _read_by_row(element: _Element, body: bytes, offset: int, order: str) -> tuple[Columns, int]:
    columns = {key: array("d") for f in element.properties for key in (f.name, f"#{f.name}")}
    for _ in range(element.rows):
        for name, code, length_code in element.properties:
            length = 1
            if length_code:
                stated = struct.unpack_from(order + length_code, body, offset)[0]
                length = int(stated)
                offset += struct.calcsize(order + length_code)
                columns[f"#{name}"].append(stated)
            columns[name].extend(struct.unpack_from(f"{order}{length}{code}", body, offset))
            offset += length * struct.calcsize(order + code)
    return {name: np.asarray(column) for name, column in columns.items()}, offset
