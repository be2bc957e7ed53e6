"""The measure of progress that the reward is the gain in."""

import dataclasses

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assemblyworld.assembly import Assembly, Part
from assemblyworld.geometry import compose, invert, pose_of
from assemblyworld.preparation import prepare
from assemblyworld.rl.example import block
from assemblyworld.rl.reward import progress
from assemblyworld.scene import Scene
from assemblyworld.scene.shapes import shapes_of

CORNERS = [(-4, -2), (4, -2), (4, 2), (-4, 2)]
CONE = trimesh.creation.cone(1, 4, sections=24)
TABLE = prepare(
    Assembly(
        "test",
        "table",
        (
            *(block(f"leg{k}", (0.6, 0.6, 6), (x, y, 3)) for k, (x, y) in enumerate(CORNERS)),
            Part("spike", CONE.vertices + np.array([2, 0, 6.5]), CONE.faces),
            block("top", (10, 6, 0.5), (0, 0, 6.25)),
        ),
    )
)
SPIKE, TOP = 4, 5
SHAPES = shapes_of(TABLE)
FRAMES = pose_of(SHAPES.axes, SHAPES.centroids)  # from each part's own axes to its scattered place
seeds = st.integers(0, 2**32)


def measure(poses, task=TABLE):
    return progress(Scene(task, poses))


def motion(rotation_vector=(0, 0, 0), shift=(0, 0, 0)):
    return pose_of(Rotation.from_rotvec(rotation_vector, degrees=True).as_matrix(), shift)


def with_part(part, place=None, **local):
    """All assembled, but one part in another's place, and moved along its own axes."""
    poses, place = TABLE.gt_poses.copy(), part if place is None else place
    target = compose(poses[place], FRAMES[place])
    poses[part] = compose(compose(target, motion(**local)), invert(FRAMES[part]))
    return poses


def random_motion(rng, reach=3):
    return motion(rng.normal(0, 100, 3), rng.uniform(-reach, reach, 3))


@given(seeds)
def test_a_global_motion_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    poses = np.array([random_motion(rng, reach=1) for _ in TABLE.parts])
    assert 0 < measure(poses) < 0.6
    assert measure(compose(random_motion(rng), poses)) == pytest.approx(measure(poses))


def test_equal_parts_may_change_places():
    poses = TABLE.gt_poses.copy()
    poses[0], poses[1] = with_part(0, place=1)[0], with_part(1, place=0)[1]
    assert measure(poses) == pytest.approx(1)


@pytest.mark.parametrize(
    ("part", "turn"),
    [
        (0, (90, 0, 0)),
        (0, (0, 180, 0)),
        (TOP, (0, 0, 180)),
        (TOP, (180, 0, 0)),
        (SPIKE, (45, 0, 0)),
    ],
)
def test_a_symmetry_of_a_part_changes_nothing(part, turn):
    assert measure(with_part(part, rotation_vector=turn)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("part", "turn"), [(0, (0, 90, 0)), (TOP, (0, 0, 90)), (TOP, (90, 0, 0)), (SPIKE, (0, 180, 0))]
)
def test_any_other_turn_costs(part, turn):
    assert measure(with_part(part, rotation_vector=turn)) < 0.93


def test_it_falls_steadily_as_a_part_strays_but_the_rest_keeps_its_credit():
    values = [measure(with_part(SPIKE, shift=(d, 0, 0))) for d in (0, 0.01, 0.1, 0.5, 2, 1000)]
    assert (np.diff(values) < 0).all()
    assert values[-1] == pytest.approx(0.8 * 20 / 30, abs=1e-3)  # the pairs without the spike


def test_piling_up_and_doubling_up_do_not_pay():
    assert measure(invert(FRAMES)) < 0.45
    assert measure(with_part(0, place=1)) < 0.97


def test_a_distractor_does_not_count_and_one_part_is_done():
    strayed = with_part(SPIKE, shift=(5, 0, 0))
    assert measure(strayed, dataclasses.replace(TABLE, distractors=(SPIKE,))) == pytest.approx(1)
    assert measure(strayed, dataclasses.replace(TABLE, distractors=(0, 1, 2, 3, 4))) == 1
