"""Why a part is wrong."""

import numpy as np
from numpy.typing import NDArray

from assemblyworld.assembly import Floats
from assemblyworld.geometry import multiply, transform

PART_THRESHOLD = 0.01
_NEAR, _FAR = 0.1, 3.0  # between centroids
_LEAST_SHIFT, _LEAST_TURN = 1e-9, np.radians(1e-5)


def failure_class(chamfer: float, distance: float, centred_chamfer: float, moved: bool) -> str:
    """`distance` is between centroids, and `centred_chamfer` is what remains without it."""
    if chamfer <= PART_THRESHOLD:
        return "Correct"
    if not moved:
        return "Never moved"
    if distance > _FAR:
        return "Far displaced"
    if centred_chamfer <= PART_THRESHOLD:
        return "Near threshold" if distance <= _NEAR else "Translation dominated"
    return "Orientation dominated" if distance <= _NEAR else "Mixed"


def moved_parts(points: Floats, history: Floats) -> NDArray[np.bool_]:
    """Whether any step of `history` (states, parts, 7) shifted or turned each part."""
    centroids = transform(points.mean(axis=1, keepdims=True), history)[..., 0, :]
    shifts = np.linalg.norm(np.diff(centroids, axis=0), axis=-1)
    steps = multiply(history[1:, :, 3:], history[:-1, :, 3:] * [1, -1, -1, -1])
    turns = 2 * np.arctan2(np.linalg.norm(steps[..., 1:], axis=-1), np.abs(steps[..., 0]))
    moved: NDArray[np.bool_] = ((shifts > _LEAST_SHIFT) | (turns > _LEAST_TURN)).any(axis=0)
    return moved
