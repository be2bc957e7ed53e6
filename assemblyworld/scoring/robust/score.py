"""The robust score of an assembly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from assemblyworld.assembly import Floats
from assemblyworld.geometry import rotation_matrix
from assemblyworld.registration import Motion
from assemblyworld.scoring.inputs import check_poses
from assemblyworld.scoring.robust.consensus import best_fit
from assemblyworld.scoring.robust.contacts import burial, loose_parts, probes
from assemblyworld.scoring.robust.shapes import Shape, Solid
from assemblyworld.task import Task

PROTOCOL = "assembly-suite-robust-v1"
SUNK_SHARE = 0.05  # of a part's surface


@dataclass(frozen=True)
class RobustScore:
    """Not comparable with the paper's figures. The last two fields do not affect the first two."""

    pa: float
    sr: int
    placed: dict[int, int]  # each part that is in place, and the part whose place that is
    interpenetrating: tuple[int, ...]  # parts that lie deeper in others than they should
    floating: tuple[int, ...]  # parts that should touch the main body, and do not


def robust_score(task: Task, poses: ArrayLike) -> RobustScore:
    """Count the parts whose surface covers a target's, under the motion that suits the most."""
    scored, divisor = task.scored, task.scale_divisor
    current = check_poses("poses", poses, len(task.parts))[scored]
    shapes = [Shape(task.parts[index], task.points[index], divisor) for index in scored]
    parts, targets = (_place(shapes, each, divisor) for each in (current, task.gt_poses[scored]))
    placed = {match.part: match.target for match in best_fit(parts, targets).placed}

    below = [probes(shape) for shape in shapes]
    (sunk, loose), (allowed, excused) = _faults(parts, below), _faults(targets, below)
    roles = [placed.get(i, i) for i in range(len(parts))]
    return RobustScore(
        pa=len(placed) / len(parts),
        sr=int(len(placed) == len(parts)),
        placed={scored[i]: scored[j] for i, j in placed.items()},
        interpenetrating=tuple(
            scored[i] for i in np.flatnonzero(sunk > allowed[roles] + SUNK_SHARE)
        ),
        floating=tuple(scored[i] for i in sorted(loose) if roles[i] not in excused),
    )


def _place(shapes: list[Shape], poses: Floats, divisor: float) -> list[Solid]:
    motions = map(Motion, rotation_matrix(poses[:, 3:]), poses[:, :3] / divisor)
    return [Solid(s, motion.after(s.frame)) for s, motion in zip(shapes, motions, strict=True)]


def _faults(solids: list[Solid], below: list[Floats]) -> tuple[Floats, set[int]]:
    """The share of each part's surface that lies inside others, and the parts that float."""
    inside = burial(solids, below)
    return inside.any(axis=1).mean(axis=1), loose_parts(solids, inside.max(axis=2))
