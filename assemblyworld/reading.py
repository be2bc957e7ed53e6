"""Read files and images within limits, and say which file an error is about."""

import hashlib
import io
import json
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from PIL import Image
from pydantic import model_validator

from assembly_suite.errors import InputError
from assembly_suite.validation import Description
from assemblyworld.limits import (
    MAX_ARCHIVE_BYTES,
    MAX_JSON_BYTES,
    MAX_MANUAL_BYTES,
    MAX_PAGE_BYTES,
    MAX_PAGE_PIXELS,
)
from assemblyworld.task import Page


class ExternalModel(Description):
    """Base of the files that programs write, which may have more keys than we read."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: object) -> object:
        return content

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and validate a JSON file."""
        return cls.parse(parse_json(read_bytes(path, MAX_JSON_BYTES), path), str(path))


@contextmanager
def about(origin: object) -> Iterator[None]:
    """Put `origin` before the message of an error, unless it is there already."""
    try:
        yield
    except InputError as error:
        named = str(error).startswith(str(origin))
        raise InputError(str(error) if named else f"{origin}: {error}") from None


@contextmanager
def opened(path: Path, limit: int) -> Iterator[io.BufferedReader]:
    """A plain file of at most `limit` bytes, open for reading."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a plain file.")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise InputError(f"{path}: is over the limit of {limit:,} bytes.")
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a plain file of at most `limit` bytes."""
    with opened(path, limit) as file:
        return file.read()


def read_images(paths: Iterable[Path]) -> Iterator[bytes]:
    """The pages of one manual."""
    size = 0
    for path in paths:
        content = read_bytes(path, MAX_PAGE_BYTES)
        size += len(content)
        if size > MAX_MANUAL_BYTES:
            raise InputError(
                f"{path}: takes the pages over the limit of {MAX_MANUAL_BYTES:,} bytes."
            )
        yield content


def parse_json(content: bytes, origin: object) -> Any:
    """Parse JSON that a program wrote. An error names it as `origin`."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"{origin}: is damaged: it is not valid JSON.") from None


def compact_json(document: object) -> bytes:
    """Encode a document with sorted keys and no spaces, so that it has one hash."""
    try:
        return json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()
    except ValueError:  # Python reads these from a file, though JSON does not have them
        raise InputError("is damaged: it holds NaN or an infinite number.") from None


def sha256(content: bytes) -> str:
    """The SHA-256 of some bytes, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with opened(path, MAX_ARCHIVE_BYTES) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_hash(found: str, expected: str | None, origin: object) -> None:
    """Refuse a file whose hash is not the expected one."""
    if found != expected:
        raise InputError(
            f"{origin}: does not match its SHA-256 hash, so it was changed or damaged. "
            "Get a fresh copy."
        )


def require_inside(name: str) -> str:
    """Return a relative path, or raise if it could lead out of its folder.

    Only the text is judged: in a Hub cache, every file is a link that leads elsewhere.
    """
    path = PureWindowsPath(name)  # knows both separators, and drives
    if not name or path.anchor or ".." in path.parts or "\\" in name or "\0" in name:
        raise InputError(
            f"the path {name[:200]!r} could lead out of its folder. "
            "It must be relative, with forward slashes and no '..'."
        )
    return name


def file_beside(referrer: Path, name: str) -> Path:
    """The file that another one names. Not even a link may lead out of the referrer's folder.

    If the referrer is a link itself, as in a Hub cache, its target's folder is as good.
    """
    path = referrer.parent / require_inside(name)
    homes = referrer.parent.resolve(), referrer.resolve().parent
    if not any(map(Path(os.path.realpath(path)).is_relative_to, homes)):
        raise InputError(
            f"the path {name[:200]!r} is a link that leads out of its folder. Copy the file there."
        )
    return path


def read_page(content: bytes, origin: object) -> Page:
    """Check an image, and return it as a page of a reference."""
    kind = str(open_page(content, origin).format).lower()
    return Page(content, "image/jpeg" if kind == "mpo" else f"image/{kind}")  # cameras write MPO


def open_page(content: bytes, origin: object) -> Image.Image:
    """Decode a whole PNG, JPEG or WebP image, within the limit on pixels."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow's own limit is higher than ours
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP"])
        if image.width * image.height > MAX_PAGE_PIXELS:
            raise Image.DecompressionBombError
        image.load()
    except Image.DecompressionBombError:
        raise InputError(
            f"{origin}: is over the limit of {MAX_PAGE_PIXELS:,} pixels. Scale it down."
        ) from None
    except Exception:  # Pillow's decoders raise many kinds
        raise InputError(f"{origin}: is not a whole PNG, JPEG or WebP image.") from None
    return image
