"""The scene under any sequence of calls."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from assemblyworld.assembly import Assembly, Part
from assemblyworld.geometry import transform
from assemblyworld.objects.catalogue import STOOL, box_part
from assemblyworld.preparation import prepare
from assemblyworld.scene import Scene, call_tool
from assemblyworld.scene.shapes import shapes_of
from assemblyworld.scoring import score_task
from assemblyworld.scoring.progress import progress
from assemblyworld.task import object_id

TASK = prepare(STOOL)
IDS = [object_id(part) for part in range(4)]
FIRST_GROUP = f"group-{TASK.episode_id}-1"


def numbers(count, reach):
    return st.lists(st.floats(-reach, reach), min_size=count, max_size=count)


def call(name, optional=None, **required):
    return st.tuples(st.just(name), st.fixed_dictionaries(required, optional=optional))


def motions(ids):
    space = {"space": st.sampled_from(["world", "camera"])}
    return call("translate_objects", space, ids=ids, delta=numbers(3, 5)) | call(
        "rotate_objects", space | {"pivot": numbers(3, 5)}, ids=ids, angles=numbers(3, 720)
    )


some_ids = st.lists(st.sampled_from([*IDS, FIRST_GROUP]), min_size=1, unique=True)
looks = call("move_camera", {"yaw": st.floats(-180, 180), "pitch": st.floats(-85, 85)})
calls = st.one_of(
    motions(some_ids),
    looks,
    call("set_object_pose", id=st.sampled_from(IDS), quaternion=numbers(4, 9)),
    call("group_objects", ids=some_ids),
    call("ungroup_objects", ids=some_ids),
)
junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from([*IDS, "", "1"]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=4,
)


def played(sequence, scene=None):
    scene = scene or Scene(TASK)
    for name, arguments in sequence:
        call_tool(scene, name, arguments)
    return scene


def clouds(scene):
    return transform(TASK.points[:, :8], scene.poses)


@given(st.lists(calls, max_size=12))
def test_edits_are_rigid(sequence):
    scene = played(sequence)
    assert np.linalg.norm(scene.poses[:, 3:], axis=1) == pytest.approx(1)
    drawn = TASK.points[:, :8] @ scene.rotations.swapaxes(1, 2) + scene.poses[:, None, :3]
    np.testing.assert_allclose(drawn, clouds(scene), atol=1e-9)
    for before, after in zip(TASK.points[:, :8], drawn, strict=True):
        assert pdist(after) == pytest.approx(pdist(before))
        assert np.linalg.det(after[1:4] - after[0]) == pytest.approx(
            np.linalg.det(before[1:4] - before[0])
        )


@given(st.lists(motions(st.just([FIRST_GROUP])) | looks, min_size=1, max_size=8))
def test_a_group_keeps_its_shape_and_leaves_the_rest(sequence):
    scene = played([("rotate_objects", {"ids": IDS[:1], "angles": [10, 20, 30]})])
    before = clouds(scene)
    after = clouds(played([("group_objects", {"ids": IDS[:3]}), *sequence], scene))
    assert scene.index == len(sequence) + 2
    assert pdist(np.vstack(after[:3])) == pytest.approx(pdist(np.vstack(before[:3])))
    assert (after[3] == before[3]).all()


@given(st.lists(calls, max_size=4), calls, st.data())
@settings(max_examples=150)
def test_a_failed_call_changes_nothing(sequence, good, data):
    scene, (name, arguments) = played(sequence), good
    spoilt = arguments | {data.draw(st.sampled_from([*arguments, "extra"])): data.draw(junk)}
    before = call_tool(scene, "get_state"), scene.group_counter, scene.moved
    reply = call_tool(scene, name, spoilt)
    if "error" in reply:
        assert reply["code"] == "invalid_argument"
        assert (call_tool(scene, "get_state"), scene.group_counter, scene.moved) == before
    else:
        assert reply["index"] == before[0]["index"] + 1
        assert np.isfinite(scene.poses).all()


@given(st.lists(motions(st.just(IDS)) | looks, min_size=1, max_size=5))
@settings(max_examples=10)
def test_a_perfect_assembly_stays_perfect_under_any_global_motion(sequence):
    scene = played(sequence, Scene(TASK, TASK.gt_poses))
    score = score_task(TASK, scene.poses)
    assert (score.sr, score.scd) == (1, pytest.approx(0, abs=1e-9))
    assert progress(scene) == pytest.approx(1)


def test_a_part_that_came_back_has_moved_and_an_idle_edit_is_no_move():
    shifts = [(IDS[0], 1), (IDS[0], -1), (IDS[1], 0)]
    scene = played(("translate_objects", {"ids": [i], "delta": [x, 0, 0]}) for i, x in shifts)
    call_tool(scene, "set_object_pose", {"id": IDS[2], "quaternion": [-1, 0, 0, 0]})
    assert (scene.moved, scene.index) == ([True, False, False, False], 4)


def test_shapes_are_exact_however_a_part_is_triangulated():
    plain = box_part("a", (4, 1, 1), (0, 0, 0))
    uneven = trimesh.remesh.subdivide(plain.vertices, plain.faces, face_index=[0, 1, 4])
    cone = trimesh.creation.cone(0.5, 2, sections=256)
    parts = plain, Part("b", *uneven), Part("c", cone.vertices, cone.faces)
    task = prepare(Assembly("test", "shapes", parts))
    shapes = shapes_of(task)
    unit = shapes.extents[0, 0] / 2
    # A square section has no principal axes of its own; it must still come out square.
    np.testing.assert_allclose(shapes.extents[:2] / unit, [[2, 0.5, 0.5]] * 2, atol=1e-9)
    assert shapes.areas[:2] / unit**2 == pytest.approx(18)
    assert shapes.spreads[:2, 0] / unit == pytest.approx(np.sqrt((16 * 4 / 3 + 2 * 4) / 18))
    np.testing.assert_allclose(shapes.skews[:2], 0, atol=1e-9)
    assert np.linalg.det(shapes.axes) == pytest.approx(1)
    along = (task.parts[2].vertices - shapes.centroids[2]) @ shapes.axes[2][:, 0]
    assert along.max() > -2 * along.min()  # the first axis points to the tip
