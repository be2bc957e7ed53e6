"""Plain pose files: the result of any method, without a record of how it came about."""

import io
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from assembly_suite.errors import InputError, require_choice
from assembly_suite.reading import MAX_FILE_BYTES, read_document
from assembly_suite.validation import Description, Real
from assemblyworld.assembly import Floats
from assemblyworld.files.access import read_bytes
from assemblyworld.files.manifest import Id
from assemblyworld.scoring.inputs import check_poses
from assemblyworld.task import Task, object_id

Pose = Annotated[tuple[Real, ...], Field(min_length=7, max_length=7)]


class PoseFile(Description):
    task: str | None = None
    task_id: str | None = None  # the fingerprint, as in a recording
    poses: dict[Id, Pose]

    @field_validator("poses", mode="before")
    @classmethod
    def _name_rows(cls, poses: object) -> object:
        """A list is in the order of the parts."""
        return {object_id(k): p for k, p in enumerate(poses)} if isinstance(poses, list) else poses

    def poses_for(self, task: Task) -> Floats:
        """The file may use the tools' ids, or the source's."""
        kinds = [object_id(k) for k in range(len(task.parts))], [part.id for part in task.parts]
        ids = max(kinds, key=lambda kind: len(self.poses.keys() & kind))
        for name in self.poses:
            require_choice("part", name, ids)
        if missing := [name for name in ids if name not in self.poses]:
            raise InputError(
                f"has no pose for {', '.join(missing[:5])}. "
                "A part left as it was has [0, 0, 0, 1, 0, 0, 0]."
            )
        return check_poses("poses", [self.poses[name] for name in ids], len(ids))


def read_pose_file(path: Path) -> PoseFile:
    content = _read_array(path) if path.suffix.lower() == ".npy" else read_document(path)
    return PoseFile.parse({"poses": content} if isinstance(content, list) else content, str(path))


def _read_array(path: Path) -> Any:
    content = read_bytes(path, MAX_FILE_BYTES)
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except Exception:  # its header is parsed as Python, which raises many kinds
        raise InputError(f"{path}: is not a NumPy array of numbers.") from None
    if array.shape[1:] != (7,) or array.dtype.kind not in "fiu":
        raise InputError(f"{path}: must hold numbers in the shape (parts, 7), not {array.shape}.")
    return array.tolist()
