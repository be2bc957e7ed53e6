"""Users' meshes and objects."""

import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from assembly_suite.errors import InputError
from assemblyworld import user_objects
from assemblyworld.assembly import triangle_areas
from assemblyworld.meshes import formats, polygons
from assemblyworld.meshes.formats import read_mesh
from assemblyworld.sources import check_object, open_tasks
from assemblyworld.user_objects import read_object
from tests.recordings import WORLD_RECORDINGS, needs_recordings
from tests.world.shapes import BRACKET, write_parts

# A square with a triangle on its far side.
CORNERS = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0), (1, 3, 0)]
FACES = [(0, 1, 2, 3), (3, 2, 4)]
OBJ = "v 0 0 0\nv 2 0 0\nv 2 2 0\nv 0 2 0\nv 1 3 0\nf 1 2 3 4\nf 4 3 5\n"


def ply(encoding, faces=FACES, claimed_vertices=5):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment née\nelement vertex {claimed_vertices}\n"
        "property float x\nproperty float y\nproperty float z\nproperty uchar red\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()
    rows = [("3fB", (*corner, 7)) for corner in CORNERS]
    rows += [(f"B{len(face)}i", (len(face), *face)) for face in faces]
    if encoding == "ascii":
        return header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows).encode()
    order = "<" if "little" in encoding else ">"
    return header + b"".join(struct.pack(order + form, *row) for form, row in rows)


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


ORDINARY = {
    "plain.obj": OBJ,
    "UPPER.OBJ": OBJ,
    "windows.obj": "\ufeff" + OBJ.replace("\n", "\r\n"),
    "wide.obj": OBJ.encode("utf-16"),
    "dressed.obj": "# caf\xe9\nmtllib lost.mtl\n".encode("latin-1")
    + OBJ.replace(" 0\n", " 0 1 0 0\n")
    .replace("f 4 3 5", "usemtl b\nf 4/1/1 3//2\t5/3 # x")
    .encode(),
    "relative.obj": OBJ.replace("f 4 3 5", "f -2 -3 \\\n -1"),
    "folder_in_a_comment.obj": "# from C:\\parts\\\n" + OBJ.replace("v 1 3", "o a\\\nv 1 3"),
    "joined.obj": OBJ.replace("v 1 3", "\ufeffv 1 3"),
    "old_mac.obj": OBJ.replace("\n", "\r"),
    "unused_vertex.obj": OBJ + "v 900 0 0\n",
    "text.ply": ply("ascii"),
    "windows.ply": ply("ascii").replace(b"\n", b"\r\n"),
    "spaced.ply": ply("ascii").replace(b" 7\n", b" 7 \n\n"),
    "padded.ply": ply("binary_little_endian", [(0, 1, 2), (0, 2, 3), (3, 2, 4)]) + b"\n",
    "little.ply": ply("binary_little_endian"),
    "big.ply": ply("binary_big_endian"),
    "triangles.ply": ply("binary_big_endian", [(0, 1, 2), (0, 2, 3), (3, 2, 4)]),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_meshes_keep_their_vertices_and_faces_in_order(name, tmp_path):
    vertices, faces = read_mesh(saved(tmp_path, name, ORDINARY[name]))
    np.testing.assert_array_equal(vertices, CORNERS)
    assert faces.tolist() == [[0, 1, 2], [0, 2, 3], [3, 2, 4]]


@pytest.mark.parametrize("face", ["1 2 3 4 5 6", "6 5 4 3 2 1", "3 4 5 6 1 2"])
def test_a_concave_face_keeps_its_area_and_its_side(face, tmp_path):
    corners = "".join(f"v {x} 0 {z}\n" for x, z in [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)])
    vertices, faces = read_mesh(saved(tmp_path, "ell.obj", f"{corners}f {face}\n"))
    a, b, c = vertices[faces.T]
    assert triangle_areas(vertices, faces).sum() == 3
    assert np.cross(b - a, c - a).sum(axis=0)[1] == (6 if face[0] == "6" else -6)


STL = trimesh.creation.box().export(file_type="stl")
TEXT_STL = trimesh.creation.box().export(file_type="stl_ascii")
GLB = trimesh.creation.box().export(file_type="glb")


