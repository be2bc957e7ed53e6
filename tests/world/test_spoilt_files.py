"""Whatever happens to a file, its reader gives the right result or an `InputError`."""

import json
import shutil
import struct
from contextlib import suppress

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assembly_suite import InputError
from assembly_suite.recording import read_recording, replay
from assemblyworld.meshes.formats import read_mesh, read_scene
from assemblyworld.packages.archive import parse_archive
from assemblyworld.packages.packing import write_package
from assemblyworld.sources import open_tasks
from baselines.world.attempts import read_attempt, recorded_archive
from baselines.world.catalogue import Catalogue
from tests.faults import altered, damaged
from tests.world import cad
from tests.world.shapes import BRACKET, write_parts
from tests.world.test_files import GLB, OBJ, STL, TEXT_STL, glb_with, ply, saved
from tests.world.test_files_packages import TASK, change, repacked

MESHES = {
    "a.obj": OBJ.encode(),
    "text.ply": ply("ascii"),
    "binary.ply": ply("binary_little_endian"),
    "text.stl": TEXT_STL.encode(),
    "binary.stl": STL,
}
SPELLINGS = st.sampled_from(["{!r}", "{:+.17e}", "{:.17E}", "{:025.17g}"])
TRIANGLES = st.lists(st.floats(-1e6, 1e6), min_size=9, max_size=9)
FORMS = {
    "a.obj": "# é\nv {}\nv {}\nv {}\nf 1 2 3\n",
    "a.stl": "solid é\nfacet\nouter loop\n" + "vertex {}\n" * 3 + "endloop\nendfacet\nendsolid",
    "a.ply": "ply\nformat ascii 1.0\ncomment é\nelement vertex 3\n"
    + "".join(f"property double {axis}\n" for axis in "xyz")
    + "element face 1\nproperty list uchar int vertex_index\nend_header\n{}\n{}\n{}\n3 0 1 2\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("spoilt"), BRACKET)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    path = tmp_path_factory.mktemp("spoilt") / "package"
    write_package(path, [("bracket", TASK)], 0, 0)
    change(path, "benchmark.json", b'"version":2', b'"version":1')  # whose JSON has no hashes
    return path


@pytest.fixture(scope="module")
def recording(package):
    env = gym.make("AssemblyWorld-Custom-v1", task=package, observation="state").unwrapped
    env.reset(seed=0)
    env.call("translate_objects", {"ids": ["part-0001"], "delta": [1, 2, 3]})
    return env.recording()


def assert_sound(mesh):
    assert np.isfinite(mesh.vertices).all()
    assert set(mesh.faces.ravel()) == set(range(len(mesh.vertices)))


@pytest.mark.parametrize("name", FORMS)
@given(
    TRIANGLES,
    SPELLINGS,
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", "\r\n", " \n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
)
def test_a_triangle_is_read_however_it_is_saved(folder, name, numbers, spelling, gap, end, coding):
    corners = np.reshape(numbers, (3, 3)).tolist()
    text = FORMS[name].format(*(gap.join(map(spelling.format, corner)) for corner in corners))
    vertices, faces = read_mesh(saved(folder, name, text.replace("\n", end).encode(coding)))
    assert vertices[faces].tolist() == [corners]


@pytest.mark.parametrize("name", MESHES)
@settings(max_examples=100)
@given(st.data())
def test_a_damaged_mesh(folder, name, data):
    with suppress(InputError):
        assert_sound(read_mesh(saved(folder, name, data.draw(damaged(MESHES[name])))))


@given(st.lists(st.tuples(*[st.integers(-2, 2)] * 3), min_size=4, max_size=9))
def test_any_polygon_gives_its_number_of_triangles(folder, corners):
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in corners)
    text += "f " + " ".join(str(k + 1) for k in range(len(corners)))
    assert len(read_mesh(saved(folder, "a.obj", text)).faces) == len(corners) - 2


@given(altered(json.loads(GLB[20:][: struct.unpack_from("<I", GLB, 12)[0]])))
def test_an_altered_scene(folder, document):
    with suppress(InputError):
        for node in read_scene(saved(folder, "a.glb", glb_with(**document))).values():
            assert_sound(node.mesh)
            assert node.placement.shape == (4, 4)


