"""Whole assemblies, as CAD programs and modellers export them."""

import base64
import gzip
import json
import shutil
import tracemalloc
import zipfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from assembly_cli.world import app
from assembly_suite.errors import InputError
from assemblyworld.assembly import Part
from assemblyworld.meshes.formats import read_scene
from assemblyworld.scoring import score_task
from assemblyworld.sources import check_object, open_tasks
from assemblyworld.user_objects import read_object
from tests.recordings import SHARED, WORLD_RECORDINGS, needs_recordings
from tests.world import cad
from tests.world.shapes import BRACKET, SHELF, box, rod, write_parts
from tests.world.test_files import TEXT_STL, saved

INPUTS = Path(__file__).parent / "inputs"
PAIR = json.loads((INPUTS / "pair.gltf").read_text())
WEDGE = f'<object id="1" name="wedge">{cad.MESH}</object>'
needs_cad = pytest.mark.skipif(not find_spec("cascadio"), reason="the cad extra is absent")


def ids(source):
    (task,) = open_tasks(source).values()
    return [part.id for part in task.parts]


def corners(source):
    """The low corner of each part, in the file's own axes."""
    parts = read_object(source, "Z").assembly.parts
    return {part.id: part.vertices.min(axis=0).round(3).tolist() for part in parts}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stool.obj", "left right top"),
        ("pair.gltf", "a b"),
        pytest.param("post.3mf", "1 2", marks=needs_cad),
        ("on-camera.glb", "a b c"),
        ("below-camera.glb", "a b c"),
        ("edges.json", "a b"),
        ("edges.glb", "a b"),
        ("empty-primitive.glb", "a b"),
    ],
)
def test_a_file_gives_all_its_parts(name, expected):
    assert ids(INPUTS / name) == expected.split()


@needs_cad
@needs_recordings
@pytest.mark.parametrize(
    ("name", "parts"), [("box_sides.STEP", 10), ("pyramids.3mf", 12), ("TestScene.gltf", 7)]
)
def test_real_files_are_solved_by_their_answers(name, parts):
    (task,) = open_tasks(SHARED / "inputs" / "real" / name).values()
    assert (len(task.parts), score_task(task, task.gt_poses).sr) == (parts, 1)


def test_clutter_and_spelling_change_nothing(tmp_path):
    text = (INPUTS / "stool.obj").read_text().replace("o top", "o Plateau carré #1")
    saved(tmp_path, "Tabouret é.OBJ", "\ufeff" + text.replace("\n", "\r\n"))
    (tmp_path / "__MACOSX").mkdir()
    (tmp_path / "textures").mkdir()
    clutter = "Thumbs.db ._post.obj README stool.mtl old.obj.bak __MACOSX/._a.obj textures/oak.png"
    for name in [*clutter.split(), "run.episode.zip"]:
        saved(tmp_path, name, b"\xff\0")
    found, expected = corners(tmp_path), corners(INPUTS / "stool.obj")
    expected["Plateau carré #1"] = expected.pop("top")
    assert found == expected


def triangle(x):
    return f"v {x} 1 1\nv {x} 2 1\nv {x} 1 3\nf -3 -2 -1\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("o leg\n{}o leg\n{}o leg_1\n{}", {"leg": 1, "leg_2": 1, "leg_1": 1}),
        ("{}o a\ng x\n{}g y\n{}", {"file": 1, "a": 2}),
        ("o whole\ng a\n{}g b\n{}g a\n{}", {"a": 2, "b": 1}),
        ("o a\n{}o wire\nv 0 0 0\nl 1 4\no b\n{}{}", {"a": 1, "b": 2}),
        ("g front\n{}g back\nf 3 2 1\n", {"file": 2}),
    ],
)
def test_an_obj_is_divided_by_its_objects_or_else_its_groups(text, expected, tmp_path):
    nodes = read_scene(saved(tmp_path, "file.obj", text.format(*map(triangle, range(3)))))
    assert {name: len(node.mesh.faces) for name, node in nodes.items()} == expected


def test_an_obj_that_ends_before_an_objects_faces_is_refused(tmp_path):
    text = (INPUTS / "stool.obj").read_text()
    with pytest.raises(InputError, match="cut short, or its object 'right'"):
        open_tasks(saved(tmp_path, "cut.obj", text[: text.index("\nf", text.index("o right"))]))