def glb_with(**keys):
    end = 20 + int.from_bytes(GLB[12:16], "little")
    chunk = json.dumps(json.loads(GLB[20:end]) | keys).encode()
    return GLB[:12] + struct.pack("<I", len(chunk)) + b"JSON" + chunk + GLB[end:]


INSTANCING = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}
DAMAGED = {
    "empty.obj": (b"", "has no faces"),
    "empty.ply": (b"", "lacks the header"),
    "empty.stl": (b"", "empty"),
    "empty.glb": (b"", "cannot be read as glTF or GLB"),
    "noise.obj": (bytes(range(256)), "is damaged at line 1"),
    "nan.obj": (OBJ.replace("v 2 2 0", "v 2 nan 0"), "NaN"),
    "nan.stl": (STL[:96] + struct.pack("<f", np.nan) + STL[100:], "NaN"),
    "comma.obj": (OBJ.replace("v 2 2 0", "v 2,5 2 0"), "line 3: 'v 2,5 2 0'"),
    "run_together.obj": ("v0 0 0\n" + OBJ, "line 1"),
    "curved.obj": (OBJ + "surf 0 1 0 1 1 2 3 4", "curved surface at line 8"),
    "fraction.ply": (ply("ascii").replace(b"3 3 2 4", b"3 3 2.5 4"), "damaged"),
    "twice.ply": (ply("ascii").replace(b"uchar red", b"float x"), "damaged"),
    "spaced.stl": (TEXT_STL.replace("vertex ", "vertex 1 ", 1), "is empty, damaged"),
    "quantized.glb": (glb_with(extensionsRequired=["KHR_mesh_quantization"]), "uses KHR_mesh_q"),
    "copies.glb": (glb_with(nodes=[{"mesh": 0, "extensions": INSTANCING}]), "uses EXT_mesh_gpu"),
    "cut.obj": (OBJ[:-3], "face 2 has fewer than three corners"),
    "beyond.obj": (OBJ.replace("3 5", "3 6"), "vertex beyond its 5"),
    "zero.obj": (OBJ.replace("3 5", "3 0"), "vertex beyond its 5"),
    "cut.ply": (ply("binary_little_endian")[:-2], "cut short"),
    "cut_text.ply": (ply("ascii")[:-3], "cut short"),
    "boastful.ply": (ply("ascii", claimed_vertices=10**12), "over the limit"),
    "modest.ply": (ply("ascii") + b"3 0 1 2\n", "damaged"),
    "short.ply": (ply("ascii").replace(b"3 3 2 4", b"4 3 2 4"), "damaged"),
    "second_solid.stl": (TEXT_STL + TEXT_STL[:500], "cut short"),
    "points.ply": (ply("ascii", []), "has no faces"),
    "cut.stl": (STL[:-20], "cut short"),
    "cut_text.stl": (TEXT_STL[:500], "cut short"),
    "gap.stl": (TEXT_STL.replace("vertex", "", 3), "three whole vertices"),
    "cut.glb": (GLB[:-40], "cut short"),
}


@pytest.mark.parametrize(
    "content",
    [TEXT_STL, "\ufeff" + TEXT_STL.upper().replace("\n", "\r\n"), b"solid" + STL[5:], STL + b"\n"],
    ids=["text", "windows", "binary that says solid", "padded"],
)
def test_stl_is_read_in_its_several_forms(content, tmp_path):
    vertices, faces = read_mesh(saved(tmp_path, "box.stl", content))
    np.testing.assert_array_equal(vertices[faces], trimesh.creation.box().triangles)


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_mesh_is_named(name, tmp_path):
    content, message = DAMAGED[name]
    saved(tmp_path, name, content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        open_tasks(tmp_path)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (formats, "MAX_MESH_BYTES", 100),
        (polygons, "MAX_TRIANGLES", 11),
        (polygons, "MAX_VERTICES", 7),
        (user_objects, "MAX_TRIANGLES", 23),
        (user_objects, "MAX_PARTS", 1),
    ],
)
def test_limits_are_enforced(module, limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=f"over the limit of .*{value}"):
        open_tasks(write_parts(tmp_path, BRACKET))


@pytest.mark.parametrize("blank", [b"\n", b" \t\r\n"])
def test_a_text_ply_may_hold_exactly_its_limit_of_numbers(blank, tmp_path, monkeypatch):
    path = saved(tmp_path, "house.ply", ply("ascii").replace(b"\n", blank))
    monkeypatch.setattr("assemblyworld.meshes.ply._MOST_NUMBERS", 29)
    assert len(read_mesh(path).faces) == 3
    monkeypatch.setattr("assemblyworld.meshes.ply._MOST_NUMBERS", 28)
    with pytest.raises(InputError, match="over the limit of 28 numbers"):
        read_mesh(path)


