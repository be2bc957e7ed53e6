"""The official score: against the original's results, and against a slow and obvious twin."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from assembly_suite.errors import InputError
from assemblyworld import registration
from assemblyworld.geometry import (
    compose,
    identity_poses,
    invert,
    moved_parts,
    pca_frame,
    transform,
)
from assemblyworld.preparation import prepare
from assemblyworld.scoring import score_poses, score_task
from assemblyworld.scoring.official import failure_class
from tests.world.shapes import STOOL, exchanged, random_poses, shifted

seeds = st.integers(0, 2**32)
TASK = prepare(STOOL)
SPARSE = replace(TASK, points=TASK.points[:, :100], known_groups=((0, 1, 2), (3,)))


def naive_chamfer(a, b):
    squares = cdist(a, b, "sqeuclidean")
    return squares.min(axis=0).mean() + squares.min(axis=1).mean()


def naive_icp(cloud, target, moved):
    visited = [moved]
    for _ in range(100):
        squares = cdist(visited[-1], target, "sqeuclidean")
        a = np.vstack([cloud, cloud[squares.argmin(axis=0)]])
        b = np.vstack([target[squares.argmin(axis=1)], target])
        rotation, _ = Rotation.align_vectors(b - b.mean(axis=0), a - a.mean(axis=0))
        visited.append(rotation.apply(cloud - a.mean(axis=0)) + b.mean(axis=0))
        if naive_chamfer(visited[-2], target) - naive_chamfer(visited[-1], target) < 1e-9:
            break
    return visited


def naive_score(points, poses, gt_poses, divisor, group):
    """SCD and each part's error, where the parts in `group` may change places."""
    cloud, targets = transform(points, poses).reshape(-1, 3), transform(points, gt_poses) / divisor
    target = targets.reshape(-1, 3)
    (centre, basis), (target_centre, target_basis) = pca_frame(cloud), pca_frame(target)
    local = (cloud - centre) @ basis / divisor
    starts = [t.apply(local) @ target_basis.T + target_centre for t in Rotation.create_group("O")]
    starts += [transform(cloud, pose) / divisor for pose in compose(gt_poses, invert(poses))]
    visited = [moved for start in starts for moved in naive_icp(cloud / divisor, target, start)]
    best = min(visited, key=lambda moved: naive_chamfer(moved, target))
    rest = list(range(len(group), len(points)))
    errors = (
        list(map(naive_chamfer, best.reshape(points.shape), targets[[*order, *rest]]))
        for order in itertools.permutations(group)
    )
    return 1000 * naive_chamfer(best, target), min(errors, key=sum)


@settings(max_examples=5)
@given(seeds, st.sampled_from([0.02, 0.2, 3.0]))
def test_scores_agree_with_the_naive_twin(seed, noise):
    points, poses = TASK.points[:, :20], compose(random_poses(4, seed, noise, noise), TASK.gt_poses)
    scd, errors = naive_score(points, poses, TASK.gt_poses, 0.8, [0, 1, 2])
    score = score_poses(points, poses, TASK.gt_poses, 0.8, [[0, 1, 2], [3]])
    assert score.scd == pytest.approx(scd, rel=1e-9)
    assert [part.chamfer for part in score.parts] == pytest.approx(errors, rel=1e-6)
    assert score.pa == np.mean(np.array(errors) <= 0.01)
    assert (score.sr, score.sra) == (score.pa == 1, scd < 20)


CLOUDS = {
    "solid": lambda points: points,
    "flat": lambda points: points * [1, 1, 0],
    "sphere": lambda points: points / np.linalg.norm(points, axis=1, keepdims=True),
    "repeated": lambda points: points.round(),
    "far apart": lambda points: points + 1e6 * (points[:, :1] > 1),
}


