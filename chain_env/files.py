"""What the files of boxes and of locks share, and the package's own data."""

import hashlib
import json
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeVar

from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.validation import Description, Name, Source

T = TypeVar("T")
F = TypeVar("F", bound="PuzzleFile")


class PuzzleFile(Description):
    """The keys that every puzzle file has."""

    version: Literal[1] = 1
    name: Name = "custom"
    pieces: Any  # `check_pieces` words its faults better than pydantic


def load_as(kind: type[F], source: Source, convert: Callable[[F], T]) -> T:
    """Read a file or a mapping, and name it in every fault."""
    if isinstance(source, str | os.PathLike):
        return parse_as(kind, read_document(source), str(source), convert)
    return parse_as(kind, source, "puzzle", convert)


def parse_as(kind: type[F], content: object, origin: str, convert: Callable[[F], T]) -> T:
    """Validate a document and convert it, and name `origin` in every fault."""
    document = kind.parse(content, origin)
    try:
        return convert(document)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def read_levels(name: str, digest: str) -> Any:
    """A benchmark's data, if it is what was published. Line ends and spacing do not count."""
    path = Path(str(files("chain_env") / "data" / name))
    document = json.loads(path.read_bytes())
    if hashlib.sha256(json.dumps(document).encode()).hexdigest() != digest:
        raise InputError(f"{path}: is not the published benchmark. Install assembly-suite again.")
    return document