@pytest.mark.parametrize("suffix", [".obj", ".STL", ".ply"])
def test_a_folder_has_a_part_for_each_mesh(suffix, tmp_path):
    folder = write_parts(tmp_path / "bracket", BRACKET, suffix)
    saved(folder, "notes.txt", "not a mesh")
    saved(folder, f"._base{suffix}", "left by macOS")
    ((name, task),) = open_tasks(str(folder)).items()
    assert (name, [part.id for part in task.parts]) == ("bracket", ["base", "post"])
    assert task.source_scale == pytest.approx(np.linalg.norm([4, 2, 0.4]))
    assert check_object(folder) == "Valid object 'bracket': 2 parts, 24 triangles."


def described(folder, *parts, **keys):
    """A lone part gets a second, since one is no assembly."""
    saved(folder, "house.obj", OBJ)
    parts += ({"id": "z", "file": "house.obj"},) * (len(parts) == 1)
    return saved(folder, "assembly.json", json.dumps({"parts": parts, **keys}))


def test_a_described_part_is_scaled_then_turned_then_moved_then_stood_up(tmp_path):
    pose = {"scale": [10, 1, 1], "quaternion": [1, 0, 0, 1], "position": [0, 0, 5]}
    path = described(tmp_path, {"id": 7, "file": "house.obj", **pose}, up="Y", name="hut")
    assembly = read_object(path).assembly
    assert (assembly.sample, assembly.parts[0].id) == ("hut", "7")
    np.testing.assert_allclose(assembly.parts[0].vertices[4], [-3, -5, 10], atol=1e-12)


def test_a_folder_is_read_by_its_description_in_yaml_too(tmp_path):
    described(tmp_path, {"id": "a", "file": "house.obj", "position": [9, 0, 0]})
    (tmp_path / "assembly.json").rename(tmp_path / "Assembly.yml")
    assert read_object(tmp_path).assembly.parts[0].vertices[0].tolist() == [9, 0, 0]
    described(tmp_path, {"id": "a", "file": "house.obj"})
    with pytest.raises(InputError, match=r"has Assembly\.yml and assembly\.json"):
        read_object(tmp_path)


def test_a_scene_among_meshes_is_not_passed_over(scene_file):
    saved(scene_file.parent, "house.obj", OBJ)
    with pytest.raises(InputError, match=r"tower\.GLB beside other meshes"):
        read_object(scene_file.parent)


def test_a_mesh_in_another_format_is_not_passed_over_unless_it_was_converted(tmp_path):
    saved(write_parts(tmp_path, BRACKET), "post.dae", "")
    assert len(read_object(tmp_path).assembly.parts) == 2
    saved(tmp_path, "lid.DAE", "")
    with pytest.raises(InputError, match=r"has lid\.DAE, in a format that we do not read"):
        read_object(tmp_path)


def test_scaling_one_part_makes_another_task_and_scaling_all_does_not(tmp_path):
    def fingerprint(*scales):
        parts = ({"id": k, "file": "house.obj", "scale": s} for k, s in enumerate(scales))
        return read_object(described(tmp_path, *parts)).prepare().episode_id

    assert fingerprint(1, 1) == fingerprint(8, 8) != fingerprint(1, 8)


def test_the_unit_does_not_matter(tmp_path):
    def points(scale):
        parts = ({"id": name, "file": "house.obj", "scale": scale} for name in "ab")
        path = described(tmp_path, *parts, name="hut")
        return open_tasks(path)["hut"].points

    np.testing.assert_allclose(points(1000), points(0.001), atol=1e-12)


def test_a_description_brings_its_steps_text_and_pages(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "one.jpg")
    parts = ({"id": name, "file": "house.obj"} for name in "ba")
    described(tmp_path, *parts, steps=[["b"], ["a"]], instruction="Build.", pages=["one.jpg"])
    (task,) = open_tasks(tmp_path).values()
    assert (task.steps, task.instruction) == (((1,), (0,)), "Build.")
    assert (task.reference_mode, task.pages[0].mime_type) == ("manualbook", "image/jpeg")


