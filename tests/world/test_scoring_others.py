"""The robust score and the anchor protocol, on assemblies whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assemblyworld.assembly import Assembly
from assemblyworld.geometry import compose, identity_poses, pose_of
from assemblyworld.preparation import prepare
from assemblyworld.scoring import anchor_score, robust_score
from assemblyworld.scoring.anchor import _euler, share_samples
from tests.recordings import needs_recordings
from tests.world import golden, shapes
from tests.world.shapes import box, exchanged, random_poses, shifted, target_centres, turned

BRACKET, SHELF, STOOL = map(prepare, (shapes.BRACKET, shapes.SHELF, shapes.STOOL))
BOARD, LEFT, RAIL, RIGHT = range(4)


def verdict(task, poses):
    score = robust_score(task, poses)
    return score.pa, score.sr, score.interpenetrating, score.floating


def test_a_stray_part_costs_only_itself():
    assert verdict(SHELF, shifted(SHELF.gt_poses, RAIL, [20, 0, 0])) == (0.75, 0, (), (RAIL,))


def test_the_scatter_scores_nothing():
    score = robust_score(SHELF, identity_poses(4))
    assert (score.pa, score.placed, len(score.floating)) == (0, {}, 3)


def test_parts_that_fit_without_having_been_arranged_earn_nothing():
    lucky = replace(SHELF, gt_poses=identity_poses(4))
    assert robust_score(lucky, np.repeat(random_poses(1, 0), 4, axis=0)).pa == 0


def test_congruent_panels_may_change_places():
    score = robust_score(SHELF, exchanged(SHELF, SHELF.gt_poses, LEFT, RIGHT))
    assert (score.sr, score.interpenetrating, score.floating) == (1, (), ())


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_round_parts_may_be_spun_flipped_and_exchanged_all_at_once(seed):
    poses, rng = STOOL.gt_poses, np.random.default_rng(seed)
    for part in range(4):
        poses = turned(STOOL, poses, part, [180, 0, 0])
        poses = turned(STOOL, poses, part, [0, 0, rng.uniform(0, 360)])
    poses = compose(random_poses(1, seed), exchanged(STOOL, poses, 0, 1))
    assert verdict(STOOL, poses) == (1, 1, (), ())


def test_two_parts_cannot_share_a_place():
    centres = target_centres(SHELF)
    poses = shifted(SHELF.gt_poses, LEFT, centres[RIGHT] - centres[LEFT])
    assert verdict(SHELF, poses) == (0.75, 0, (LEFT, RIGHT), ())


def test_a_small_part_must_point_the_right_way_and_may_be_sunk_by_design():
    pin = box("pin", (0.04, 0.04, 0.3), (-1, 0, 0.3))
    task = prepare(Assembly("tests", "pinned", (*shapes.BRACKET.parts, pin)))
    assert verdict(task, task.gt_poses) == (1, 1, (), ())
    assert verdict(task, turned(task, task.gt_poses, 1, [90, 0, 0])) == (2 / 3, 0, (1,), ())


def test_distractors_are_in_neither_score():
    task, poses = replace(SHELF, distractors=(BOARD,)), shifted(SHELF.gt_poses, BOARD, [5, 0, 0])
    assert robust_score(task, poses).placed == {LEFT: LEFT, RAIL: RAIL, RIGHT: RIGHT}
    assert anchor_score(task, poses).pa == 1


@needs_recordings
@pytest.mark.parametrize(
    ("number", "official", "robust"), [(3, 1, 0), (10, 0, 0.8), (13, 2 / 3, 1)]
)
def test_the_robust_score_mends_the_recorded_misjudgements(number, official, robust):
    case, shape = golden.load_case(number)
    assert case["expected"]["PA"] == official
    assert robust_score(prepare(golden.source_assembly(shape)), case["poses"]).pa == robust


def test_the_anchor_undoes_a_global_motion():
    score = anchor_score(BRACKET, compose(random_poses(1, 0), BRACKET.gt_poses))
    assert (score.pa, score.anchor) == (1, 0)
    assert (score.re, score.te, score.cd) == pytest.approx((0, 0, 0), abs=1e-5)


@pytest.mark.parametrize(("size", "unit"), [(1, 4), (0.1, 1)])  # the base's length, or at least 1
def test_translation_error_is_in_the_protocols_unit(size, unit):
    parts = tuple(replace(part, vertices=part.vertices * size) for part in shapes.BRACKET.parts)
    task = prepare(replace(shapes.BRACKET, parts=parts))
    score = anchor_score(task, shifted(task.gt_poses, 1, [0, 0, 3 / task.source_scale]))
    assert score.pa == 0.5
    assert score.te == pytest.approx(100 * (3 / unit) / np.sqrt(3) / 2)  # RMS of 3, mean of 2


def test_rotation_error_wraps_and_chamfer_weighs_parts_alike():
    wanted, found = (
        Rotation.from_euler("XYZ", [[0, 0, 0], [10, 20, z]], True) for z in (170, -160)
    )
    gt_poses, poses = (pose_of(turns.as_matrix(), np.zeros((2, 3))) for turns in (wanted, found))
    score = anchor_score(replace(BRACKET, gt_poses=gt_poses), poses)
    assert score.re == pytest.approx(30 / np.sqrt(3) / 2)
    far = anchor_score(BRACKET, shifted(BRACKET.gt_poses, 1, [0, 0, 4000 / BRACKET.source_scale]))
    assert far.cd == pytest.approx(1000 * 1000**2 / 2, rel=1e-3)


def test_euler_angles_rebuild_their_rotation_at_the_poles_too():
    turns = Rotation.from_euler("XYZ", [[10, 20, 30], [40, 90, 15], [40, -90, 15]], degrees=True)
    angles = _euler(pose_of(turns.as_matrix(), np.zeros((3, 3))))
    rebuilt = Rotation.from_euler("XYZ", angles, degrees=True)
    np.testing.assert_allclose(rebuilt.as_matrix(), turns.as_matrix(), atol=1e-7)


def test_samples_are_shared_by_area_with_a_floor():
    assert share_samples(np.array([1.0, 3.0, 1e-9])) == [1254, 3726, 20]
