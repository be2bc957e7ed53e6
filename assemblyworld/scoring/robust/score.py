"""The robust score of an assembly."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from assemblyworld.assembly import Floats
from assemblyworld.geometry import rotation_matrix
from assemblyworld.progress import goal_of, measure_progress
from assemblyworld.registration import Motion
from assemblyworld.scoring.inputs import check_poses
from assemblyworld.scoring.robust.consensus import best_fit
from assemblyworld.scoring.robust.contacts import Contacts, contacts_of, probes
from assemblyworld.scoring.robust.shapes import Shape, Solid
from assemblyworld.task import Task

PROTOCOL = "assembly-suite-robust-v1"
SUNK_SHARE = 0.05  # of a part's surface


@dataclass(frozen=True, eq=False)
class RobustScore:
    """How many parts are in place. It is not comparable with the paper's figures.

    The two lists of faults do not affect PA or SR. They are slow, and found when first read.
    """

    _scored: list[int] = field(repr=False)
    _parts: list[Solid] = field(repr=False)
    _targets: list[Solid] = field(repr=False)
    placed: dict[int, int]  # each part that is in place, and the part whose place that is

    @property
    def pa(self) -> float:
        return len(self.placed) / len(self._scored)

    @property
    def sr(self) -> int:
        return int(len(self.placed) == len(self._scored))

    @property
    def interpenetrating(self) -> tuple[int, ...]:
        """The parts that lie deeper in others than they should."""
        found, wanted = self._contacts
        too_deep = found.sunk > wanted.sunk[self._roles] + SUNK_SHARE
        return tuple(self._scored[i] for i in np.flatnonzero(too_deep))

    @property
    def floating(self) -> tuple[int, ...]:
        """The parts that should touch the main body, and do not."""
        (found, wanted), roles = self._contacts, self._roles
        return tuple(self._scored[i] for i in sorted(found.loose) if roles[i] not in wanted.loose)

    @property
    def _roles(self) -> list[int]:
        """The target that each part is compared with."""
        return [self._scored.index(self.placed.get(part, part)) for part in self._scored]

    @cached_property
    def _contacts(self) -> tuple[Contacts, Contacts]:
        below = [probes(part.shape) for part in self._parts]
        return contacts_of(self._parts, below), contacts_of(self._targets, below)


def robust_score(task: Task, poses: ArrayLike) -> RobustScore:
    """Count the parts whose surface covers a target's, under the motion that suits the most."""
    scored, divisor = task.scored, task.scale_divisor
    current = check_poses("poses", poses, len(task.parts))
    shapes = [Shape(task.parts[index], task.points[index], divisor) for index in scored]
    parts, targets = (_place(shapes, each[scored], divisor) for each in (current, task.gt_poses))
    # Progress knows the parts' symmetries, so its motion is right however many are equal.
    guess = measure_progress(goal_of(task), rotation_matrix(current[:, 3:]), current[:, :3]).motion
    placed = best_fit(parts, targets, guess).placed
    return RobustScore(scored, parts, targets, {scored[i]: scored[j] for i, j, _ in placed})


def _place(shapes: list[Shape], poses: Floats, divisor: float) -> list[Solid]:
    motions = map(Motion, rotation_matrix(poses[:, 3:]), poses[:, :3] / divisor)
    return [Solid(s, motion.after(s.frame)) for s, motion in zip(shapes, motions, strict=True)]
