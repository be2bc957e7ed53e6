"""Packages, the Hub, and episode archives in both directions."""

import io
import json
import os
import tracemalloc
import warnings
import weakref
import zipfile
from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from assembly_suite.errors import InputError
from assemblyworld.assembly import Part
from assemblyworld.packages import archive as archives
from assemblyworld.packages.archive import parse_archive
from assemblyworld.packages.export import initial_archive
from assemblyworld.packages.package import COMMIT, INDEX, REPOSITORY, official_hashes, size_of
from assemblyworld.packages.packing import write_package
from assemblyworld.preparation import prepare
from assemblyworld.reading import sha256
from assemblyworld.scene.drawing import as_png
from assemblyworld.scene.tools import instructions
from assemblyworld.scoring import score_task
from assemblyworld.sources import open_tasks
from baselines.world.attempts import recorded_archive
from tests.recordings import WORLD_RECORDINGS, needs_recordings
from tests.world import golden
from tests.world.shapes import BRACKET

SAMPLE = WORLD_RECORDINGS / "format_sample"
TABLE, SHELL = "furniture-manualbook/Table/table5", "fracture-none/00/00002"
NAME = "imported/Misc/bracket"
PAGE = as_png(np.zeros((4, 4, 3), np.uint8))
TASK = replace(
    prepare(replace(BRACKET, steps=(("post",), ("base",)))),
    instruction="Build it.",
    reference_mode="manualbook",
    pages=(PAGE,),
)


@pytest.fixture
def package(tmp_path):
    write_package(tmp_path / "package", [("Misc/bracket", TASK)], 0, 0)
    return tmp_path / "package"


def test_a_package_gives_back_the_task_bit_for_bit(package):
    tasks = open_tasks(package / "benchmark.json")
    task = tasks[NAME]
    for field in [
        "name",
        "episode_id",
        "scale_divisor",
        "source_scale",
        "groups",
        "steps",
        "instruction",
        "pages",
    ]:
        assert getattr(task, field) == getattr(TASK, field)
    np.testing.assert_array_equal(task.points, TASK.points)
    np.testing.assert_allclose(task.gt_poses, TASK.gt_poses, rtol=1e-15)
    for part, original in zip(task.parts, TASK.parts, strict=True):
        np.testing.assert_array_equal(part.vertices, original.vertices)
    assert tasks.get("other") is None
    with pytest.raises(InputError, match=f"^Unknown task.*Did you mean '{NAME}'"):
        tasks["imported/bracket"]


def change(package, file, old, new):
    (path,) = package.rglob(file)
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    return path


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("*.episode.zip", b"PK", b"KP"),
        ("task.txt", b"Build", b"Break"),
        ("page-0001.png", b"IHDR", b"RDHI"),
        ("config.json", b"0.02", b"0.03"),
        ("pages.json", b'"page":1', b'"page":2'),
        ("evaluation.json", b'"scale_divisor":', b'"scale_divisor":10'),
        ("evaluation.json", b'["base"],["post"]', b'["base","post"]'),
    ],
)
def test_every_file_of_a_package_has_a_hash(file, old, new, package):
    path = change(package, file, old, new)
    with pytest.raises(InputError, match=f"{path.name}: does not match its SHA-256"):
        open_tasks(package)[NAME]


def test_the_hashes_of_a_package_cannot_be_left_out(package):
    change(package, "benchmark.json", b'"hashes"', b'"other"')
    with pytest.raises(InputError, match="does not match its SHA-256"):
        open_tasks(package)[NAME]


STILL = b'{"base":[0,0,0,1,0,0,0],"post":[0,0,0,1,0,0,0]}'


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.json", b"0.02", b"0.03", "does not match the hash"),
        ("config.json", b'"episode":"', b'"episode":"../', "could lead out"),
        ("pages.json", b'"file":"', b'"file":"/', "could lead out"),
        ("benchmark.json", b'"data":"', b'"data":"../', "could lead out"),
        ("benchmark.json", b"evaluation-v1", b"evaluation-v2", "evaluation.protocol"),
        ("evaluation.json", b'"initial_sha256":"', b'"initial_sha256":"0', "another episode"),
        ("evaluation.json", b'"groups":[["base', b'"groups":[["bass', "Unknown part 'bass'"),
        ("evaluation.json", b'"scale_divisor":', b'"scale_divisor":NaN,"x":', "finite"),
        ("evaluation.json", b'"scale_divisor":', b'"scale_divisor":1.1,"x":', "does not fit"),
        ("evaluation.json", b'"post":[[', b'"post":[[9,9,9],[', "equal length"),
        ("evaluation.json", b'"gt_poses":', b'"gt_poses":%b,"x":' % STILL, "scattered"),
        ("evaluation.json", b"{", b"", "not valid JSON"),
    ],
)
def test_a_changed_package_of_version_1_is_refused(file, old, new, message, package):
    change(package, "benchmark.json", b'"version":2', b'"version":1')
    assert open_tasks(package)[NAME].scale_divisor == TASK.scale_divisor
    path = change(package, file, old, new)
    with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
        open_tasks(package)[NAME]


