"""The scores of the paper's fracture tables, by the protocol `garf-style-anchor-v1`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from assembly_suite.errors import require_integer
from assembly_suite.raster.vectors import Doubles
from assemblyworld.assembly import Part, sample_surface, triangle_areas
from assemblyworld.geometry import (
    chamfer,
    compose,
    invert,
    rotation_matrix,
    squared_gaps,
    transform,
)
from assemblyworld.limits import check_poses
from assemblyworld.scoring.official import PART_THRESHOLD
from assemblyworld.task import Task

PROTOCOL = "garf-style-anchor-v1"
SAMPLES, FEWEST_SAMPLES = 5000, 20


@dataclass(frozen=True)
class AnchorScore:
    """The anchor protocol's scores, in the paper's units. The anchor counts in every mean."""

    pa: float
    re: float  # rotation error, in degrees
    te: float  # translation error, × 100
    cd: float  # Chamfer distance, × 1000
    anchor: int


def anchor_score(task: Task, poses: ArrayLike, seed: int = 42) -> AnchorScore:
    """Put the largest part on its target, and measure every part against its own."""
    scored = task.scored
    current = check_poses("poses", poses, len(task.parts))[scored]
    parts, wanted = [task.parts[index] for index in scored], task.gt_poses[scored]
    counts = share_samples(np.array([triangle_areas(p.vertices, p.faces).sum() for p in parts]))
    rng = np.random.default_rng(require_integer("seed", seed, 0))
    samples = [
        sample_surface(p.vertices, p.faces, n, rng) for p, n in zip(parts, counts, strict=True)
    ]
    anchor, unit = int(np.argmax(counts)), _unit(parts, wanted, task.source_scale)
    current = compose(compose(wanted[anchor], invert(current[anchor])), current)

    clouds = [transform(*pair) / unit for pair in zip(samples, current, strict=True)]
    targets = [transform(*pair) / unit for pair in zip(samples, wanted, strict=True)]
    pairs, whole, whole_target = (
        list(zip(clouds, targets, strict=True)),
        np.vstack(clouds),
        np.vstack(targets),
    )
    gaps = squared_gaps(whole, whole_target) + squared_gaps(whole_target, whole)
    return AnchorScore(
        pa=float(np.mean([chamfer(*pair) < PART_THRESHOLD for pair in pairs])),
        re=_mean_rms((_euler(current) - _euler(wanted) + 180) % 360 - 180),
        te=100 * _mean_rms(np.array([(cloud - target).mean(axis=0) for cloud, target in pairs])),
        cd=1000 * float(np.mean([part.mean() for part in np.split(gaps, np.cumsum(counts)[:-1])])),
        anchor=scored[anchor],
    )


def share_samples(areas: Doubles) -> list[int]:
    """Share out the samples: the least to each part, the rest by area.

    What rounding leaves goes to the largest.
    """
    spare = max(SAMPLES - FEWEST_SAMPLES * len(areas), 0)
    shares = (spare * areas / areas.sum()).astype(int)
    shares[areas.argmax()] += spare - shares.sum()
    return [FEWEST_SAMPLES + int(share) for share in shares]


def _unit(parts: list[Part], gt_poses: Doubles, source_scale: float | None) -> float:
    """The longest side of any assembled part's box, but at least one unit of the source."""
    boxes = (
        np.ptp(transform(p.vertices, pose), axis=0) for p, pose in zip(parts, gt_poses, strict=True)
    )
    longest = max(float(box.max()) for box in boxes)
    return longest if source_scale is None else max(longest, 1 / source_scale)


def _euler(poses: Doubles) -> Doubles:
    """Intrinsic XYZ angles. SciPy's own warns where the middle one is a right angle."""
    m = rotation_matrix(poses[:, 3:])
    cosine = np.hypot(m[:, 0, 0], m[:, 0, 1])
    locked = cosine < 1e-7
    x = np.where(locked, np.arctan2(m[:, 2, 1], m[:, 1, 1]), np.arctan2(-m[:, 1, 2], m[:, 2, 2]))
    z = np.where(locked, 0.0, np.arctan2(-m[:, 0, 1], m[:, 0, 0]))
    angles: Doubles = np.degrees(np.column_stack([x, np.arctan2(m[:, 0, 2], cosine), z]))
    return angles


def _mean_rms(errors: Doubles) -> float:
    return float(np.sqrt((errors**2).mean(axis=1)).mean())
