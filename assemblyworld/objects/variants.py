"""The paper's robustness variants. It gives no seeds, sizes or places, so these are ours."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import derive_seed
from assembly_suite.raster.vectors import Doubles
from assemblyworld.assembly import Part
from assemblyworld.geometry import compose, identity_poses, invert, pose_of, transform
from assemblyworld.objects.built_in import BLOCKS, SAMPLES, TEST_BLOCKS, stored_object
from assemblyworld.objects.catalogue import DESIGNS, generate
from assemblyworld.preparation import MIN_GAP, place_boxes, prepare, stream, yaw_matrix
from assemblyworld.task import Task

VARIANTS = ("layout", "missing", "distractor")
FEWEST_TO_LOSE_ONE = 3  # parts. A lone part is always in its place

_UNLIKE = 0.02  # the difference in spread, over the divisor, at which two parts cannot be confused
_OUTWARDS = 1.02  # growth of the ground after each try at placing a distractor


def vary(task: Task, variant: str, seed: int = 0) -> Task:
    """Scatter the parts afresh, take one away, or add one of another task, the donor.

    Targets, scale, stored references and instruction stay the same. The donor is another object of
    the same source if the task is ours, and otherwise a generated one.
    """
    variant, seed = require_choice("variant", variant, VARIANTS), require_integer("seed", seed, 0)
    rng, label = stream(seed, task.episode_id, variant), [task.episode_id, variant, seed]
    if variant == "layout":
        varied = _scattered_again(task, rng)
    elif variant == "missing":
        varied = _without_a_part(task, rng)
    else:
        donor = _donor_for(task, rng)
        varied = _with_a_part_of(donor, task, rng)
        label.append(donor.episode_id)
    # A package's archive holds the old scene, so an export must not repeat it.
    episode_id = f"awa-{hashlib.sha256(repr(label).encode()).hexdigest()}"
    return replace(varied, episode_id=episode_id, archive=None)


def _scattered_again(task: Task, rng: np.random.Generator) -> Task:
    yaws = np.array([yaw_matrix(angle) for angle in rng.uniform(-np.pi, np.pi, len(task.parts))])
    centres = np.array([part.vertices.mean(axis=0) for part in task.parts])
    turns = pose_of(yaws, -np.einsum("nij,nj->ni", yaws, centres))
    low, high = _boxes(map(_moved, task.parts, turns))
    motions = turns + np.pad(place_boxes(low, high, rng), ((0, 0), (0, 4)))
    gt_poses = compose(task.gt_poses, invert(motions))
    gt_poses[gt_poses[:, 3] < 0, 3:] *= -1
    parts = tuple(map(_moved, task.parts, motions))
    return replace(task, parts=parts, points=transform(task.points, motions), gt_poses=gt_poses)


def _without_a_part(task: Task, rng: np.random.Generator) -> Task:
    if len(task.scored) < FEWEST_TO_LOSE_ONE:
        raise InputError(
            f"{task.name} has {len(task.scored)} parts, and the variant 'missing' needs "
            f"{FEWEST_TO_LOSE_ONE} or more. Choose another object or variant."
        )
    lost = task.scored[rng.integers(len(task.scored))]
    return _reordered(task, [index for index in range(len(task.parts)) if index != lost])


def _with_a_part_of(donor: Task, task: Task, rng: np.random.Generator) -> Task:
    """No look-alike, if there is a choice: to use one in place of its twin is no mistake."""
    gaps = np.linalg.norm(_spreads(donor)[:, None] - _spreads(task), axis=2).min(axis=1)
    unlike = np.flatnonzero(gaps >= min(gaps.max(), _UNLIKE * task.scale_divisor))
    chosen = unlike[rng.integers(len(unlike))]
    motion = identity_poses(1)[0]
    motion[:2] = _free_place(donor.parts[chosen], task.parts, rng)
    extra = replace(_moved(donor.parts[chosen], motion), id=_free_id(task.parts, rng))
    longer = replace(
        task,
        parts=(*task.parts, extra),
        points=np.vstack([task.points, transform(donor.points[[chosen]], motion)]),
        gt_poses=np.vstack([task.gt_poses, identity_poses(1)]),
        distractors=(*task.distractors, len(task.parts)),
    )
    return _reordered(longer, sorted(range(len(longer.parts)), key=lambda k: longer.parts[k].id))


def _donor_for(task: Task, rng: np.random.Generator) -> Task:
    source, _, sample = task.name.partition(" / ")
    if any(block.source == source for block in BLOCKS):
        return stored_object(source, str(rng.choice([s for s in SAMPLES if s != sample])))
    tested = {block.source: domain for (domain, _), block in TEST_BLOCKS.items()}
    domain = tested.get(source, source.removeprefix("generated-"))
    domain = domain if domain in DESIGNS else str(rng.choice(list(DESIGNS)))
    return prepare(generate(domain, "medium", derive_seed("donor", int(rng.integers(2**62)))))


def _reordered(task: Task, order: list[int]) -> Task:
    """The parts at these indices, with everything that counts parts counted anew."""

    def renumbered(sets: Iterable[Iterable[int]]) -> tuple[tuple[int, ...], ...]:
        kept = (tuple(order.index(index) for index in each if index in order) for each in sets)
        return tuple(each for each in kept if each)

    return replace(
        task,
        parts=tuple(task.parts[index] for index in order),
        points=task.points[order],
        gt_poses=task.gt_poses[order],
        known_groups=task.known_groups and renumbered(task.known_groups),
        steps=renumbered(task.steps),
        distractors=tuple(sorted(order.index(index) for index in task.distractors)),
    )


def _free_place(part: Part, others: Sequence[Part], rng: np.random.Generator) -> Doubles:
    """A shift in X and Y that sets the part among the others, and clear of them."""
    (low,), (high,) = _boxes([part])[..., :2]
    lows, highs = _boxes(others)[..., :2]
    centre, reach = (highs.max(axis=0) + lows.min(axis=0)) / 2, np.ptp([lows, highs], (0, 1)) / 2
    while True:
        shift: Doubles = centre + rng.uniform(-1, 1, 2) * (reach + MIN_GAP) - (low + high) / 2
        if (np.maximum(low + shift - highs, lows - high - shift) >= MIN_GAP).any(axis=1).all():
            return shift
        reach = (reach + MIN_GAP) * _OUTWARDS


def _free_id(parts: Sequence[Part], rng: np.random.Generator) -> str:
    """A number like the others', from a gap among them if there is one."""
    numbers = [part.id for part in parts if part.id.isdecimal() and len(part.id) < 5]
    taken, width = set(map(int, numbers)), min(map(len, numbers), default=1)
    free = sorted(set(range(min(taken, default=0), max(taken, default=0) + 2)) - taken)
    return str(free[rng.integers(len(free))]).zfill(width)


def _spreads(task: Task) -> Doubles:
    """Each part's standard deviations along its principal axes."""
    centred = task.points - task.points.mean(axis=1, keepdims=True)
    spreads: Doubles = np.linalg.svd(centred, compute_uv=False) / np.sqrt(centred.shape[1])
    return spreads


def _boxes(parts: Iterable[Part]) -> Doubles:
    """The lowest corners, then the highest."""
    return np.stack([(p.vertices.min(axis=0), p.vertices.max(axis=0)) for p in parts], axis=1)


def _moved(part: Part, pose: Doubles) -> Part:
    return replace(part, vertices=transform(part.vertices, pose))
