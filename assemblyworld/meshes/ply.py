"""PLY, text or binary, through trimesh, but for binary files that mix polygons of several sizes."""

import io
import itertools
import re
import struct
from array import array
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.errors import InputError
from assembly_suite.reading import decode_text
from assemblyworld.limits import MAX_MESH_BYTES, MAX_TRIANGLES
from assemblyworld.meshes.polygons import Polygons, reading_as, require_size

_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?ply\s+(.{0,999999}?)^end_header[ \t]*\r?\n", re.DOTALL | re.MULTILINE
)
_C_TYPES = dict(
    zip(["char", "uchar", "short", "ushort", "int", "uint", "float"], "bBhHiIf", strict=True)
)
_MOST_NUMBERS = MAX_MESH_BYTES // 8  # in a text file
_AS_BLANK_OR_X = b"".join(b" " if bytes([byte]).isspace() else b"x" for byte in range(256))

Columns = dict[str, NDArray[Any]]  # a list's entries lie in a row, its lengths under "#name"


class _Element(NamedTuple):
    rows: int
    types: dict[str, list[str]]  # of each property. A list has two: its length's and its entries'


def parse_ply(content: bytes) -> Polygons:
    """Read a PLY file's faces, in their order."""
    header = _HEADER.match(content)
    if header is None:
        raise InputError("is not a PLY file: it lacks the header, or that is not ASCII text.")
    with reading_as("PLY"):
        encoding, elements = _read_header(decode_text(header[1], "backslashreplace"))
        body = content[header.end() :]
        if "face" not in elements:
            return Polygons(np.empty((0, 3)), *np.empty((2, 0), np.int64))
        require_size(elements["vertex"].rows, elements["face"].rows)
        require_size(sum(element.rows for element in elements.values()) - MAX_TRIANGLES, 0)
        is_text = encoding == "ascii"
        tables = _read_text(elements, body) if is_text else _read_binary(encoding, elements, body)
        vertices = np.column_stack([tables["vertex"][axis].astype(float) for axis in "xyz"])
        name = "vertex_index" if "vertex_index" in tables["face"] else "vertex_indices"
        corners, sizes = (tables["face"][key].astype(np.int64) for key in (name, f"#{name}"))
        if (corners != tables["face"][name]).any():
            raise ValueError
    return Polygons(vertices, corners, sizes)


def _read_header(header: str) -> tuple[str, dict[str, _Element]]:
    """The encoding, and the elements that hold anything."""
    encoding, elements, types = "", {}, dict[str, list[str]]()
    for kind, *words in filter(None, map(str.split, header.split("\n"))):
        if kind == "format":
            encoding = words[0]
        elif kind == "element" and words[0] not in elements and int(words[1]) >= 0:
            elements[words[0]] = _Element(int(words[1]), types := {})
        elif kind == "property" and words[-1] not in types:
            types[words[-1]] = words[words[0] == "list" : -1]
        elif kind in ("element", "property"):
            raise ValueError
    return encoding, {name: each for name, each in elements.items() if each.rows and each.types}


def _read_text(elements: dict[str, _Element], body: bytes) -> dict[str, Columns]:
    """As doubles, so that no digit is lost. trimesh does not notice a missing line or number."""
    if body.translate(_AS_BLANK_OR_X).count(b" x") >= _MOST_NUMBERS:
        raise InputError(f"is over the limit of {_MOST_NUMBERS:,} numbers. Export it as binary.")
    count = sum(element.rows for element in elements.values())
    lines = (line for line in io.BytesIO(body) if not line.isspace())
    body = b"".join(itertools.islice(lines, count + 1)).rstrip()
    if body.count(b"\n") + 1 != count:
        raise ValueError
    doubles = {
        name: _Element(rows, {key: ["double"] * len(own) for key, own in types.items()})
        for name, (rows, types) in elements.items()
    }
    tables = _load("ascii", doubles, body.replace(b"\r", b" "))
    read = np.concatenate([column for table in tables.values() for column in table.values()])
    if not np.array_equal(np.sort(read), np.sort(np.fromstring(body, sep=" ")), equal_nan=True):
        raise ValueError
    return tables


def _read_binary(encoding: str, elements: dict[str, _Element], body: bytes) -> dict[str, Columns]:
    with suppress(ValueError):
        return _load(encoding, elements, body)
    order = {"binary_little_endian": "<", "binary_big_endian": ">"}[encoding]
    stream = io.BytesIO(body)
    tables = {name: _read_rows(element, stream, order) for name, element in elements.items()}
    if stream.read().strip():
        raise ValueError
    return tables


def _load(encoding: str, elements: dict[str, _Element], body: bytes) -> dict[str, Columns]:
    """Under other names, so that trimesh parses the tables and leaves the polygons uncut."""
    from trimesh.exchange.ply import load_ply  # slow to import, and most tasks never need it

    lines = ["ply", f"format {encoding} 1.0"]
    for name, (rows, types) in elements.items():
        lines.append(f"element _{name} {rows}")
        lines += [f"property {'list ' * (len(t) > 1)}{' '.join(t)} {k}" for k, t in types.items()]
    file = io.BytesIO("\n".join([*lines, "end_header\n"]).encode() + body)
    raw = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]
    return {name: _columns(each, raw[f"_{name}"]["data"]) for name, each in elements.items()}


def _columns(element: _Element, data: Any) -> Columns:
    columns: Columns = {}
    for name, types in element.types.items():
        values = data[name]
        if values.dtype == object:  # text, with lists of several lengths
            lengths, values = np.array(list(map(len, values))), np.concatenate(values)
        else:
            stated, values = (values["f0"], values["f1"]) if values.dtype.names else (None, values)
            lengths = np.full(element.rows, values.size // element.rows)
            if stated is not None and (stated != lengths).any():
                raise ValueError
        columns |= {name: values.ravel()} | ({f"#{name}": lengths} if len(types) > 1 else {})
    return columns


def _read_rows(element: _Element, stream: io.BytesIO, order: str) -> Columns:
    def read(code: str, count: int) -> tuple[float, ...]:
        form = f"{order}{count}{code}"
        return struct.unpack(form, stream.read(struct.calcsize(form)))

    codes = {
        k: [np.dtype(_C_TYPES.get(t, t)).char for t in own] for k, own in element.types.items()
    }
    columns = {key: array("d") for name in codes for key in (name, f"#{name}")}
    for _ in range(element.rows):
        for name, (*length_code, code) in codes.items():
            length = int(read(length_code[0], 1)[0]) if length_code else 1
            columns[f"#{name}"].append(length)
            columns[name].extend(read(code, length))
    return {name: np.asarray(column) for name, column in columns.items()}