@pytest.mark.parametrize("cubes_per_point", [96, 1])  # with one, the octree fills up
@pytest.mark.parametrize("kind", CLOUDS)
def test_the_octree_finds_the_nearest_point_however_it_has_grown(
    kind, cubes_per_point, monkeypatch
):
    monkeypatch.setattr(registration, "_CUBES_PER_POINT", cubes_per_point)
    rng = np.random.default_rng(0)
    cloud, points = CLOUDS[kind](rng.normal(size=(500, 3))), rng.normal(size=(300, 3))
    tree, homes = registration.build_octree(cloud, np.abs(cloud).max()), np.zeros(300, np.uint32)
    for step in np.tile([0, 0.001, 0.01, 0.3], 25):  # some points leave the root
        points, found = points + step * rng.normal(size=points.shape), np.empty_like(points)
        mean = registration.find_nearest(tree, points, homes, found)
        squares = cdist(points, cloud, "sqeuclidean")
        np.testing.assert_array_equal(found, cloud[squares.argmin(axis=1)])
        assert mean == pytest.approx(squares.min(axis=1).mean())
    assert tree.made[0] > 20  # it did grow


@settings(max_examples=10)
@given(seeds)
def test_a_perfect_assembly_stays_perfect_under_any_motion(seed):
    score = score_task(TASK, compose(random_poses(1, seed, shift=100), TASK.gt_poses))
    assert (score.pa, score.sr, score.sra) == (1, 1, 1)
    assert score.scd < 1e-15


def test_twins_may_change_places_only_within_a_group():
    poses = exchanged(SPARSE, SPARSE.gt_poses, 0, 1)
    score = score_task(SPARSE, poses)
    assert score.sr == 1
    assert [part.target for part in score.parts] != [0, 1, 2, 3]
    assert score_task(replace(SPARSE, known_groups=((0,), (1,), (2,), (3,))), poses).sr == 0


def test_a_distractor_is_ignored_and_parts_keep_their_indices():
    task = replace(SPARSE, distractors=(1,))
    score = score_task(task, shifted(task.gt_poses, 1, [9, 9, 9]))
    assert (score.sr, [(p.part, p.target) for p in score.parts]) == (1, [(0, 0), (2, 2), (3, 3)])


@pytest.mark.parametrize(
    ("measures", "name"),
    [
        ((0.01, 9, 9, False), "Correct"),
        ((0.02, 9, 9, False), "Never moved"),
        ((0.02, 3.1, 0, True), "Far displaced"),
        ((0.02, 3, 0.01, True), "Translation dominated"),
        ((0.02, 0.1, 0.01, True), "Near threshold"),
        ((0.02, 0.1, 0.011, True), "Orientation dominated"),
        ((0.02, 0.11, 0.011, True), "Mixed"),
    ],
)
def test_failure_classes(measures, name):
    assert failure_class(*measures) == name


def test_a_part_that_was_moved_and_put_back_counts_as_moved():
    points, history = (
        np.tile([[1.0, 0, 0], [-1, 0, 0]], (4, 1, 1)),
        np.stack([identity_poses(4)] * 3),
    )
    history[1, 0, 0], history[1, 1, 6], history[1, 2, 3], history[1, 3, 0] = 1e-8, 1e-6, -1, 1e-10
    assert moved_parts(points, history).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"poses": np.full((4, 7), np.nan)}, "poses holds NaN"),
        ({"poses": np.zeros((4, 7))}, r"poses\[0\] has a zero quaternion"),
        ({"poses": identity_poses(3)}, r"shape \(4, 7\), not \(3, 7\)"),
        ({"poses": shifted(SPARSE.gt_poses, 0, [1e11, 0, 0])}, "cannot be registered"),
        ({"gt_poses": [[0], [1, 2]]}, "gt_poses must hold only numbers"),
        ({"points": np.zeros((4, 3))}, "points must have the shape"),
        ({"scale_divisor": 0}, "positive"),
        ({"groups": [[0, 1], [1, 2, 3]]}, "each index from 0 to 3 once"),
        ({"groups": [["00"]]}, "whole number"),
        ({"groups": [0, 1, 2, 3]}, "lists of part indices"),
        ({"moved": [True]}, "each of 4 parts"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    good = {"points": SPARSE.points, "poses": SPARSE.gt_poses, "gt_poses": SPARSE.gt_poses}
    with pytest.raises(InputError, match=message):
        score_poses(**good | {"scale_divisor": 1.0, "groups": SPARSE.groups} | change)
