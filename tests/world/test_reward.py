"""The measure of progress that the reward is the gain in."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assemblyworld.assembly import Assembly, Part
from assemblyworld.geometry import compose, invert, pose_of
from assemblyworld.objects import id_tests
from assemblyworld.objects.catalogue import box_part
from assemblyworld.preparation import prepare
from assemblyworld.scene import Scene
from assemblyworld.scene.shapes import shapes_of
from assemblyworld.scoring import robust_score
from assemblyworld.scoring.progress import progress
from assemblyworld.sources import open_tasks
from tests.world import shapes
from tests.world.shapes import box, rod, target_centres, turned, with_copies_exchanged

CORNERS = [(-4, -2), (4, -2), (4, 2), (-4, 2)]
CONE = trimesh.creation.cone(1, 4, sections=24)
TABLE = prepare(
    Assembly(
        "test",
        "table",
        (
            *(box_part(f"leg{k}", (0.6, 0.6, 6), (x, y, 3)) for k, (x, y) in enumerate(CORNERS)),
            Part("spike", CONE.vertices + np.array([2, 0, 6.5]), CONE.faces),
            box_part("top", (10, 6, 0.5), (0, 0, 6.25)),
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
    assert measure(with_part(part, rotation_vector=turn)) < 0.8


def test_it_falls_steadily_as_a_part_strays_but_the_rest_keeps_its_credit():
    values = [measure(with_part(SPIKE, shift=(d, 0, 0))) for d in (0, 0.01, 0.1, 0.5, 2, 1000)]
    assert (np.diff(values) < 0).all()
    assert values[-1] == pytest.approx(0.75 * 4 / 5, abs=1e-3)  # all but the spike and the anchor


def test_piling_up_and_doubling_up_do_not_pay():
    assert measure(invert(FRAMES)) < 0.45
    assert measure(with_part(0, place=1)) < 0.8


def test_a_distractor_does_not_count_and_one_part_is_done():
    strayed = with_part(SPIKE, shift=(5, 0, 0))
    assert measure(strayed, dataclasses.replace(TABLE, distractors=(SPIKE,))) == pytest.approx(1)
    assert measure(strayed, dataclasses.replace(TABLE, distractors=(0, 1, 2, 3, 4))) == 1


def task_of(*parts):
    return prepare(Assembly("test", "object", parts))


def test_a_stray_anchor_costs_no_more_than_another_part():
    strays = [measure(with_part(part, shift=(1000, 0, 0))) for part in range(6)]
    assert strays == pytest.approx([0.6] * 6, abs=1e-3)


def test_each_part_that_is_brought_home_pays():
    poses, values = invert(FRAMES), []
    poses[:, :3] += np.arange(1, 7)[:, None] * 3
    for part in (TOP, SPIKE, 0, 1, 2, 3):
        poses[part] = TABLE.gt_poses[part]
        values.append(measure(poses))
    assert (np.diff(values) > 0.1).all()


def test_the_mirror_image_of_a_handed_object_is_not_the_object():
    (crank,) = open_tasks(Path(__file__).with_name("crank")).values()
    poses = crank.gt_poses.copy()
    poses[:, 0] -= 2 * target_centres(crank)[:, 0]  # a box is its own mirror image
    assert robust_score(crank, poses).sr == 0
    assert measure(poses, crank) < 0.7


def gear(name, teeth, centre):
    mesh = trimesh.creation.cylinder(1, 0.3, sections=4 * teeth)
    x, y, _ = mesh.vertices.T
    is_gap = np.rint(np.arctan2(y, x) / np.pi * 2 * teeth) % 4 < 2
    scales = np.where(is_gap[:, None], (0.6, 0.6, 1), 1)
    return Part(name, mesh.vertices * scales + centre, mesh.faces)


def united(name, *solids):
    mesh = sum(trimesh.Trimesh(solid.vertices, solid.faces) for solid in solids)
    return Part(name, np.array(mesh.vertices), np.array(mesh.faces))


def flange(name, facets):
    """Three bosses on a disc, whose rim has another number of facets."""
    spots = [(1.5 * np.cos(angle), 1.5 * np.sin(angle), 0.4) for angle in np.radians([0, 120, 240])]
    return united(name, rod("", 2, 0.3, 0, facets), *(rod("", 0.2, 0.5, spot) for spot in spots))


# Its stud is so small that it hardly changes a moment.
PLATE = united("a", box("", (6, 4, 0.3), 0), box("", (0.15, 0.15, 0.8), (1, 0.5, 0.55)))
STEM = box("stem", (1, 0.5, 1), (0, 0, -0.65))


@pytest.mark.parametrize(
    ("part", "right", "wrong"),
    [
        (box("a", (4, 4, 0.3), (0, 0, 0)), (0, 0, 90), (0, 0, 45)),
        (box("a", (1, 1, 1), (0, 0, 0.35)), np.full(3, 120 / 3**0.5), (0, 0, 30)),
        (gear("a", 6, (0, 0, 0)), (0, 0, 120), (0, 0, 30)),
        (PLATE, (0, 0, 0), (0, 0, 180)),
        (flange("a", 64), (0, 0, 120), (0, 0, 60)),
        (flange("a", 900), (0, 0, 240), (180, 0, 0)),
        (rod("a", 1, 0.3, (0, 0, 0)), (0, 0, 37), (20, 0, 0)),
        (box("a", (0.01, 0.01, 0.08), (0.2, 0, -0.11)), (180, 0, 0), (90, 0, 0)),
    ],
    ids=["square top", "cube", "gear", "stud", "flange", "fine flange", "disc", "small pin"],
)
def test_turns_that_keep_the_moments_or_move_little_are_told_from_symmetries(part, right, wrong):
    task = task_of(part, STEM, box("tip", (0.1, 0.2, 0.3), (0.4, 0.1, -1.3)))
    good, bad = (turned(task, task.gt_poses, 0, turn) for turn in (right, wrong))
    assert (measure(good, task), robust_score(task, good).sr) == (1, 1)
    assert robust_score(task, bad).sr == 0
    assert measure(bad, task) < 0.85


def balls(centres):
    mesh = trimesh.creation.icosphere(2, 0.5)
    return [Part(f"{k:02d}", mesh.vertices + at, mesh.faces) for k, at in enumerate(centres)]


CROWDS = {
    "bricks": shapes.wall(45).parts,
    "balls": balls(np.argwhere(np.ones((3, 3, 3)))[:-2]),
    "rods": [rod(f"{k:02d}", 0.2, 3, (k % 6, k // 6, k % 2)) for k in range(26)],
    "washers on one axis": [rod(f"{k:02d}", 1, 0.1, (0, 0, 0.01 * k * k)) for k in range(5, 17)],
}


@pytest.mark.parametrize("name", CROWDS)
def test_many_equal_parts_may_all_change_places_and_turn_over(name):
    task, rng = task_of(*CROWDS[name]), np.random.default_rng(0)
    count, centres = len(task.parts), target_centres(task)
    poses = task.gt_poses
    for part in range(count):
        spin = rng.choice([0, 180]) if name == "bricks" else rng.uniform(0, 360)
        poses = turned(task, poses, part, (180 * rng.integers(2), 0, 0))
        poses = turned(task, poses, part, (0, 0, spin))
    poses[:, :3] += rng.permutation(centres) - centres
    poses = compose(random_motion(rng), poses)
    assert (measure(poses, task), robust_score(task, poses).sr) == (1, 1)
    poses[0, :3] += 100
    assert measure(poses, task) == pytest.approx(0.75 * (count - 2) / (count - 1), abs=0.01)
    assert robust_score(task, poses).pa == (count - 1) / count


def disturbed(task, poses, rng):
    """One part is turned about one of its own axes, and perhaps shifted a little."""
    part, measured = rng.integers(len(poses)), shapes_of(task)
    frame = pose_of(measured.axes[part], measured.centroids[part])
    turn = np.eye(3)[rng.integers(3)] * rng.choice([180, 180, 90, 45, 15, 5])
    slip = motion(turn, rng.normal(0, rng.choice([0, 0, 0.01]), 3))
    poses = poses.copy()
    poses[part] = compose(compose(compose(poses[part], frame), slip), invert(frame))
    return poses


@settings(max_examples=12)
@given(st.sampled_from([name for name in id_tests() if "hard" not in name]), seeds)
def test_on_generated_objects_progress_nears_1_only_where_the_robust_score_succeeds(name, seed):
    task, rng = id_tests()[name], np.random.default_rng(seed)
    right = compose(random_motion(rng), with_copies_exchanged(task, rng))
    assert measure(right, task) == 1
    trials = [disturbed(task, right, rng) for _ in range(40)]
    near = [poses for poses in trials if measure(poses, task) >= 0.9]
    assert robust_score(task, min([right, *near], key=lambda poses: measure(poses, task))).sr == 1

    rough = compose(shapes.random_poses(len(right), seed, shift=0.1, turn=0.1), task.gt_poses)
    moved = compose(random_motion(rng), rough)
    assert measure(moved, task) == pytest.approx(measure(rough, task))
