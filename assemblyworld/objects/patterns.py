"""Where the copies of a part go: stacks of 4×4 motions. Mirroring makes left and right hands."""

import numpy as np
from manifold3d import Manifold
from numpy.typing import ArrayLike

from assemblyworld.assembly import Floats
from assemblyworld.objects.solids import union
from assemblyworld.scatter import yaw_matrix

Pattern = Floats  # (copies, 4, 4)


def combined(outer: Pattern, inner: Pattern) -> Pattern:
    """The whole of `inner`, at each place of `outer`."""
    return np.reshape(outer[:, None] @ inner, (-1, 4, 4))


ALONE: Pattern = np.eye(4)[None]
LEFT_AND_RIGHT: Pattern = np.array([np.eye(4), np.diag([-1, 1, 1, 1])])
FRONT_AND_BACK: Pattern = np.array([np.eye(4), np.diag([1, -1, 1, 1])])
CORNERS = combined(LEFT_AND_RIGHT, FRONT_AND_BACK)


def around(count: int, start: float = 0) -> Pattern:
    """Evenly about the Z axis."""
    pattern = ALONE.repeat(count, axis=0)
    pattern[:, :3, :3] = [yaw_matrix(np.radians(start + 360 * k / count)) for k in range(count)]
    return pattern


def along(direction: ArrayLike, distances: ArrayLike) -> Pattern:
    return shifted(np.outer(np.asarray(distances, float), np.asarray(direction, float)))


def shifted(offsets: ArrayLike) -> Pattern:
    steps = np.asarray(offsets, float)
    pattern = ALONE.repeat(len(steps), axis=0)
    pattern[:, :3, 3] = steps
    return pattern


def repeated(shape: Manifold, pattern: Pattern) -> Manifold:
    """All the copies as one solid."""
    return union(shape.transform(place[:3]) for place in pattern)
