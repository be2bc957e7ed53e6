"""Write results so that a failure never costs an earlier one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from assembly_suite.errors import InputError


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a path that cannot take a result. Call it before the work that makes the result."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a plain file. Give a file name.")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists. Choose another name, or pass --overwrite.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: {folder} is not a folder that you can write to.")


@contextmanager
def atomic_file(path: Path, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only once it is complete."""
    check_destination(path, overwrite)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_json(path: Path, document: object, overwrite: bool = False) -> None:
    with atomic_file(path, overwrite) as file:
        file.write(json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")
