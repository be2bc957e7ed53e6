"""Parts as the robust score sees them, in units of the task's scale divisor."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from assemblyworld.assembly import Floats, Part
from assemblyworld.geometry import pca_frame
from assemblyworld.preparation import stream
from assemblyworld.registration import Motion
from assemblyworld.sampling import sample_surface
from assemblyworld.surfaces import tolerance_of

SURFACE_SAMPLES = 30_000


class Shape:
    """A part in the principal frame of its surface."""

    def __init__(self, part: Part, points: Floats, divisor: float) -> None:
        samples = sample_surface(part.vertices, part.faces, SURFACE_SAMPLES, stream(0, "robust"))
        origin, basis = pca_frame(samples)
        self.frame = Motion(basis, origin / divisor)  # into the task's coordinates
        self.faces = np.ascontiguousarray(part.faces, np.int32)
        self.vertices: Floats = (part.vertices - origin) @ basis / divisor
        self.points: Floats = (points - origin) @ basis / divisor  # any first few are well spread
        self.surface: Floats = np.vstack([self.points, (samples - origin) @ basis / divisor])
        self.spreads: Floats = self.surface[len(points) :].std(axis=0)
        self.low, self.high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        self.tolerance = tolerance_of(self.vertices)
        self.tree = cKDTree(self.surface)

    def in_box(self, points: Floats, margin: float) -> NDArray[np.bool_]:
        within: NDArray[np.bool_] = (points >= self.low - margin) & (points <= self.high + margin)
        return within[:, 0] & within[:, 1] & within[:, 2]


class Solid(NamedTuple):
    """A shape somewhere."""

    shape: Shape
    place: Motion

    def moved(self, motion: Motion) -> "Solid":
        return Solid(self.shape, motion.after(self.place))

    def points(self, count: int | None = None) -> Floats:
        return self.place.apply(self.shape.points[:count])

    def nearest(self, points: Floats) -> tuple[Floats, Floats]:
        """The distance of each point from this surface, and the place on it that is nearest."""
        gaps, found = self.shape.tree.query(self.place.inverse().apply(points))
        return gaps, self.place.apply(self.shape.surface[found])


def hausdorff(a: Solid, b: Solid, count: int | None = None) -> float:
    """The farthest that a sample of either surface lies from the other."""
    return float(max(a.nearest(b.points(count))[0].max(), b.nearest(a.points(count))[0].max()))
