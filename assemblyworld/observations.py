"""What an agent sees. Rows follow the task's parts, and are padded with zeros."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from assembly_suite.errors import InputError
from assemblyworld.actions import ActionDecoder, placing_order
from assemblyworld.scene.drawing import Size, Style, draw
from assemblyworld.scene.references import Reference
from assemblyworld.scene.shapes import shapes_of
from assemblyworld.scene.state import Scene

BOUND = 100.0  # numbers beyond it are clipped; a scatter lies within about 5
FARTHEST = 1000.0
POINTS = 32  # the first of a part's samples, which are the farthest apart

Observation = dict[str, NDArray[Any]]

_STATE_ROWS = {
    "centroids": (3,),
    "axes": (3, 3),
    "extents": (3,),
    "skews": (3,),
    "points": (POINTS, 3),
    "ranks": (),
}


@dataclass(frozen=True)
class Observer:
    """Makes observations, and holds the settings that shape them."""

    max_parts: int
    images: bool
    size: Size
    style: Style
    depth: bool
    part_ids: bool

    def __post_init__(self) -> None:
        if (self.depth or self.part_ids) and not self.images:
            raise InputError('depth and part_ids are pictures. Use observation="image" for them.')

    def space(self) -> spaces.Dict:
        """The space of observations."""
        rows = self.max_parts
        entries: dict[str, spaces.Space[Any]] = {
            "mask": spaces.MultiBinary(rows),
            "selected": spaces.MultiBinary(rows),
            "poses": _numbers(rows, 7),
        }
        if not self.images:
            entries |= {key: _numbers(rows, *shape) for key, shape in _STATE_ROWS.items()}
            return spaces.Dict(entries)
        entries["camera"] = _numbers(6)
        for key in ("view", "reference"):
            entries[key] = spaces.Box(0, 255, (*self.size, 3), np.uint8)
        if self.depth:
            entries["depth"] = spaces.Box(0, FARTHEST, self.size, np.float32)
        if self.part_ids:
            entries["part_ids"] = spaces.Box(-1, rows - 1, self.size, np.int32)
        return spaces.Dict(entries)

    def observe(self, scene: Scene, decoder: ActionDecoder, reference: Reference) -> Observation:
        """An observation of the scene, in fresh arrays."""
        mask, selected = np.zeros(self.max_parts, np.int8), np.zeros(self.max_parts, np.int8)
        mask[: len(scene.poses)] = selected[decoder.selected] = 1
        seen: Observation = {"mask": mask, "selected": selected, "poses": self._padded(scene.poses)}
        if self.images:
            return seen | self._pictures(scene, reference, decoder.page)
        return seen | {key: self._padded(rows) for key, rows in _state(scene).items()}

    def _pictures(self, scene: Scene, reference: Reference, page: int) -> Observation:
        picture, camera = draw(scene, self.size, self.style), scene.camera
        seen: Observation = {
            "camera": np.array(camera.position + camera.target, np.float32).clip(-BOUND, BOUND),
            "view": picture.colour,
            "reference": reference.thumbnail(page, self.size),
        }
        if self.depth:
            seen["depth"] = picture.depth.clip(0, FARTHEST)
        if self.part_ids:
            seen["part_ids"] = picture.part
        return seen

    def _padded(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        padded = np.zeros((self.max_parts, *rows.shape[1:]), np.float32)
        padded[: len(rows)] = np.minimum(np.maximum(rows, -BOUND), BOUND)  # quicker than clip
        return padded


def _state(scene: Scene) -> Observation:
    """Privileged: the tools reveal none of it but the extents. It holds nothing of the target."""
    task, shapes = scene.task, shapes_of(scene.task)
    turns, shifts = scene.rotations.swapaxes(1, 2), scene.poses[:, None, :3]
    return {
        "centroids": (shapes.centroids[:, None] @ turns + shifts)[:, 0],
        "axes": shapes.axes.swapaxes(1, 2) @ turns,
        "extents": shapes.extents,
        "skews": shapes.skews,
        "points": task.points[:, :POINTS] @ turns + shifts,
        "ranks": np.argsort(placing_order(task)),
    }


def _numbers(*shape: int) -> spaces.Box:
    return spaces.Box(-BOUND, BOUND, shape, np.float32)