@settings(max_examples=100)
@given(damaged(cad.model(f'<object id="1">{cad.MESH}</object>', cad.copy("item", 1)).encode()))
def test_a_damaged_3mf(folder, model):
    with suppress(InputError):
        for node in read_scene(saved(folder, "a.3mf", cad.three_mf(model))).values():
            assert_sound(node.mesh)


PART = {"id": "a", "file": "base.obj", "scale": [1, 2, 3], "quaternion": [1, 0, 0, 1]}


@given(
    altered(
        {
            "name": "b",
            "up": "Y",
            "parts": [PART, PART | {"id": "b"}],
            "steps": [["a"]],
            "instruction": "Go.",
        }
    )
)
def test_an_altered_description(folder, document):
    with suppress(InputError):
        (task,) = open_tasks(saved(folder, "b.json", json.dumps(document))).values()
        assert np.isfinite(task.points).all() and np.isfinite(task.gt_poses).all()


@given(
    altered({"task": "imported/bracket", "poses": {"base": [0, 0, 0, 1, 0, 0, 0], "post": [1] * 7}})
)
def test_an_altered_pose_file(folder, package, document):
    path = saved(folder, "poses.json", json.dumps(document))
    with suppress(InputError):
        poses = read_attempt(path, Catalogue(str(package))).poses
        assert np.linalg.norm(poses[:, 3:], axis=1) == pytest.approx([1, 1])


@pytest.mark.parametrize("name", ["benchmark.json", "config.json", "pages.json", "evaluation.json"])
@settings(max_examples=25)
@given(st.data())
def test_an_altered_package(package, name, data):
    (path,) = package.rglob(name)
    content = path.read_bytes()
    document = json.loads(content)
    if "points" in document:  # a few are quicker to draw from
        document["points"] = {part: points[:3] for part, points in document["points"].items()}
    path.write_text(json.dumps(data.draw(altered(document))))
    try:
        with suppress(InputError):
            (task,) = open_tasks(package).values()
            np.testing.assert_array_equal(task.parts[0].vertices, TASK.parts[0].vertices)
    finally:
        path.write_bytes(content)


@pytest.mark.parametrize("number", ["NaN", "1e999"])
def test_a_number_that_json_lacks_in_a_package(package, tmp_path, number):
    (path,) = shutil.copytree(package, tmp_path / "copy").rglob("config.json")
    path.write_text(path.read_text().replace('"identity":{', f'"identity":{{"x":{number},'))
    with pytest.raises(InputError, match=r"config.json: is damaged: it holds NaN"):
        open_tasks(tmp_path / "copy")["imported/bracket"]


def test_a_number_that_json_lacks_in_a_refused_call(recording, tmp_path):
    env = replay(recording).unwrapped
    env.call("move_camera", {"yaw": "far"})
    env.recording().save(path := tmp_path / "a.jsonl")
    path.write_text(path.read_text().replace('"yaw": "far"', '"yaw": NaN'))
    with pytest.raises(InputError, match=r"a.jsonl: is damaged: it holds NaN"):
        recorded_archive(read_recording(path))


@given(st.data())
def test_a_damaged_archive_gives_its_own_states_or_none(recording, data):
    content = recorded_archive(recording)
    with suppress(InputError):
        states = parse_archive(data.draw(damaged(content)), "it.zip").states()
        assert states[1][0].tolist() == [1, 2, 3, 1, 0, 0, 0]


@given(
    altered({"kind": "initial", "index": 0}),
    altered({"timestamp": "2026-01-01T00:00:00Z", "state_index": 0}),
)
def test_an_archive_with_altered_lines(folder, package, frame, call):
    lines = {"frames.jsonl": json.dumps(frame).encode(), "calls.jsonl": json.dumps(call).encode()}
    for name, line in lines.items():
        path = saved(folder, "a.zip", repacked({name: line}, rehash=True))
        with suppress(InputError):
            poses = read_attempt(path, Catalogue(str(package)), seconds=1).poses
            assert poses.tolist() == [[0, 0, 0, 1, 0, 0, 0]] * 2


@given(st.data())
def test_an_altered_recording(folder, recording, data):
    lines = [record.model_dump() for record in (recording.header, *recording.calls)]
    text = "".join(json.dumps(line) + "\n" for line in data.draw(altered(lines)))
    with suppress(InputError):
        attempt = read_attempt(saved(folder, "a.jsonl", text), Catalogue(None))
        assert np.isfinite(attempt.poses).all()
