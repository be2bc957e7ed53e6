"""Plain pose files: the result of any method, without a record of how it came about."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from assembly_suite.errors import InputError, require_choice
from assembly_suite.reading import MAX_FILE_BYTES, read_document
from assembly_suite.validation import Description
from assemblyworld.assembly import Floats
from assemblyworld.files.access import read_bytes
from assemblyworld.scoring.inputs import check_poses
from assemblyworld.task import Task, object_id


class PoseFile(Description):
    """`poses` is a list in the order of the parts, or maps the id of each part to its pose."""

    task: str | None = None
    poses: Any

    def poses_for(self, task: Task) -> Floats:
        rows = self.poses
        if isinstance(rows, Mapping):
            by_id = {str(name): pose for name, pose in rows.items()}
            rows = [by_id[name] for name in _ids_used(list(by_id), task)]
        return check_poses("poses", rows, len(task.parts))


def read_pose_file(path: Path) -> PoseFile:
    content = _read_array(path) if path.suffix.lower() == ".npy" else read_document(path)
    return PoseFile.parse({"poses": content} if isinstance(content, list) else content, str(path))


def _read_array(path: Path) -> Any:
    content = read_bytes(path, MAX_FILE_BYTES)
    try:
        return np.atleast_1d(
            np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        ).tolist()
    except Exception:  # its header is parsed as Python, which raises many kinds
        raise InputError(f"{path}: is not a NumPy array of numbers.") from None


def _ids_used(given: list[str], task: Task) -> list[str]:
    """The tools' ids or the source's, whichever the file uses, in the order of the parts."""
    kinds = [object_id(k) for k in range(len(task.parts))], [part.id for part in task.parts]
    ids = max(kinds, key=lambda kind: len(set(kind) & set(given)))
    for name in given:
        require_choice("part", name, ids)
    if missing := [name for name in ids if name not in given]:
        raise InputError(
            f"has no pose for {', '.join(missing[:5])}. "
            "A part left as it was has [0, 0, 0, 1, 0, 0, 0]."
        )
    return ids
