"""Which parts may change places: those whose samples register onto each other closely."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import pdist

from assembly_suite.raster.vectors import Doubles
from assemblyworld.assembly import Part, sample_surface
from assemblyworld.geometry import pca_frame, squared_gaps
from assemblyworld.registration import Registration, pca_starts

SIMILARITY_THRESHOLD = 1e-4

# Registration fits some of the noise, and was never seen to leave less than 0.9 of it.
_LEAST_NOISE_LEFT = 0.85
_NOISE_PROBES = 8192


def equivalence_groups(parts: Sequence[Part], points: Doubles, divisor: float) -> list[list[int]]:
    """The connected sets of similar parts, whose samples (N, P, 3) were drawn independently."""
    clouds = points / divisor
    measures = [CloudMeasures(cloud) for cloud in clouds]
    noises = np.array(list(map(sampling_noise, parts, points))) / divisor**2
    groups = DisjointSet(range(len(clouds)))
    for i, j in np.argwhere(np.tri(len(clouds), k=-1)).tolist():
        if (
            not groups.connected(i, j)
            and _LEAST_NOISE_LEFT * (noises[i] + noises[j]) <= SIMILARITY_THRESHOLD
            and least_chamfer(measures[i], measures[j]) <= SIMILARITY_THRESHOLD
            and _are_similar(clouds[i], clouds[j])
        ):
            groups.merge(i, j)
    return sorted(sorted(group) for group in groups.subsets())


def sampling_noise(part: Part, samples: Doubles) -> float:
    """The mean squared distance from the surface to its nearest sample.

    Another part's samples cannot come closer. On bulky parts it is over the threshold, so that even
    twins are never linked, and registering each pair of them would only find that out again.
    """
    probes = sample_surface(part.vertices, part.faces, _NOISE_PROBES, np.random.default_rng(0))
    return float(squared_gaps(probes, samples).mean())


def _are_similar(cloud: Doubles, other: Doubles) -> bool:
    registration = Registration(cloud, other)
    return any(
        registration.refine(start, SIMILARITY_THRESHOLD).chamfer <= SIMILARITY_THRESHOLD
        for start in pca_starts(cloud, other)
    )


class CloudMeasures:
    """Measures of a cloud that no rigid motion changes."""

    def __init__(self, cloud: Doubles) -> None:
        origin, basis = pca_frame(cloud)
        local = (cloud - origin) @ basis
        # Distances from the best plane, the best line and the centre: none has a smaller RMS.
        distances = np.sqrt(np.cumsum(local[:, ::-1] ** 2, axis=1))
        self.rms: Doubles = np.sqrt((distances**2).mean(axis=0))
        self.farthest: Doubles = distances.max(axis=0)
        self.diameter = float(pdist(local).max())
        ranked, half = local[np.argsort(local[:, 0])], len(local) // 2
        self.spans: Doubles = np.linalg.norm(ranked[:half] - ranked[::-1][:half], axis=1)
        self.size = len(local)


def least_chamfer(a: CloudMeasures, b: CloudMeasures) -> float:
    """A bound that the Chamfer distance of two clouds cannot go under, however they lie."""
    return _overhang(a, b) + _overhang(b, a)


def _overhang(a: CloudMeasures, b: CloudMeasures) -> float:
    """A lower bound on the mean squared distance from `a` to `b`."""
    # All of b is within `farthest` of its plane, line or centre, and a spreads beyond that.
    by_spread = max((a.rms - b.farthest).max(), 0.0) ** 2
    # The two ends of a span that is longer than b share the excess between them.
    by_length = (np.maximum(a.spans - b.diameter, 0.0) ** 2).sum() / 2 / a.size
    return float(max(by_spread, by_length))
