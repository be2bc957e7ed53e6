"""The tools against a recorded trace of 30 calls."""

import dataclasses
import json

import numpy as np
import pytest

from assemblyworld.preparation import prepare
from assemblyworld.scene import Scene, call_tool
from tests.recordings import WORLD_RECORDINGS, needs_recordings
from tests.world.golden import load_shape, source_assembly

EPISODE_ID = "awa-307b80fb1a9482ed921d438b95f0792ef64f0abbd3190e0b5617ddcf722b14ef"


def assert_agrees(ours, theirs, key=""):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            assert_agrees(ours[name], theirs[name], name)
    elif key == "size":
        square = abs(theirs[0] - theirs[1]) < 1e-6  # any axes would do across a square leg
        assert ours[2 * square :] == pytest.approx(theirs[2 * square :], abs=1e-6)
    elif isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_agrees(*pair)
    else:
        assert ours == pytest.approx(theirs, abs=1e-9)


@needs_recordings
def test_the_trace_agrees():
    trace = json.loads((WORLD_RECORDINGS / "format_sample/table5.tool_trace.json").read_text())
    task = prepare(source_assembly(load_shape("table5")))
    scene = Scene(dataclasses.replace(task, name="golden / Table/table5", episode_id=EPISODE_ID))
    assert_agrees(call_tool(scene, "get_state")["camera"], trace["initial_camera"])
    assert len(trace["steps"]) == 30
    for step in trace["steps"]:
        assert_agrees(call_tool(scene, step["name"], step["arguments"]), step["reply"])
        assert_agrees(call_tool(scene, "get_state")["camera"], step["camera_after"])
        np.testing.assert_allclose(scene.poses, step["poses_after"], rtol=0, atol=1e-9)
