"""Tasks from anything that `task=` takes."""

import os
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.reading import FilePath
from assembly_suite.terminal import counted
from assembly_suite.writing import write_files
from assemblyworld.files.hub import INDEX, OFFICIAL, fetch_official
from assemblyworld.files.meshes import shape_name
from assemblyworld.files.objects import read_object
from assemblyworld.files.package import Package
from assemblyworld.files.pictures import check_picture, draw_object, picture_of
from assemblyworld.task import Task


def open_tasks(source: FilePath) -> Mapping[str, Task]:
    """A package's tasks by "block/sample", read as they are needed; or one object by its name."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(f"task must be a path or {OFFICIAL!r}, not {reprlib.repr(source)}.")
    if str(source) == OFFICIAL:
        return Package(fetch_official())
    path = Path(source).expanduser()
    try:
        if path.name == INDEX or (path / INDEX).exists():
            return Package(path.parent if path.name == INDEX else path)
        found = read_object(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    return {found.assembly.sample: found.prepare()}


def open_renamed(source: FilePath, name: str) -> dict[str, Task]:
    """The object's task from when its file or folder had this name, if it can have had it."""
    found = read_object(Path(source).expanduser())
    is_slip = name.strip(" .").casefold() in ("", found.assembly.sample.casefold())
    if found.namesake is None or is_slip or "/" in name:
        return {}
    task = replace(found, assembly=replace(found.assembly, sample=name)).prepare()
    suffix = "" if found.namesake.is_dir() else found.namesake.suffix
    with suppress(InputError):  # the name may now be that of another object, beside this one
        neighbour = read_object(found.namesake.parent / (name + suffix)).prepare()
        if neighbour.episode_id != task.episode_id:
            return {}
    return {name: task}


def is_object_source(path: Path) -> bool:
    """Whether it is a folder, or a file of shapes in any format."""
    return path.is_dir() or shape_name(path) is not None


def check_object(source: FilePath, picture: Path | None = None, overwrite: bool = False) -> str:
    """Read and prepare all that `source` holds, say what was found, and draw it if asked."""
    if picture:
        check_picture(picture, overwrite)
    lines, rows = [], []
    for name, task in open_tasks(source).items():
        lines.append(f"Valid object {name!r}: {describe(task)}.")
        if picture:
            rows.append(draw_object(name, task))
    if picture:
        write_files({picture: picture_of(rows)}, overwrite)
        lines.append(f"Wrote {picture}.")
    return "\n".join(lines)


def describe(task: Task) -> str:
    triangles = sum(len(part.faces) for part in task.parts)
    return f"{counted(len(task.parts), 'part')}, {counted(triangles, 'triangle')}"
