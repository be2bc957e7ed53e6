"""From assembled objects to tasks."""

import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from assembly_suite.errors import InputError
from assemblyworld.assembly import Part, farthest_points
from assemblyworld.equivalence import SIMILARITY_THRESHOLD, CloudMeasures, least_chamfer
from assemblyworld.geometry import chamfer, compose, invert, pca_frame, rotation_matrix, transform
from assemblyworld.preparation import MIN_GAP, place_boxes, prepare
from tests.recordings import needs_recordings
from tests.world import golden
from tests.world.shapes import BRACKET, SHELF, STOOL, box, random_poses

seeds = st.integers(0, 2**32)


@needs_recordings
@pytest.mark.parametrize("name", golden.SHAPES)
def test_every_vertex_and_point_agrees_with_the_original(name):
    """tests/agreement checks a sample of them, and all else that is prepared."""
    shape = golden.load_shape(name)
    task = prepare(
        golden.source_assembly(shape), shape["sampling_seed"], shape["initialization_seed"]
    )
    close = {"atol": 1e-9, "rtol": 0}
    assert [part.id for part in task.parts] == shape["part_ids"]
    for k, part in enumerate(task.parts):
        np.testing.assert_allclose(part.vertices, shape[f"vertices_{k}"], **close)
    np.testing.assert_allclose(task.points, shape["points"], **close)


def test_the_target_is_the_source_scaled_and_stood_on_the_origin():
    task = prepare(BRACKET)
    scale = np.linalg.norm([4, 2, 0.4])  # the base's diagonal
    assert (task.source_scale, task.scale_divisor) == pytest.approx((scale, 1))
    for source, part, pose in zip(BRACKET.parts, task.parts, task.gt_poses, strict=True):
        np.testing.assert_allclose(
            transform(part.vertices, pose), source.vertices / scale, atol=1e-12
        )
        assert part.vertices[:, 2].min() == pytest.approx(0, abs=1e-15)
        assert pose[3] >= 0


def test_each_seed_changes_only_its_own_half():
    first, resampled, rescattered = prepare(BRACKET), prepare(BRACKET, 1), prepare(BRACKET, 0, 1)
    np.testing.assert_array_equal(first.gt_poses, resampled.gt_poses)
    assert not np.allclose(first.points, resampled.points)
    assert not np.allclose(first.gt_poses, rescattered.gt_poses)
    targets = (transform(task.points, task.gt_poses) for task in (first, rescattered))
    np.testing.assert_allclose(*targets, atol=1e-12)
    assert len({task.episode_id for task in (first, resampled, rescattered, prepare(BRACKET))}) == 3


def test_ids_sort_as_text_and_steps_follow_them():
    parts = tuple(
        replace(part, id=name) for part, name in zip(BRACKET.parts, ("2", "10"), strict=True)
    )
    task = prepare(replace(BRACKET, parts=parts, steps=(("2",), ("10",))))
    assert ([part.id for part in task.parts], task.steps) == (["10", "2"], ((1,), (0,)))


def test_groups_hold_twins_survive_pickling_and_leave_out_distractors():
    task = prepare(STOOL)
    assert task.groups == [[0, 1, 2], [3]]
    assert vars(pickle.loads(pickle.dumps(task)))["groups"] == task.groups
    assert replace(task, distractors=(1,)).groups == [[0, 2], [3]]
    assert replace(task, distractors=(3,), known_groups=((0, 1, 2), (3,))).groups == [[0, 1, 2]]


@given(seeds)
def test_no_motion_goes_under_the_bound_that_spares_a_registration(seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.uniform(-1, 1, (60, 3)) * rng.uniform(0.01, 1, 3) for _ in range(2))
    a, b = ((cloud - pca_frame(cloud)[0]) @ pca_frame(cloud)[1] for cloud in (a, b))
    assert least_chamfer(CloudMeasures(a), CloudMeasures(b)) <= chamfer(a, b)


