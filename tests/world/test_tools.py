"""The tools' conventions and errors, worked out by hand."""

import base64
import dataclasses
import io
import json

import jsonschema
import numpy as np
import pytest
from PIL import Image

from assembly_suite.raster import Camera
from assemblyworld.geometry import transform
from assemblyworld.objects.catalogue import STOOL
from assemblyworld.preparation import prepare
from assemblyworld.scene import Scene, call_tool
from assemblyworld.scene.tools import TOOLBOX
from assemblyworld.task import Page

TASK = prepare(STOOL)
A, B, C, D = (f"part-000{k}" for k in range(1, 5))
ONE_OF_EACH = {
    "start_episode": {"task": "a stool"},
    "list_objects": {},
    "get_object": {"id": A},
    "get_scene": {},
    "get_state": {},
    "capture_scene": {},
    "move_camera": {"yaw": 10},
    "translate_objects": {"ids": [A], "delta": [1, 0, 0]},
    "rotate_objects": {"ids": [A], "angles": [0, 0, 5], "pivot": [1, 1, 1]},
    "set_object_pose": {"id": B, "position": [0, 1, 0]},
    "group_objects": {"ids": [A, B]},
    "ungroup_objects": {"ids": [f"group-{TASK.episode_id}-1"]},
    "read_manual_page": {"page": 1},
}
PAGES = [Page(b"as stored", "image/webp")]


@pytest.fixture
def scene():
    """The camera looks along +Y, so that right is +X and up is +Z."""
    scene = Scene(TASK)
    scene.camera = Camera((0, -4, 0), (0, 0, 0))
    return scene


def test_every_tool_has_a_schema_and_a_json_reply(scene):
    tools = TOOLBOX.describe()
    assert [tool["name"] for tool in tools] == list(ONE_OF_EACH)
    for tool in tools:
        name, schema, index = tool["name"], tool["input_schema"], scene.index
        jsonschema.validate(ONE_OF_EACH[name], schema)
        assert "null" not in json.dumps(schema)
        assert (schema["additionalProperties"], bool(tool["description"])) == (False, True)
        reply = call_tool(scene, name, ONE_OF_EACH[name], PAGES)
        assert "error" not in reply
        assert json.loads(json.dumps(reply, allow_nan=False)) == reply
        assert scene.index - index == (not tool["read_only"] and name != "start_episode")


def test_no_reply_depends_on_the_answer():
    other = dataclasses.replace(TASK, gt_poses=TASK.gt_poses[::-1], points=TASK.points[::-1])
    ours, theirs = Scene(TASK), Scene(other)
    for call in ONE_OF_EACH.items():
        assert call_tool(ours, *call) == call_tool(theirs, *call)


def test_camera_space_is_right_up_and_into_the_picture(scene):
    call_tool(scene, "translate_objects", {"ids": [A], "delta": [1, 2, 3], "space": "camera"})
    call_tool(scene, "rotate_objects", {"ids": [B], "angles": [0, 0, 90], "space": "camera"})
    assert scene.poses[0, :3] == pytest.approx([1, 3, 2])
    assert scene.poses[1, 3:] == pytest.approx([0.5**0.5, 0, 0.5**0.5, 0])


def test_turns_go_in_order_about_the_pivot(scene):
    call_tool(scene, "rotate_objects", {"ids": [A], "angles": [90, 0, 90], "pivot": [1, 0, 0]})
    assert transform(np.array([[1.0, 0, 1]]), scene.poses[0])[0] == pytest.approx([2, 0, 0])


def test_the_default_pivot_is_the_mean_position(scene):
    call_tool(scene, "set_object_pose", {"id": A, "position": [2, 0, 0]})
    call_tool(scene, "rotate_objects", {"ids": [A, B], "angles": [0, 0, 90]})
    np.testing.assert_allclose(scene.poses[:2, :3], [[1, 1, 0], [1, -1, 0]], atol=1e-12)


def test_a_set_quaternion_is_normalised_and_keeps_its_sign_and_the_position(scene):
    call_tool(scene, "set_object_pose", {"id": A, "position": [1, 2, 3]})
    call_tool(scene, "set_object_pose", {"id": A, "quaternion": [-3, 0, 4, 0]})
    assert scene.poses[0] == pytest.approx([1, 2, 3, -0.6, 0, 0.8, 0])


@pytest.mark.parametrize(
    ("move", "position", "target"),
    [
        ({"yaw": 90}, (4, 0, 0), (0, 0, 0)),
        ({"pitch": 30, "zoom": 2}, (0, -(48**0.5), -4), (0, 0, 0)),
        ({"yaw": 90, "right": 1, "up": 2}, (5, 0, 2), (1, 0, 2)),
    ],
)
def test_camera_moves(scene, move, position, target):
    call_tool(scene, "move_camera", move)
    assert scene.camera.position + scene.camera.target == pytest.approx(position + target)


