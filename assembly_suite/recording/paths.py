"""Where a recording's own object or puzzle lies.

In memory its path is absolute. In the file it leads from the recording's folder, so that the two
can move together.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

OWN_FILE_KEYWORDS = ("task", "puzzle")


def absolute_paths(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return _converted(keywords, lambda path: str(path.expanduser().absolute()))


def relative_paths(keywords: Mapping[str, Any], recording: Path) -> dict[str, Any]:
    return _converted(keywords, lambda path: _from_folder(path, recording.resolve().parent))


def located_paths(keywords: Mapping[str, Any], recording: Path) -> dict[str, Any]:
    """The keywords with each path leading to where its file is now, if it can be found."""

    def locate(path: Path) -> str:
        stated = Path(os.path.normpath(recording.resolve().parent / path))
        return str(next(filter(os.path.exists, _places(path, stated, recording)), stated))

    return _converted(keywords, locate)


def _converted(keywords: Mapping[str, Any], convert: Callable[[Path], str]) -> dict[str, Any]:
    paths = {
        key: convert(Path(value))
        for key in OWN_FILE_KEYWORDS
        if isinstance(value := keywords.get(key), str) and not value.startswith("hub:")
    }
    return {**keywords, **paths}


def _from_folder(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # no way leads to another of Windows' drives
        # Its own name is kept even if it is a link's, since an object's name seeds its scatter.
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder))
    return path.as_posix()


def _places(path: Path, stated: Path, recording: Path) -> Iterator[Path]:
    """If one has moved without the other, the end of the path may lead on from a nearby folder.

    A replay checks the task's fingerprint, so a namesake is never played in its place.
    """
    yield stated
    names = [name for name in path.parts if name not in ("..", path.anchor)]
    folders = [*recording.resolve().parents, Path.cwd(), *Path.cwd().parents]
    for start in range(len(names)):
        yield from (folder.joinpath(*names[start:]) for folder in folders)