def test_the_bound_tells_a_panel_from_a_rail():
    board, _, rail, _ = map(CloudMeasures, prepare(SHELF).points)
    assert least_chamfer(board, rail) > SIMILARITY_THRESHOLD


@given(seeds, st.booleans())
def test_farthest_points_match_the_plain_rule(seed, with_ties):
    points = np.random.default_rng(seed).normal(size=(150, 3))
    points = points.round() if with_ties else points
    distances, chosen = cdist(points, points, "sqeuclidean"), [seed % 150]
    while len(chosen) < 120:
        gaps = distances[chosen].min(axis=0)
        gaps[chosen] = -1
        chosen.append(int(gaps.argmax()))
    assert farthest_points(points, 120, chosen[0]).tolist() == chosen


@given(seeds, st.sampled_from([(1, 1, 1), (2, 2, 1), (2, 1, 1), (3, 2, 1)]))
def test_the_pca_frame_moves_with_the_points_even_where_spreads_tie(seed, size):
    points, pose = box("", size, (1, 2, 3)).vertices, random_poses(1, seed)[0]
    (origin, basis), (moved_origin, moved_basis) = (
        pca_frame(points),
        pca_frame(transform(points, pose)),
    )
    np.testing.assert_allclose(transform(origin[None], pose)[0], moved_origin, atol=1e-12)
    np.testing.assert_allclose(rotation_matrix(pose[3:]) @ basis, moved_basis, atol=1e-9)
    assert np.linalg.det(basis) == pytest.approx(1)


@given(seeds)
def test_poses_compose_and_invert(seed):
    (first, second), points = random_poses(2, seed), BRACKET.parts[0].vertices
    both = transform(points, compose(second, first))
    np.testing.assert_allclose(both, transform(transform(points, first), second), atol=1e-12)
    np.testing.assert_allclose(
        transform(both, invert(second)), transform(points, first), atol=1e-12
    )


class NeverLucky:
    def permutation(self, count):
        return np.arange(count)[::-1]

    def uniform(self, low, high, size):
        return np.zeros(size)


def test_boxes_that_find_no_place_stand_in_a_grid():
    offsets = place_boxes(-np.ones((3, 3)), np.ones((3, 3)), NeverLucky())
    np.testing.assert_allclose(offsets, [[-1.01, 1.01, 1], [1.01, -1.01, 1], [-1.01, -1.01, 1]])


@given(seeds, st.integers(1, 12))
def test_scattered_boxes_keep_their_gap(seed, count):
    rng = np.random.default_rng(seed)
    low, high = -rng.random((count, 3)), rng.random((count, 3))
    offsets = place_boxes(low, high, rng)
    low, high = (low + offsets)[:, :2], (high + offsets)[:, :2]
    for i, j in combinations(range(count), 2):
        assert np.maximum(low[i] - high[j], low[j] - high[i]).max() >= MIN_GAP - 1e-12
    np.testing.assert_allclose(low.min(axis=0), -high.max(axis=0))


TRIANGLE = np.array([[0, 1, 2]])


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (Part("x", np.full((3, 3), np.nan), TRIANGLE), "'x' has a vertex that is NaN"),
        (Part("x", np.eye(3), TRIANGLE + 1), "missing vertex"),
        (Part("x", np.ones((3, 3)), TRIANGLE), "no triangle with any area"),
        (Part("x", np.eye(3), TRIANGLE[:0]), "no triangle with any area"),
        (Part("x", np.eye(3) * [1, 1e-12, 1e-12], TRIANGLE), "'x': its points lie on one line"),
        (Part("x", np.eye(3), TRIANGLE * 1.0), "whole-number faces"),
        (BRACKET.parts[0], "2 parts have the id 'base'"),
    ],
)
def test_a_bad_part_is_named(part, message):
    with pytest.raises(InputError, match=message):
        prepare(replace(BRACKET, parts=(*BRACKET.parts, part)))
