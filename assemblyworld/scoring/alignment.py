"""The one rigid motion that brings a whole assembly closest to its target."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.assembly import Floats
from assemblyworld.registration import Descent, Motion, Registration, pca_starts

_ROUNDING = 1e-12  # motions that agree so closely are one motion, computed along two paths
_PERFECT = 1e-18  # a Chamfer distance that nothing can beat by a figure that shows in a score


class Candidate(NamedTuple):
    seed: str
    chamfer: float
    iterations: int


@dataclass(frozen=True, eq=False)
class Alignment:
    """It acts on coordinates that are divided by the scale. `seed` names the winning start."""

    rotation: Floats
    translation: Floats
    chamfer: float
    seed: str
    best_iteration: int
    iterations: int
    converged: bool
    candidates: tuple[Candidate, ...]


def align(cloud: Floats, target: Floats, part_starts: list[Motion]) -> Alignment:
    """`cloud` and `target` hold the same samples, in the same order."""
    registration = Registration(cloud, target)
    if coincide(part_starts[0].apply(cloud), target):
        descents = {"part-0": registration.descend(part_starts[0])}
    else:
        descents = _descend_from_all(registration, _starts(cloud, target, part_starts))
    seed = min(descents, key=lambda name: descents[name].chamfer)
    best = descents[seed]
    rotation, translation = best.motion
    candidates = tuple(Candidate(name, d.chamfer, d.iterations) for name, d in descents.items())
    progress = best.best_iteration, best.iterations, best.converged
    return Alignment(rotation, translation, best.chamfer, seed, *progress, candidates)


def coincide(cloud: Floats, target: Floats) -> bool:
    """Whether each sample lies on its own target, but for rounding."""
    return bool(2 * ((cloud - target) ** 2).sum(axis=-1).mean() <= _PERFECT)


def _starts(cloud: Floats, target: Floats, part_starts: list[Motion]) -> dict[str, Motion]:
    try:
        starts = {f"pca-{k}": start for k, start in enumerate(pca_starts(cloud, target))}
    except InputError:
        raise InputError(
            "The assembly cannot be registered: for its length, it is as thin as a line. "
            "Look for a part that is millions of units away."
        ) from None
    return starts | {f"part-{k}": start for k, start in enumerate(part_starts)}


def _descend_from_all(registration: Registration, starts: dict[str, Motion]) -> dict[str, Descent]:
    """Parts that are right relative to each other give the same start, which is refined once."""
    numbers = np.array([np.append(*start) for start in starts.values()])
    descents: list[Descent] = []
    for k, start in enumerate(starts.values()):
        first = int((np.abs(numbers - numbers[k]).max(axis=1) <= _ROUNDING).argmax())
        descents.append(descents[first] if first < k else registration.descend(start))
    return dict(zip(starts, descents, strict=True))
