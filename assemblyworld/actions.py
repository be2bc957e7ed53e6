"""An action is eleven numbers from -1 to 1: four scores, six operands and a signal to finish.

The highest score picks the operation that the operands go to. Those that change the scene become
calls of the tools, so actions and tools share one set of rules and one kind of recording.
"""

import math
import reprlib
from enum import IntEnum

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from assembly_suite.errors import InputError
from assembly_suite.raster.vectors import Doubles
from assembly_suite.tools import Call
from assemblyworld.geometry import multiply, quaternion_of, rotation_matrix
from assemblyworld.scene.shapes import shapes_of
from assemblyworld.scene.state import Scene
from assemblyworld.task import Task, object_id, per_task

OPERANDS, FINISH, ACTION_SIZE = slice(4, 10), 10, 11
FINISH_ABOVE = 0.95  # so that random actions seldom end an episode

# What an operand of 1 stands for, in scene units and degrees.
PLACE_REACH, PLACE_TURN = 1.5, 180.0
NUDGE_REACH, NUDGE_TURN = 0.25, 45.0
LOOK_TURN, LOOK_ZOOM, LOOK_REACH = 45.0, 2.0, 0.5


class Operation(IntEnum):
    """What an action does. Its value is the index of its score in the action."""

    PLACE = 0  # put the selected part's centroid and axes somewhere, then select the next part
    NUDGE = 1  # shift it, and turn it about its centroid
    SELECT = 2
    LOOK = 3  # move the camera, and turn the page of the reference


def action_space() -> Box:
    """The space of actions: eleven numbers from -1 to 1."""
    return Box(-1, 1, (ACTION_SIZE,), np.float32)


def check_action(action: ArrayLike) -> list[float]:
    """Return an action's numbers, or raise if it is not in the space."""
    try:
        numbers = np.asarray(action)
    except ValueError:  # it is ragged
        numbers = np.empty(0)
    if numbers.shape == (ACTION_SIZE,) and numbers.dtype.kind in "fiu":
        values: list[float] = numbers.tolist()
        if all(-1 <= value <= 1 for value in values):
            return values
    raise InputError(
        f"An action must be {ACTION_SIZE} numbers from -1 to 1, not {reprlib.repr(action)}."
    )


@per_task
def placing_order(task: Task) -> list[int]:
    """The parts by falling area. Equal ones keep their order, whatever rounding did to them."""
    areas = shapes_of(task).areas
    order: list[int] = np.argsort(-np.round(areas / areas.max(), 5), kind="stable").tolist()
    return order


class ActionDecoder:
    """Turns actions into calls of the tools. It keeps the selected part and the open page."""

    def __init__(self, scene: Scene, max_parts: int) -> None:
        self._scene, self._max_parts = scene, max_parts
        self.selected = placing_order(scene.task)[0]
        self.page = 0  # counted round and round
        self.refused = 0

    def act(self, action: list[float]) -> Call | None:
        """The call that carries out a checked action, if it changes the scene."""
        scores, operands = action[: len(Operation)], action[OPERANDS]
        match scores.index(max(scores)):
            case Operation.PLACE:
                return self._place(operands)
            case Operation.NUDGE:
                return self._nudge(operands)
            case Operation.LOOK:
                return self._look(*operands)
        self._select(operands[0])
        return None

    def _place(self, operands: list[float]) -> Call:
        task, part = self._scene.task, self.selected
        quaternion = multiply(_turn(operands[3:], PLACE_TURN), _squaring(task)[part])
        call = self._move(np.multiply(operands[:3], PLACE_REACH), quaternion)
        order = placing_order(task)
        self.selected = order[(order.index(part) + 1) % len(order)]
        return call

    def _nudge(self, operands: list[float]) -> Call:
        scene, part = self._scene, self.selected
        pose = scene.poses[part]
        centroid = scene.rotations[part] @ shapes_of(scene.task).centroids[part] + pose[:3]
        quaternion = multiply(_turn(operands[3:], NUDGE_TURN), pose[3:])
        return self._move(centroid + np.multiply(operands[:3], NUDGE_REACH), quaternion)

    def _move(self, centroid: Doubles, quaternion: Doubles) -> Call:
        at_rest = shapes_of(self._scene.task).centroids[self.selected]
        position = centroid - rotation_matrix(quaternion) @ at_rest
        pose = {"position": position.tolist(), "quaternion": quaternion.tolist()}
        return "set_object_pose", {"id": object_id(self.selected), **pose}

    def _select(self, operand: float) -> None:
        part = min(int((operand + 1) / 2 * self._max_parts), self._max_parts - 1)
        if part < len(self._scene.poses):
            self.selected = part
        else:
            self.refused += 1

    def _look(
        self, yaw: float, pitch: float, zoom: float, right: float, up: float, page: float
    ) -> Call:
        self.page += round(page)
        turn = {"yaw": yaw * LOOK_TURN, "pitch": pitch * LOOK_TURN, "zoom": LOOK_ZOOM**zoom}
        return "move_camera", {**turn, "right": right * LOOK_REACH, "up": up * LOOK_REACH}


@per_task
def _squaring(task: Task) -> Doubles:
    """The quaternions that lay each part's longest axis along X and its thinnest along Z."""
    return quaternion_of(shapes_of(task).axes.swapaxes(1, 2))


def _turn(vector: list[float], degrees: float) -> list[float]:
    """The quaternion that turns about `vector` by its length times `degrees`."""
    length = math.hypot(*vector)
    half = math.radians(degrees) * length / 2
    return [math.cos(half), *(math.sin(half) * each / (length or 1) for each in vector)]