@pytest.mark.parametrize("coding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_solid_of_an_stl_is_a_part_whatever_its_name(coding, tmp_path, monkeypatch):
    monkeypatch.setattr("assemblyworld.meshes.stl._PIECE", 500)
    names = ["solid vertex", "Fuß", "normal", "normal"]
    meshes = (trimesh.Trimesh(part.vertices, part.faces) for part in SHELF.parts)
    facets = (mesh.export(file_type="stl_ascii").partition("\n")[2] for mesh in meshes)
    text = "".join(f"solid {name}\n{own}\n" for name, own in zip(names, facets, strict=True))
    parts = read_object(saved(tmp_path, "shelf.stl", text.encode(coding))).assembly.parts
    assert [part.id for part in parts] == [*names[:3], "normal_1"]
    for part, given in zip(parts, SHELF.parts, strict=True):
        np.testing.assert_allclose(part.vertices[part.faces], given.vertices[given.faces])


def pair(folder, uri, **keys):
    buffers = [{"byteLength": 176, "uri": uri}]
    return saved(folder, "pair.gltf", "\ufeff" + json.dumps(PAIR | {"buffers": buffers} | keys))


def test_a_gltfs_buffer_lies_beside_it_or_within_it(tmp_path):
    data = saved(tmp_path, "é b.bin", (INPUTS / "pair.bin").read_bytes()).read_bytes()
    within = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    for uri in ("%C3%A9%20b.bin", "é b.bin", within):
        assert corners(pair(tmp_path, uri)) == {"a": [0, 0, 0], "b": [1, 0, 0]}
    with pytest.raises(InputError, match=r"lost\.bin: cannot be read"):
        open_tasks(pair(tmp_path, "lost.bin"))


@pytest.mark.parametrize("name", ["../{}", "%2E%2E/{}", "..\\{}", "{home}/{}", "link/{}"])
def test_no_file_leads_out_of_its_folder(name, tmp_path):
    folder = write_parts(tmp_path, BRACKET) / "object"
    folder.mkdir()
    shutil.copy(INPUTS / "pair.bin", tmp_path)
    (folder / "link").symlink_to(tmp_path)
    parts = [{"id": k, "file": name.format(f"{k}.obj", home=tmp_path)} for k in ("base", "post")]
    described = saved(folder, "assembly.json", json.dumps({"parts": parts}))
    for source in (pair(folder, name.format("pair.bin", home=tmp_path)), described):
        with pytest.raises(InputError, match=r"out of its folder|%2E/base.obj: cannot be read"):
            open_tasks(source)


def test_a_gltf_opens_among_the_links_of_a_hub_cache(tmp_path):
    for name in ("pair.gltf", "pair.bin"):
        (tmp_path / name).symlink_to(INPUTS / name)
    assert ids(tmp_path) == ["a", "b"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "uses KHR_draco"),
        ({"accessors": [{"count": 8, "type": "VEC3"}] * 2}, "compressed vertices"),
        ({"nodes": [{"children": [2]}, {"children": [2]}, {"mesh": 0}]}, "several parents"),
        ({"asset": {"version": "1.0"}}, "glTF 2.0"),
        ({"accessors": [PAIR["accessors"][0] | {"count": 10**9}] * 2}, "over the limit"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 10**9}] * 2}, "over the limit"),
        ({"nodes": [{}] * 100_001}, "over the limit"),
    ],
)
def test_a_gltf_that_would_be_misread_is_refused(keys, message, tmp_path):
    shutil.copy(INPUTS / "pair.bin", tmp_path)
    with pytest.raises(InputError, match=message):
        open_tasks(pair(tmp_path, "pair.bin", **keys))


def nested(object_id, inner, count, **steps):
    shifts = ({axis: k * size for axis, size in steps.items()} for k in range(count))
    copies = "".join(cad.copy("component", inner, **shift) for shift in shifts)
    return f'<object id="{object_id}"><components>{copies}</components></object>'


@needs_cad
def test_a_3mf_keeps_every_copy_in_its_place(tmp_path):
    items = "".join(cad.copy("item", 2, y=30 * k, more='partnumber="M4"') for k in range(10))
    content = cad.three_mf(cad.model(WEDGE + nested(2, 1, 10, x=20), items, "centimeter"))
    found = corners(saved(tmp_path, "grid.3MF", content))
    assert sorted(found.values()) == [[200 * x, 300 * y, 0] for x in range(10) for y in range(10)]
    assert (found["wedge"], found["wedge_1"]) == ([0, 0, 0], [200, 0, 0])


