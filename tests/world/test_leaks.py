"""What an agent is shown says nothing of the answer beyond the reference that was asked for."""

import json

import gymnasium as gym
import pytest

from tests.recordings import WORLD_RECORDINGS, needs_recordings
from tests.world import shapes

CUSTOM = "AssemblyWorld-Custom-v1"


@pytest.mark.parametrize("reference", ["final-image", "manualbook"])
@pytest.mark.parametrize("colours", [None, True])
def test_a_reference_is_the_same_whatever_colours_the_scene_has(reference, colours):
    plain, coloured = (
        gym.make(CUSTOM, reference=reference, colours=each).unwrapped for each in (False, colours)
    )
    seen, also = (env.reset(options={"instance": 0})[0] for env in (plain, coloured))
    assert (seen["view"] != also["view"]).any()
    assert (seen["reference"] == also["reference"]).all()
    page = "read_manual_page", {"page": 1}
    assert plain.call(*page) == coloured.call(*page)


def all_that_is_said(env_id, options=None, **keywords):
    env = gym.make(env_id, observation="state", reference="none", **keywords).unwrapped
    env.reset(options=options or {"instance": 0})
    calls = [(name, {}) for name in ("get_scene", "list_objects", "get_state", "start_episode")]
    calls += [("get_object", {"id": name}) for name in ("part-0001", "part-0099")]
    calls += [("group_objects", {"ids": ["part-0001", "part-0002"]})]
    said = json.dumps([env.instructions, env.tools, *(env.call(*call) for call in calls)])
    return env, said.lower()


@pytest.mark.parametrize(
    "options",
    [{"instance": 0}, {"task": "furniture-easy-test/01"}, {"task": "builtin-furniture-none/01"}],
)
def test_no_reply_names_the_design(options):
    env, said = all_that_is_said("AssemblyWorld-Furniture-easy-v1", options)
    assert env.call("get_scene")["name"] == "Scene"
    assert "furniture" not in said


@pytest.mark.parametrize("variant", [None, "distractor"])
@pytest.mark.parametrize("packed", [False, True])
def test_no_reply_names_a_users_object_or_its_parts(packed, variant, tmp_path, assembly):
    source = shapes.write_parts(tmp_path / "stool", shapes.STOOL)
    if packed:
        assert assembly("world import stool --out package")[0] == 0
    env, said = all_that_is_said(CUSTOM, task="package" if packed else source, variant=variant)
    assert not [word for word in ("stool", "leg0", "seat") if word in said]
    names = [part["name"] for part in env.call("list_objects")["objects"]]
    assert names == [f"Part {k + 1}" for k in range(4 + bool(variant))]


@needs_recordings
def test_the_originals_own_tasks_answer_as_they_do_in_the_original():
    package = WORLD_RECORDINGS / "format_sample" / "package"
    env, _ = all_that_is_said(CUSTOM, {"task": "furniture-manualbook/Table/table5"}, task=package)
    scene = env.call("get_scene")
    assert (scene["name"], scene["objects"][0]["name"]) == ("golden / Table/table5", "Part 00")