def test_the_page_that_makes_a_manual_too_large_is_named(tmp_path, monkeypatch):
    pages = ["one.png", "two.png"]
    for name in pages:
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    described(tmp_path, *({"id": name, "file": "house.obj"} for name in "ab"), pages=pages)
    size = sum((tmp_path / name).stat().st_size for name in pages)
    monkeypatch.setattr("assemblyworld.reading.MAX_MANUAL_BYTES", size - 1)
    with pytest.raises(InputError, match=r"two\.png: takes the pages over the limit"):
        open_tasks(tmp_path)


@pytest.fixture
def scene_file(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), node_name="low", geom_name="cube")
    mirrored = np.diag([-1.0, 1, 1, 1]) + np.outer([0, 3, 0, 0], [0, 0, 0, 1])
    scene.graph.update("high", matrix=mirrored, geometry="cube")
    return saved(tmp_path, "tower.GLB", scene.export(file_type="glb"))


def test_a_scene_has_a_part_for_each_node_and_y_up(scene_file):
    parts = {part.id: part for part in read_object(scene_file).assembly.parts}
    centres = {name: part.vertices.mean(axis=0).tolist() for name, part in parts.items()}
    assert centres == {"low": [0, 0, 0], "high": [0, 0, 3]}
    assert trimesh.Trimesh(parts["high"].vertices, parts["high"].faces).volume == pytest.approx(1)


def test_a_stated_pose_replaces_a_nodes_own(scene_file):
    node = {"file": scene_file.name, "node": "high"}
    path = described(
        scene_file.parent, {"id": "a", **node}, {"id": "b", "position": [1, 0, 0], **node}
    )
    centres = [part.vertices.mean(axis=0).tolist() for part in read_object(path).assembly.parts]
    assert centres == [[0, 3, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("part", "keys", "message"),
    [
        ({"postion": [0, 0, 0]}, {}, "Did you mean 'position'"),
        ({"position": [0, float("nan"), 0]}, {}, r"parts\[0\].position\[1\].*finite"),
        ({"quaternion": [0, 0, 0, 0]}, {}, "length near 1"),
        ({"scale": 0}, {}, "no triangle with any area"),
        ({"scale": 1e308}, {}, "NaN or beyond"),
        ({"file": "../house.obj"}, {}, "could lead out of its folder"),
        ({"file": "lost.obj"}, {}, "lost.obj: cannot be read"),
        ({"file": "house.wrl"}, {}, "Export it as OBJ"),
        ({"file": "tower.GLB"}, {}, "has 2 nodes"),
        ({"file": "tower.GLB", "mesh": "cube"}, {}, "has 2 nodes"),
        ({"node": "roof"}, {}, "Unknown node 'roof'"),
        ({"file": "tower.GLB", "node": "hihg"}, {}, "Did you mean 'high'"),
        ({}, {"steps": [["b"]]}, "Unknown part in steps 'b'"),
        ({}, {"pages": ["house.obj"]}, "not a whole PNG"),
        ({}, {"up": "W"}, "up: "),
        ({}, {"instruction": "\ud800"}, "instruction: "),
    ],
)
def test_a_bad_description_is_explained(part, keys, message, scene_file):
    path = described(scene_file.parent, {"id": "a", "file": "house.obj"} | part, **keys)
    with pytest.raises(InputError, match=f"assembly.json: .*{message}"):
        open_tasks(path)


def test_what_is_no_object_is_explained(tmp_path):
    with pytest.raises(InputError, match="no OBJ, STL, PLY, glTF, GLB, 3MF or STEP files"):
        open_tasks(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        open_tasks(tmp_path / "lost")
    with pytest.raises(InputError, match="only one part"):
        open_tasks(saved(tmp_path, "whole.obj", OBJ))


@needs_recordings
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("ikea_manual_lantliv", "8 parts, 12,256"),
        ("breaking_bad_bottle", "4 parts, 18,704"),
        ("chair_ingolf_0650", "5 parts, 1,422"),
        ("asap_beam", "5 parts, 48,422"),
        ("furniturebench_drawer", "3 parts, 19,352"),
        ("trimesh_pins", "7 parts, 3,408"),
    ],
)
def test_real_objects_load(name, size):
    assert size in check_object(WORLD_RECORDINGS / "objects" / name / "assembly.json")