def test_the_authors_hashes_cover_the_hundred_tasks():
    kinds = Counter(name.rpartition("/")[2] for name in official_hashes())
    assert kinds == {
        "benchmark.json": 1,
        "config.json": 5,
        "evaluation.json": 100,
        "pages.json": 60,
    }


def test_a_copy_of_an_official_block_is_held_to_the_authors_hashes(package, monkeypatch):
    index = json.loads((package / "benchmark.json").read_text())
    place = {"data": "ikea-manualbook", "repo_id": "AssemblyWorld/ikea-manual"}
    index["blocks"][0] |= place | {"config_id": "prep-v1-s0-i0-823ea008b2b1"}
    (package.parent / "benchmark.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match=r"benchmark\.json: does not match"):
        open_tasks(package.parent)

    change(package, "benchmark.json", b'"version":2', b'"version":1')
    stand_in = index["hashes"] | {INDEX: sha256((package / INDEX).read_bytes())}
    monkeypatch.setattr("assemblyworld.packages.package.official_hashes", lambda: stand_in)
    assert open_tasks(package)[NAME].pages == (PAGE,)
    change(package, "evaluation.json", b'["base"],["post"]', b'["base","post"]')
    with pytest.raises(InputError, match=r"evaluation\.json: does not match"):
        open_tasks(package)[NAME]


def test_a_package_keeps_only_its_latest_tasks(tmp_path, monkeypatch):
    write_package(tmp_path / "three", [(name, TASK) for name in "abc"], 0, 0)
    monkeypatch.setattr("assemblyworld.packages.package.KEPT_BYTES", 2 * size_of(TASK))
    tasks = open_tasks(tmp_path / "three")
    seen = {name: weakref.ref(tasks[f"imported/{name}"]) for name in "abac"}
    assert [name for name, task in seen.items() if task()] == ["a", "c"]


def test_a_packages_text_is_followed_by_the_closing_request(package):
    env = gym.make("AssemblyWorld-Custom-v1", task=package, observation="state").unwrapped
    env.reset(seed=0)
    text = env.instructions
    assert text.startswith("Build it.\n\nUse these tools alone.")
    assert text.endswith(instructions("none", 0).rpartition("\n")[2])


@pytest.fixture
def snapshot(package, tmp_path):
    """As in the Hub's cache, each file is a link to a blob outside the folder."""
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate([file for file in package.rglob("*") if file.is_file()]):
        file.symlink_to(os.path.relpath(file.rename(tmp_path / "blobs" / str(number)), file.parent))
    return package


def test_the_hub_is_asked_for_the_pinned_commit_and_its_answer_is_verified(snapshot, monkeypatch):
    requests = []

    def download(repository, **options):
        requests.append((repository, options))
        return str(snapshot)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(InputError, match=r"benchmark\.json: does not match"):
        open_tasks("hub:official")
    hashes = {INDEX: sha256((snapshot / INDEX).read_bytes())}
    monkeypatch.setattr("assemblyworld.packages.package.official_hashes", lambda: hashes)
    assert open_tasks("hub:official")[NAME].pages == (PAGE,)
    assert requests[0] == (REPOSITORY, {"repo_type": "dataset", "revision": COMMIT})


def test_a_failed_download_is_explained(monkeypatch):
    def download(*_, **__):
        raise ConnectionError("no route\nand more")

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(InputError, match="cannot be downloaded: no route\nCheck the network"):
        open_tasks("hub:official")


def members_of(archive):
    return {name: archive.member(name) for name in archive.manifest["hashes"]}


def repacked(changes, rehash=False, repeat=None, **keys):
    archive = parse_archive(initial_archive(TASK), "")
    members = {k: data for k, data in (members_of(archive) | changes).items() if data is not None}
    if rehash:
        archive.manifest["hashes"] = {name: sha256(data) for name, data in members.items()}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed, warnings.catch_warnings(action="ignore"):
        packed.writestr("manifest.json", json.dumps(archive.manifest | keys))
        for name in [*members, *filter(None, [repeat])]:
            packed.writestr(name, members[name])
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *(
            (repacked({name: b""}, True), "could lead out")
            for name in ("../x", "/x", "a\\b", "C:x")
        ),
        (repacked({"extra": b""}), "'extra' is not listed"),
        (repacked({"frames.bin": None}), "'frames.bin' is missing"),
        (repacked({"calls.jsonl": b"{}"}), "calls.jsonl: does not match"),
        (repacked({}, repeat="frames.bin"), "2 members named 'frames.bin'"),
        (repacked({"frames.bin": np.full(69, np.nan).tobytes()}, True), "NaN"),
        (repacked({"frames.bin": bytes(8)}, True), "a row of 69 numbers"),
        (repacked({"frames.jsonl": b"{"}, True), "line 1: is damaged"),
        (repacked({})[:-30], "cannot be read as a ZIP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused(content, message):
    with pytest.raises(InputError, match=f"^it.zip: .*{message}"):
        parse_archive(content, "it.zip").states()


@pytest.mark.parametrize("limit", ["MAX_MESH_BYTES", "MAX_ARCHIVE_BYTES"])
def test_an_archive_is_measured_before_it_is_unpacked(limit, monkeypatch):
    monkeypatch.setattr(archives, limit, 1000)
    with pytest.raises(InputError, match="over the limit"):
        parse_archive(initial_archive(TASK), "it.zip")


def test_a_compiled_model_may_be_larger_than_a_mesh_file_and_is_never_held_whole(monkeypatch):
    assert archives.MAX_ARCHIVE_BYTES > 2 * 2_400_000 * 180  # two official fragments
    content = repacked({"world/model.mjb": bytes(30_000_000)}, True)
    monkeypatch.setattr(archives, "MAX_MESH_BYTES", 1_000_000)
    tracemalloc.start()
    parse_archive(content, "it.zip").states()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_an_archive_with_another_world_is_not_the_tasks(package):
    changed = parse_archive(repacked({"world/meshes/part-0001.obj": b"v 0 0 0"}, True), "it.zip")
    with pytest.raises(InputError, match="differ in world files"):
        changed.require_episode_of(open_tasks(package)[NAME])


def test_mujoco_compiles_our_world_even_with_a_lone_triangle(tmp_path):
    import mujoco

    shard = Part("shard", np.eye(3), np.array([[0, 1, 2]]))
    task = prepare(replace(BRACKET, parts=(*BRACKET.parts, shard)))
    archive = parse_archive(initial_archive(task), "")
    assets = {name.removeprefix("world/"): archive.member(name) for name in archive.world}
    model = mujoco.MjModel.from_xml_string(assets.pop("model.xml").decode(), assets)
    assert (
        mujoco.mj_stateSize(model, archive.manifest["stateSpec"]) == archive.manifest["stateSize"]
    )

    mujoco.mj_saveModel(model, str(tmp_path / "model.mjb"))
    content = (tmp_path / "model.mjb").read_bytes()

    def meshes(model):
        keys = {"model": {}, "objects": archive.manifest["objects"]}
        return parse_archive(repacked({"world/model.mjb": model}, True, **keys), "it.zip").meshes()

    np.testing.assert_allclose(meshes(content)[0][0], task.parts[0].vertices, atol=1e-6)
    with pytest.raises(InputError, match=r"model\.mjb is damaged"):
        meshes(content[:999])


def test_an_export_holds_the_calls_captures_and_final_state(package):
    env = gym.make("AssemblyWorld-Custom-v1", task=package).unwrapped
    env.reset(seed=0)
    env.call("read_manual_page", {"page": 1})
    env.call("translate_objects", {"ids": ["part-0002"], "delta": [1, 2, 3]})
    env.call("get_object", {"id": "nothing"})
    env.call("capture_scene")
    archive = parse_archive(recorded_archive(env.recording()), "")
    archive.require_episode_of(open_tasks(package)[NAME])
    calls = list(map(json.loads, archive.member("calls.jsonl").splitlines()))
    assert [call["status"] for call in calls] == ["completed", "error", "completed"]
    picture = archive.member(f"observations/{calls[2]['result']['content'][0]['observation']}")
    assert picture.startswith(b"\x89PNG")
    assert archive.states()[1][1].tolist() == [1, 2, 3, 1, 0, 0, 0]
    assert archive.manifest["lifecycle"] == "active"


@needs_recordings
@pytest.mark.parametrize(("name", "shape", "pages"), [(TABLE, "table5", 2), (SHELL, "shell2", 0)])
def test_the_sample_package_opens_in_both_forms(name, shape, pages):
    task, shape = open_tasks(SAMPLE / "package")[name], golden.load_shape(shape)
    assert (len(task.pages), task.groups) == (pages, shape["groups"])
    for k, part in enumerate(task.parts):
        expected = shape[f"vertices_{k}"][shape[f"faces_{k}"]]
        np.testing.assert_allclose(part.vertices[part.faces], expected, atol=1e-6)
    assert score_task(task, shape["gt_poses"]).sr == 1


@needs_recordings
def test_the_export_of_the_sample_trace_matches_the_sample_archive():
    env = gym.make("AssemblyWorld-Custom-v1", task=SAMPLE / "package").unwrapped
    env.reset(options={"task": TABLE})
    expected = parse_archive((SAMPLE / "table5.final.episode.zip").read_bytes(), "sample")
    for call in map(json.loads, expected.member("calls.jsonl").splitlines()):
        env.call(call["name"], call["arguments"])
    found = parse_archive(recorded_archive(env.recording()), "ours")

    assert found.manifest | {"hashes": 0} == expected.manifest | {"hashes": 0}
    assert (members_of(found).keys(), found.world) == (members_of(expected).keys(), expected.world)
    rows = (np.frombuffer(archive.member("frames.bin")) for archive in (found, expected))
    np.testing.assert_allclose(*rows, atol=1e-9)
    free = dict.fromkeys(("timestamp", "producer", "camera", "result", "error"))
    for name in ("frames.jsonl", "calls.jsonl", "events.jsonl"):
        lines = (
            map(json.loads, archive.member(name).splitlines()) for archive in (found, expected)
        )
        for ours, theirs in zip(*lines, strict=True):
            assert (ours.keys(), ours | free) == (theirs.keys(), theirs | free)
