"""Write results so that a failure never costs an earlier one."""

import json
import os
import shutil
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
        _writable_parent(path)


def _writable_parent(path: Path) -> Path:
    """The nearest folder above `path` that exists."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: {folder} is not a folder that you can write to.")
    return folder


@contextmanager
def atomic_file(path: Path, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only once it is complete."""
    check_destination(path, overwrite)
    draft = _draft_in(path.parent)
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


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder to fill, which takes the name `folder` only once it is complete.

    `folder` must be new or empty. A failure leaves no trace, not even a new parent folder.
    """
    with writing_to(folder):
        folder = folder.resolve()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder}: exists. Give a new or an empty folder.")
        draft = _draft_in(_writable_parent(folder))
        try:
            draft.mkdir()
            yield draft
            for path in filter(Path.is_file, draft.rglob("*")):
                with path.open("r+b") as file:
                    flush_to_disk(file)
            folder.parent.mkdir(parents=True, exist_ok=True)
            if folder.exists():
                folder.rmdir()  # fails, as it should, if anything has been put there meanwhile
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"


def flush_to_disk(file: BinaryIO) -> None:
    """Make sure that what was written to `file` would survive a power cut."""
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
    """Encode a document as the suite's JSON files hold it."""
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def write_json(path: Path, document: object, overwrite: bool = False) -> None:
    """Write a document as a JSON file, atomically."""
    write_files({path: as_json(document)}, overwrite)