@needs_cad
def test_a_3mf_may_keep_its_meshes_in_other_models(tmp_path):
    link = cad.copy("component", 1, x=50, more='p:path="/3D/Leg.model"')
    objects = f'<object id="2" name="leg"><components>{link}</components></object>{WEDGE}'
    objects += f'<object id="3" type="support">{cad.MESH}</object>'
    root = cad.model(objects, "".join(cad.copy("item", k) for k in (1, 2, 3)))
    other = cad.model(WEDGE.replace('y="0"', 'y="-5"'))
    path = saved(tmp_path, "a.3mf", cad.three_mf(root, Leg=other))
    assert corners(path) == {"wedge": [0, 0, 0], "leg": [50, -5, 0]}


DOUBLING = WEDGE + "".join(nested(k + 1, k, 2) for k in range(1, 40))


@needs_cad
@pytest.mark.parametrize(
    ("root", "message"),
    [
        (cad.model(WEDGE, cad.copy("item", 1) + cad.copy("item", 7)), "damaged"),
        (cad.model(WEDGE.replace('x="10"', 'x="10,5"'), cad.copy("item", 1)), "damaged"),
        ('<!DOCTYPE model [<!ENTITY a SYSTEM "a.txt">]>' + cad.model(WEDGE), "damaged"),
        (cad.model(WEDGE.replace("</mesh>", "<beamlattice/></mesh>")), "has a beamlattice"),
        (cad.model(nested(1, 1, 1), cad.copy("item", 1)), "over the limit"),
        (cad.model(DOUBLING, cad.copy("item", 40)), "over the limit"),
    ],
    ids=["lost object", "comma", "entity", "lattice", "circle", "doubling"],
)
def test_a_3mf_that_would_be_misread_is_refused(root, message, tmp_path):
    with pytest.raises(InputError, match=f"a.3mf: .*{message}"):
        open_tasks(saved(tmp_path, "a.3mf", cad.three_mf(root)))