def test_the_camera_stops_short_of_the_pole_and_of_its_target(scene):
    for _ in range(6):
        call_tool(scene, "move_camera", {"pitch": -85, "zoom": 0.25})
    assert scene.camera.position == pytest.approx((0, -0.01 * np.sin(0.02), 0.01 * np.cos(0.02)))


def test_endless_zooming_out_is_refused_before_it_overflows(scene):
    replies = [call_tool(scene, "move_camera", {"zoom": 4}) for _ in range(30)]
    assert replies[-1]["code"] == "invalid_argument"
    assert "content" in call_tool(scene, "capture_scene")


def test_groups_dissolve_when_they_overlap_and_never_reuse_an_id(scene):
    first = call_tool(scene, "group_objects", {"ids": [B, A], "name": "pair"})["result"]
    call_tool(scene, "translate_objects", {"ids": [first["id"], A], "delta": [1, 0, 0]})
    call_tool(scene, "translate_objects", {"ids": [B], "delta": [1, 0, 0]})
    assert scene.poses[:, 0].tolist() == [1, 2, 0, 0]
    second = call_tool(scene, "group_objects", {"ids": [C, B], "name": ""})["result"]
    assert second == {"id": first["id"][:-1] + "2", "name": "Group", "members": [C, B]}
    for name, arguments in [
        ("ungroup_objects", {"ids": [second["id"], first["id"]]}),
        ("get_object", {"id": second["id"]}),
    ]:
        assert call_tool(scene, name, arguments)["code"] == "invalid_argument"
    assert call_tool(scene, "list_objects")["groups"] == [second]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("translate_object", {}, "Did you mean 'translate_objects'"),
        (None, {}, "Unknown tool"),
        ("get_state", [1], "expected keys"),
        ("get_state", {"verbose": True}, "Unknown key"),
        ("get_object", {"id": "part-1"}, "Unknown object: part-1"),
        ("translate_objects", {"ids": [A, "E"], "delta": [1, 0, 0]}, "Unknown object: E"),
        ("translate_objects", {"ids": [A, A], "delta": [1, 0, 0]}, "twice"),
        ("translate_objects", {"ids": [], "delta": [1, 0, 0]}, "ids"),
        ("translate_objects", {"ids": A, "delta": [1, 0, 0]}, "ids"),
        ("translate_objects", {"ids": [A], "delta": [1, 0]}, "delta"),
        ("translate_objects", {"ids": [A], "delta": [1, "0", 0]}, "delta[1]"),
        ("translate_objects", {"ids": [A], "delta": [1, 0, True]}, "delta[2]"),
        ("translate_objects", {"ids": [A], "delta": [np.nan, 0, 0]}, "finite"),
        ("translate_objects", {"ids": [A], "delta": [1e300, 0, 0]}, "within"),
        ("translate_objects", {"ids": [A], "delta": [1, 0, 0], "space": "local"}, "space"),
        ("rotate_objects", {"ids": [A], "angles": [1, 0, 0], "pivot": None}, "leave it out"),
        ("set_object_pose", {"id": A}, "a position, a quaternion or both"),
        ("set_object_pose", {"id": A, "position": [1, 1, 1], "quaternion": [0] * 4}, "zero"),
        ("move_camera", {"yaw": 181}, "yaw"),
        ("move_camera", {"pitch": -86}, "pitch"),
        ("move_camera", {"zoom": 0.2}, "zoom"),
        ("group_objects", {"ids": [A]}, "two parts"),
        ("group_objects", {"ids": [A, B], "name": "x" * 201}, "name"),
        ("ungroup_objects", {"ids": [A]}, "Unknown group"),
    ],
)
def test_bad_calls_are_answered(scene, name, arguments, message):
    before, reply = call_tool(scene, "get_state"), call_tool(scene, name, arguments)
    assert (list(reply), reply["code"]) == (["error", "code"], "invalid_argument")
    assert message in reply["error"]
    assert call_tool(scene, "get_state") == before


def test_the_tools_of_physics_are_disabled(scene):
    assert call_tool(scene, "apply_force", {"id": A})["code"] == "disabled"


def test_a_capture_has_the_original_size_and_colours():
    reply = call_tool(Scene(TASK), "capture_scene")
    image = Image.open(io.BytesIO(base64.b64decode(reply["content"][0]["data"])))
    pixels = np.array(image).astype(int)
    assert (image.format, image.size, list(pixels[0, 0])) == ("PNG", (1024, 768), [24, 24, 37])
    lens = {"pixelRatio": 1, "fovy": 38, "near": 0.01, "far": 1000}
    assert reply["render"] == {"width": 1024, "height": 768, **lens}
    assert (pixels[..., 0] > 100).mean() > 0.02
    assert np.ptp(pixels, axis=2).max() < 40  # no part has a colour of its own


def test_pages_come_in_their_own_format(scene):
    (block,) = call_tool(scene, "read_manual_page", {"page": 1}, PAGES)["content"]
    assert (block["mimeType"], base64.b64decode(block["data"])) == ("image/webp", b"as stored")
    for page in (0, 2, "1"):
        assert call_tool(scene, "read_manual_page", {"page": page}, PAGES)["isError"]
