"""The paper's scores and failure classes, by the protocol `assembly-evaluation-v1`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from assembly_suite.errors import InputError
from assembly_suite.raster.vectors import Doubles
from assemblyworld.geometry import (
    chamfer,
    compose,
    identity_poses,
    invert,
    moved_parts,
    rotation_matrix,
    transform,
)
from assemblyworld.limits import check_divisor, check_groups, check_points, check_poses
from assemblyworld.registration import IcpFit, Motion, Registration, pca_starts
from assemblyworld.task import Task

PART_THRESHOLD = 0.01
_NEAR, _FAR = 0.1, 3.0  # between centroids

_ROUNDING = 1e-12  # motions that agree so closely are one motion, computed along two paths
_PERFECT = 1e-18  # a Chamfer distance that nothing can beat by a figure that shows in a score

PROTOCOL = "assembly-evaluation-v1"
SHAPE_THRESHOLD = 0.02


def failure_class(chamfer: float, distance: float, centred_chamfer: float, moved: bool) -> str:
    """The paper's class for a part's error.

    `distance` is between centroids, and `centred_chamfer` is what remains without it.
    """
    if chamfer <= PART_THRESHOLD:
        return "Correct"
    if not moved:
        return "Never moved"
    if distance > _FAR:
        return "Far displaced"
    if centred_chamfer <= PART_THRESHOLD:
        return "Near threshold" if distance <= _NEAR else "Translation dominated"
    return "Orientation dominated" if distance <= _NEAR else "Mixed"


class Candidate(NamedTuple):
    """The outcome of ICP from one start."""

    seed: str
    chamfer: float
    iterations: int


@dataclass(frozen=True, eq=False)
class Alignment:
    """The rigid motion that brings a whole assembly closest to its target.

    It acts on coordinates that are divided by the scale. `seed` names the winning start.
    """

    rotation: Doubles
    translation: Doubles
    chamfer: float
    seed: str
    best_iteration: int
    iterations: int
    converged: bool
    candidates: tuple[Candidate, ...]


def align(cloud: Doubles, target: Doubles, part_starts: list[Motion]) -> Alignment:
    """Align an assembly with its target. Both clouds hold the same samples, in the same order."""
    registration = Registration(cloud, target)
    if coincide(part_starts[0].apply(cloud), target):
        fits = {"part-0": registration.refine(part_starts[0])}
    else:
        fits = _refine_all(registration, _starts(cloud, target, part_starts))
    seed = min(fits, key=lambda name: fits[name].chamfer)
    best = fits[seed]
    rotation, translation = best.motion
    candidates = tuple(Candidate(name, d.chamfer, d.iterations) for name, d in fits.items())
    progress = best.best_iteration, best.iterations, best.converged
    return Alignment(rotation, translation, best.chamfer, seed, *progress, candidates)


def coincide(cloud: Doubles, target: Doubles) -> bool:
    """Whether each sample lies on its own target, but for rounding."""
    return bool(2 * ((cloud - target) ** 2).sum(axis=-1).mean() <= _PERFECT)


def _starts(cloud: Doubles, target: Doubles, part_starts: list[Motion]) -> dict[str, Motion]:
    try:
        starts = {f"pca-{k}": start for k, start in enumerate(pca_starts(cloud, target))}
    except InputError:
        raise InputError(
            "The assembly cannot be registered: for its length, it is as thin as a line. "
            "Look for a part that is millions of units away."
        ) from None
    return starts | {f"part-{k}": start for k, start in enumerate(part_starts)}


def _refine_all(registration: Registration, starts: dict[str, Motion]) -> dict[str, IcpFit]:
    """Parts that are right relative to each other give the same start, which is refined once."""
    numbers = np.array([np.append(*start) for start in starts.values()])
    fits: list[IcpFit] = []
    for k, start in enumerate(starts.values()):
        first = int((np.abs(numbers - numbers[k]).max(axis=1) <= _ROUNDING).argmax())
        fits.append(fits[first] if first < k else registration.refine(start))
    return dict(zip(starts, fits, strict=True))


@dataclass(frozen=True)
class PartScore:
    """How far one part lies from the target that it is matched with."""

    part: int
    target: int  # the part of its group whose place it takes
    chamfer: float
    correct: bool
    centroid_distance: float
    centered_chamfer: float
    failure_class: str


@dataclass(frozen=True, eq=False)
class Score:
    """The official scores of an assembly, with each part's and the alignment."""

    scd: float  # shape Chamfer distance, × 1000
    pa: float  # part accuracy: the share of parts that are correct
    sr: int  # success: 1 if all are
    sra: int  # 1 if the shape as a whole is close
    parts: tuple[PartScore, ...]
    alignment: Alignment

    def __repr__(self) -> str:
        return f"Score(scd={self.scd:.6g}, pa={self.pa:.6g}, sr={self.sr}, sra={self.sra})"


