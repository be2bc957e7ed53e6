"""An object as its makers describe it: rigid parts in their assembled position."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Faces = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Part:
    id: str
    vertices: Floats  # (vertices, 3)
    faces: Faces  # (triangles, 3)


@dataclass(frozen=True, eq=False)
class Assembly:
    """The parts lie assembled, with +Z up, in any unit. The two names seed the random streams."""

    dataset: str
    sample: str
    parts: tuple[Part, ...]
    steps: tuple[tuple[str, ...], ...] = ()  # the parts that each page of a manual adds
