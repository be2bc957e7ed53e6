"""The built-in benchmark, and the variants of a task."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree

from assembly_suite.errors import InputError
from assembly_suite.raster import Mesh
from assemblyworld.geometry import identity_poses, transform
from assemblyworld.objects import VARIANTS, benchmark, built_in, task_generator, vary
from assemblyworld.preparation import MIN_GAP
from assemblyworld.scoring import score_task

STOOL, VASE = "builtin-flatpack-manual/07", "builtin-fracture-none/01"


def assembled(task):
    return transform(task.points, task.gt_poses)


def assert_scattered(task):
    low = np.array([part.vertices.min(axis=0) for part in task.parts])
    high = np.array([part.vertices.max(axis=0) for part in task.parts])
    gaps = (low[:, None, :2] - high[:, :2]).max(axis=2)
    assert np.abs(low[:, 2]).max() < 1e-5
    assert (np.maximum(gaps, gaps.T) + np.eye(len(low)) * 9 > MIN_GAP - 1e-5).all()
    assert ((low[:, None] - 1e-9 <= task.points) & (task.points <= high[:, None] + 1e-9)).all()
    assert [part.id for part in task.parts] == sorted({part.id for part in task.parts})


def test_the_blocks_have_the_papers_shape():
    tasks = benchmark()
    assert len(tasks) == 100
    assert len({task.episode_id for task in tasks.values()}) == 80
    found = []
    for block in tasks.blocks:
        own = [tasks[f"{block.name}/{sample}"] for sample in block.samples]
        (mode,) = {task.reference_mode for task in own}
        found.append((block.source, mode, sum(len(task.parts) for task in own)))
    assert found == [
        ("builtin-furniture", "none", 218),
        ("builtin-furniture", "final-image", 218),
        ("builtin-flatpack", "manualbook", 163),
        ("builtin-industrial", "manualbook", 139),
        ("builtin-fracture", "none", 40),
    ]
    assert "partnet-none/743" not in tasks


def test_every_task_is_whole_and_pinned():
    digest = hashlib.sha256()
    for task in benchmark().values():
        assert_scattered(task)
        everything = list(range(len(task.parts)))
        assert sorted(index for step in task.steps for index in step) == everything
        assert sorted(index for group in task.known_groups for index in group) == everything
        assert all(Mesh(part.vertices, part.faces).closed for part in task.parts)
        digest.update(np.rint(task.points.mean(axis=1) * 1e4).astype("<i4").tobytes())
    assert digest.hexdigest()[:12] == "5481477171cb"


@pytest.mark.parametrize(
    "name", [VASE, "builtin-industrial-manual/14", "builtin-flatpack-manual/03"]
)
def test_the_answer_succeeds_and_doing_nothing_fails(name):
    task = benchmark()[name]
    assert score_task(task, task.gt_poses).sr == 1
    assert score_task(task, identity_poses(len(task.parts))).sr == 0


def test_packing_moves_vertices_by_a_millionth_and_samples_by_under_a_hundredth():
    task = task_generator("industrial", "easy").draw(0)
    again = built_in.unpack(*built_in.pack(task))
    for before, after in zip(task.parts, again.parts, strict=True):
        np.testing.assert_allclose(after.vertices, before.vertices, atol=1e-6, rtol=0)
        assert np.array_equal(after.faces, before.faces)
    assert np.abs(again.points - task.points).max() < 0.01


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[:999] + b"?" + b[1000:], None])
def test_damaged_or_missing_data_is_refused(tmp_path, damage):
    path = tmp_path / built_in.BENCHMARK_FILE
    if damage:
        path.write_bytes(damage((built_in.DATA / path.name).read_bytes()))
    with pytest.raises(InputError, match=r"v1\.npz: .* Reinstall"):
        built_in.Benchmark(folder=tmp_path)[VASE]


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_repeat_from_a_seed_and_keep_the_target(variant):
    task = replace(benchmark()[STOOL], archive=b"old scene", instruction="Assemble.")
    targets = dict(zip((part.id for part in task.parts), assembled(task), strict=True))
    varied = [vary(task, variant, seed) for seed in range(6)]
    assert len({each.episode_id for each in [task, *varied]}) == 7
    assert len({each.points.tobytes() for each in varied}) > 2
    assert np.array_equal(vary(task, variant, 0).points, varied[0].points)
    for each in varied:
        assert_scattered(each)
        assert (each.scale_divisor, each.instruction) == (task.scale_divisor, "Assemble.")
        assert each.archive is None
        for index in each.scored:
            np.testing.assert_allclose(
                assembled(each)[index], targets[each.parts[index].id], atol=1e-9
            )
        kept = {each.parts[index].id for index in each.scored}
        for field in ("groups", "steps"):
            before, after = (
                [{t.parts[i].id for i in s} for s in getattr(t, field)] for t in (task, each)
            )
            assert after == [ids & kept for ids in before if ids & kept]


@pytest.mark.parametrize(("variant", "parts", "scored"), [("missing", 5, 5), ("distractor", 7, 6)])
def test_the_other_parts_stay_put_when_the_inventory_changes(variant, parts, scored):
    task = benchmark()[STOOL]
    varied = vary(task, variant, 1)
    assert (len(varied.parts), len(varied.scored)) == (parts, scored)
    assert all(varied.parts[index] in task.parts for index in varied.scored)


def test_a_distractor_comes_from_another_object_and_is_not_scored():
    task = benchmark()[VASE]
    varied = vary(task, "distractor", 0)
    extra = varied.parts[varied.distractors[0]]
    owners = [
        n for n, t in benchmark().items() for p in t.parts if np.array_equal(p.faces, extra.faces)
    ]
    assert len(owners) == 1
    assert owners[0].startswith("builtin-fracture-none/")
    assert owners[0] != VASE
    assert score_task(varied, varied.gt_poses).scd < 1e-9


@pytest.mark.parametrize("name", ["generated-industrial / mine", "my chair"])
def test_any_task_can_have_a_distractor(name):
    task = benchmark()[STOOL]
    parts = tuple(replace(part, id=f"leg {k}") for k, part in enumerate(task.parts))
    varied = vary(replace(task, name=name, parts=parts), "distractor", 0)
    assert_scattered(varied)
    assert cKDTree(task.points.reshape(-1, 3)).query(varied.points[varied.distractors])[0].min() > 0


def test_impossible_variants_are_refused():
    with pytest.raises(InputError, match="needs 3 or more"):
        vary(benchmark()[VASE], "missing")
    with pytest.raises(InputError, match="Did you mean 'layout'"):
        vary(benchmark()[VASE], "layouts")