def score_poses(
    points: ArrayLike,
    poses: ArrayLike,
    gt_poses: ArrayLike,
    scale_divisor: float,
    groups: Iterable[Iterable[int]],
    *,
    moved: Sequence[bool] | None = None,
) -> Score:
    """Score `poses` (N, 7) of the parts whose samples are `points` (N, 1000, 3).

    `groups` holds lists of the indices of parts that may change places. `moved` says which parts
    were ever edited, for the failure classes; by default, those that are not at the identity.
    """
    samples, divisor = check_points(points), check_divisor(scale_divisor)
    count = len(samples)
    current, wanted = check_poses("poses", poses, count), check_poses("gt_poses", gt_poses, count)
    sets = check_groups(groups, count)
    if moved is None:
        moved = moved_parts(samples, np.stack([identity_poses(count), current])).tolist()
    elif len(moved) != count:
        raise InputError(f"moved must have an entry for each of {count} parts, not {len(moved)}.")

    clouds, targets = transform(samples, current) / divisor, transform(samples, wanted) / divisor
    corrections = compose(wanted, invert(current))
    starts = list(map(Motion, rotation_matrix(corrections[:, 3:]), corrections[:, :3] / divisor))
    alignment = align(clouds.reshape(-1, 3), targets.reshape(-1, 3), starts)
    clouds = Motion(alignment.rotation, alignment.translation).apply(clouds)
    matches = sorted(match for group in sets for match in _match(clouds, targets, group))
    parts = tuple(_judge(i, j, cost, clouds[i], targets[j], moved[i]) for i, j, cost in matches)
    correct = sum(part.correct for part in parts)
    return Score(
        scd=1000 * alignment.chamfer,
        pa=correct / count,
        sr=int(correct == count),
        sra=int(alignment.chamfer < SHAPE_THRESHOLD),
        parts=parts,
        alignment=alignment,
    )


def score_task(task: Task, poses: ArrayLike, moved: Sequence[bool] | None = None) -> Score:
    """Score a pose for each of the task's parts. Distractors are left out."""
    scored, divisor = task.scored, task.scale_divisor
    points, wanted = task.points[scored], task.gt_poses[scored]
    current = check_poses("poses", poses, len(task.parts))[scored]
    corrected = compose(compose(wanted[0], invert(current[0])), current)
    # Where every part is exactly in its own place, the groups cannot matter, and they are slow.
    perfect = coincide(transform(points, corrected) / divisor, transform(points, wanted) / divisor)
    groups = [[index] for index in scored] if perfect else task.groups
    score = score_poses(
        points,
        current,
        wanted,
        divisor,
        [[scored.index(index) for index in group] for group in groups],
        moved=None if moved is None else [moved[index] for index in scored],
    )
    parts = (replace(p, part=scored[p.part], target=scored[p.target]) for p in score.parts)
    return replace(score, parts=tuple(parts))


def _match(clouds: Doubles, targets: Doubles, group: list[int]) -> list[tuple[int, int, float]]:
    costs = np.array([[chamfer(clouds[i], targets[j]) for j in group] for i in group])
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return [(group[row], group[column], float(costs[row, column])) for row, column in pairs]


def _judge(i: int, j: int, cost: float, cloud: Doubles, target: Doubles, moved: bool) -> PartScore:
    offset = cloud.mean(axis=0) - target.mean(axis=0)
    distance, centred = float(np.linalg.norm(offset)), chamfer(cloud - offset, target)
    reason = failure_class(cost, distance, centred, moved)
    return PartScore(i, j, cost, cost <= PART_THRESHOLD, distance, centred, reason)