@needs_cad
@pytest.mark.parametrize(("filling", "megabytes"), [(b"    ", 501), (b"<a/>", 65)])
def test_a_3mf_that_unpacks_hugely_is_refused_in_little_memory(filling, megabytes, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "a.3mf", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        packed.open("3D/3dmodel.model", "w") as member,
    ):
        member.writelines([filling * 250_000] * megabytes)
    tracemalloc.start()
    with pytest.raises(InputError, match="over the limit"):
        open_tasks(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


@needs_cad
def test_a_step_file_has_its_products_in_millimetres(tmp_path, capfd):
    text = "\ufeff" + cad.step(0, 50, prefix=".CENTI.").replace("wedge", "coin é")
    found = corners(saved(tmp_path, "row.STP", text.replace("\n", "\r\n")))
    assert found == {"coin é": [0, 0, 0], "coin é_1": [500, 0, 0]}
    assert capfd.readouterr().out == ""


@needs_cad
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("END-ISO-10303-21", "", "cut short"),
        ("POLY_LOOP('',(#", "POLY_LOOP('',(#999", "damaged"),
        ("DATA;", "DATA;#999=DOCUMENT_FILE('../leg.stp','',$,#1,'',$);", "refers to other files"),
    ],
)
def test_a_step_file_that_would_lose_a_part_is_refused(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        open_tasks(saved(tmp_path, "a.step", cad.step(0, 50).replace(old, new, 1)))


@needs_cad
def test_every_format_is_a_part_in_a_folder_and_in_a_description(tmp_path):
    write_parts(tmp_path, replace(BRACKET, parts=BRACKET.parts[1:]), ".glb")
    saved(tmp_path, "b.3mf", cad.three_mf(cad.model(WEDGE, cad.copy("item", 1, y=70))))
    saved(tmp_path, "c.step", cad.step(50))
    expected = {"b": [0, 70, 0], "c": [50, 0, 0], "post": [1.25, 0.25, 0.4]}
    assert corners(tmp_path) == expected
    parts = [{"id": file.stem, "file": file.name} for file in tmp_path.iterdir()]
    shutil.copy(INPUTS / "stool.obj", tmp_path)
    parts.append({"id": "top", "file": "stool.obj", "node": "top"})
    saved(tmp_path, "assembly.json", json.dumps({"parts": parts}))
    assert corners(tmp_path) == expected | {"top": corners(INPUTS / "stool.obj")["top"]}


@pytest.mark.parametrize(
    "name", ["lid.wrl", "Lid.SLDPRT", "lid.prt.3", "lid.obj.gz", "more.zip", "legs/old/leg.stl"]
)
def test_what_looks_like_a_part_is_never_passed_over(name, tmp_path):
    (write_parts(tmp_path, BRACKET) / name).parent.mkdir(parents=True, exist_ok=True)
    saved(tmp_path, name, gzip.compress(TEXT_STL.encode()))
    with pytest.raises(InputError, match=f"has {name}.*OBJ, STL, PLY, glTF, GLB, 3MF or STEP"):
        open_tasks(tmp_path)


def test_a_source_that_is_no_assembly_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has cushion\.wrl"):
        open_tasks(INPUTS / "unread-part")
    with pytest.raises(InputError, match="a format that we do not read"):
        open_tasks(saved(tmp_path, "burr.xmpuzzle", gzip.compress(b"<puzzle/>")))
    saved(tmp_path, "box.stl", TEXT_STL)
    one = saved(tmp_path, "one.json", '{"parts": [{"id": "a", "file": "box.stl"}]}')
    for source in (tmp_path, tmp_path / "box.stl", one):
        with pytest.raises(InputError, match="only one part"):
            open_tasks(source)


def moved(landmark):
    return [replace(p, vertices=p.vertices - landmark(p.vertices, axis=0)) for p in SHELF.parts]


def standing(vertices, axis):
    return [*vertices.mean(axis)[:2], vertices.min(axis)[2]]


HEAPS = {
    "centred": moved(np.mean),
    "by a corner": moved(np.min),
    "standing, as for printing": moved(standing),
    "each in its own way": [moved(np.mean)[1], *moved(standing)[2:]],
    "thin panels": [box("a", (1, 1, 0.03), (0, 0, 0)), box("b", (0.03, 1, 1), (0, 0, 0))],
    "open": [replace(part, faces=part.faces[:10]) for part in moved(np.mean)[:2]],
}
RING = trimesh.creation.annulus(1, 2, 1, sections=32)
NO_HEAPS = {
    "a shaft in its bearing": [rod("a", 1, 4, (0, 0, 0)), Part("b", RING.vertices, RING.faces)],
    "a sunken post": [box("a", (4, 4, 1), (0, 0, 0)), box("b", (1, 1, 3), (0, 0, 1.5))],
    "boxes that intersect": [box("a", (2, 2, 2), (0, 0, 0)), box("b", (2, 2, 2), (1, 0, 0))],
}


def written(folder, parts):
    return write_parts(
        folder, replace(SHELF, parts=[replace(p, id=f"p{k}") for k, p in enumerate(parts)]), ".stl"
    )


@pytest.mark.parametrize("name", HEAPS)
def test_a_heap_is_refused_until_a_description_vouches_for_it(name, tmp_path):
    with pytest.raises(InputError, match=r"heap.*give their poses in an assembly\.json"):
        open_tasks(written(tmp_path, HEAPS[name]))
    parts = [{"id": file.stem, "file": file.name} for file in tmp_path.iterdir()]
    assert len(ids(saved(tmp_path, "assembly.json", json.dumps({"parts": parts})))) == len(parts)


@pytest.mark.parametrize("name", NO_HEAPS)
def test_parts_may_share_a_centre_or_intersect(name, tmp_path):
    assert ids(written(tmp_path, NO_HEAPS[name])) == ["p0", "p1"]


@needs_recordings
@pytest.mark.parametrize("name", ["asap_beam", "furniturebench_drawer"])
def test_a_simulators_parts_are_a_heap_without_their_poses(name, tmp_path):
    for file in (WORLD_RECORDINGS / "objects" / name).glob("*.obj"):
        shutil.copy(file, tmp_path)
    for source in (tmp_path, INPUTS / "heap"):
        with pytest.raises(InputError, match="heap"):
            open_tasks(source)


def test_the_picture_shows_every_part_even_a_hidden_one(tmp_path):
    parts = [box("case", (4, 4, 4), (9, 0, 0)), box("core", (2, 2, 2), (9, 0, 0))]
    folder, picture = written(tmp_path / "boxes", parts), tmp_path / "a.png"
    assert check_object(folder, picture).endswith(f"Wrote {picture}.")
    whole, apart = np.hsplit(np.asarray(Image.open(picture), int), 2)

    def shown(view):
        return [(view[..., k] > view[..., 2 - k] + 50).sum() > 1000 for k in (0, 2)]

    assert (shown(whole), shown(apart)) == ([True, False], [True, True])  # red, and blue
    line = ["import", folder, INPUTS / "stool.obj", "--out", tmp_path / "out", "--picture", picture]
    with pytest.raises(InputError, match=r"a\.png: exists"):
        app(list(map(str, line)), standalone_mode=False)
    app([*map(str, line), "--overwrite"], standalone_mode=False)
    assert len(np.asarray(Image.open(picture))) == 2 * len(whole)
