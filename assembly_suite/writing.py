"""Write results so that a failure never costs an earlier one."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from assembly_suite.errors import InputError

DRAFT_SUFFIX = ".partial"  # of what is still being written, or was when its process was killed


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Word the system's refusals, such as a full disk, as errors about `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}.") from None


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a path that cannot take a result. Call it before the work that makes the result."""
    with writing_to(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a plain file. Give a file name.")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists. Choose another name, or pass --overwrite.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: {folder} is not a folder that you can write to.")


@contextmanager
def atomic_file(path: Path, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only once it is complete."""
    check_destination(path, overwrite)
    draft = path.with_name(f".{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                yield file
                flush_to_disk(file)
            check_destination(path, overwrite)  # another process may have got there meanwhile
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_files(contents: Mapping[Path, bytes], overwrite: bool = False) -> None:
    """Write files that belong together. None takes its name until all are on the disk."""
    with ExitStack() as drafts:
        for path, content in contents.items():
            file = drafts.enter_context(atomic_file(path, overwrite))
            file.write(content)
            flush_to_disk(file)


def as_json(document: object) -> bytes:
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def write_json(path: Path, document: object, overwrite: bool = False) -> None:
    write_files({path: as_json(document)}, overwrite)
