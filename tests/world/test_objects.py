"""The generators: sound solids that touch without overlapping, and repeat from a seed."""

import hashlib
import itertools
import pickle

import numpy as np
import pytest
from manifold3d import Manifold, Mesh64
from scipy.spatial.distance import pdist

from assembly_suite.errors import InputError
from assembly_suite.pools import open_pool
from assembly_suite.raster import Mesh
from assemblyworld.objects import fractures, generate, modelling, task_generator
from assemblyworld.objects.catalogue import DESIGNS, PART_COUNTS, make
from assemblyworld.objects.fractures import shatter
from assemblyworld.objects.kit import Kit, Random, canonical_mesh
from assemblyworld.objects.modelling import X, about, block, cylinder

ALL_DESIGNS = [design for designs in DESIGNS.values() for design in designs]
DIGESTS = {
    "furniture-easy": "97eeaf97f8fb",
    "furniture-medium": "3c17db1f0cd0",
    "furniture-hard": "e28ec12e1cd5",
    "industrial-easy": "a2173e0e255b",
    "industrial-medium": "2eceaab0c0f2",
    "industrial-hard": "552035df6826",
    "fracture-easy": "cdc7990ed08b",
    "fracture-medium": "276c38a86eb0",
    "fracture-hard": "e08a483f1f51",
}


def solid(part):
    return Manifold(Mesh64(np.array(part.vertices, order="C"), part.faces.astype("u8", order="C")))


def contacts(assembly):
    """Pairs of ids that touch. Any overlap fails."""
    solids = {part.id: solid(part) for part in assembly.parts}
    boxes = {name: np.reshape(each.bounding_box(), (2, 3)) for name, each in solids.items()}
    slack, found = 1e-5 * np.ptp(np.vstack(list(boxes.values())), axis=0).max(), set()
    for (a, one), (b, other) in itertools.combinations(solids.items(), 2):
        if (boxes[a][0] - boxes[b][1]).max() < slack and (boxes[b][0] - boxes[a][1]).max() < slack:
            assert (one ^ other).volume() < 1e-5 * min(one.volume(), other.volume())
            if one.min_gap(other, 2 * slack) < slack:
                found |= {(a, b), (b, a)}
    return found


@pytest.mark.parametrize("design", ALL_DESIGNS, ids=lambda design: design.name)
def test_every_design_is_sound_at_every_difficulty(design):
    for seed, (low, high) in enumerate(PART_COUNTS.values()):
        if design.fewest > high or design.most < low:
            continue
        # All models break by one method, so they take turns at the larger counts.
        if seed and design in DESIGNS["fracture"] and ALL_DESIGNS.index(design) % 3 != seed:
            continue
        assembly = make(design, (low, high), Random(seed), "test", design.name)
        assert low <= len(assembly.parts) <= high
        assert sum(len(part.faces) for part in assembly.parts) < 7000
        assert all(Mesh(part.vertices, part.faces).winding == 1 for part in assembly.parts)
        assert all(len(solid(part).decompose()) == 1 for part in assembly.parts)
        touching, in_place = contacts(assembly), list(assembly.steps[0])
        by_id = {part.id: part for part in assembly.parts}
        for step in assembly.steps[1:]:
            assert all(any((new, old) in touching for old in in_place) for new in step)
            in_place += step
        assert sorted(in_place) == list(by_id)
        for first, *copies in assembly.steps:
            spans = pdist(by_id[first].vertices)
            assert all(np.allclose(pdist(by_id[copy].vertices), spans) for copy in copies)


@pytest.mark.parametrize("model", [fractures.mug, fractures.duck])
def test_fragments_add_up_to_the_whole_and_their_breaks_are_rough(model):
    whole = model(Random(0))
    one, other = shatter(whole, 2, Random(1))
    assert one.volume() + other.volume() == pytest.approx(whole.volume())
    corners = [
        set(map(tuple, canonical_mesh(piece)[0].round(6).tolist())) for piece in (one, other)
    ]
    shared = np.array(list(corners[0] & corners[1]))
    spreads = np.linalg.svd(shared - shared.mean(axis=0), compute_uv=False)
    assert len(shared) > 50
    assert spreads[2] > 0.05 * spreads[0]


def test_joints_cut_the_right_part_and_keep_copies_alike():
    board, peg = block(about(2), about(2), (0, 1)), block(about(0.5, 1), about(0.5), (0.5, 2))
    for join, volumes in ((Kit.insert, [15.5, 15.5, 1.5]), (Kit.fit, [16, 16, 1])):
        kit = Kit()
        kit.add(board, modelling.along(X, [0, 4]))
        join(kit, peg)
        found = [solid(part).volume() for part in kit.assembly("a", "b", Random(0)).parts]
        assert sorted(found, reverse=True) == pytest.approx(volumes)


def test_a_joint_that_severs_a_part_spoils_the_draft():
    kit = Kit()
    kit.add(cylinder(1, -5, 5))
    kit.insert(block(about(2), about(2), about(1)))
    assert kit.assembly("a", "b", Random(0)) is None


def test_meshes_come_in_one_order_however_they_went_in():
    vertices, faces = canonical_mesh(fractures.vase(Random(0)))
    order = np.random.default_rng(0).permutation(len(vertices))
    jumbled = Mesh64(
        vertices[order], order.argsort()[faces[::-1, [1, 2, 0]]].astype("u8", order="C")
    )
    again = canonical_mesh(Manifold(jumbled))
    assert np.array_equal(again[0], vertices)
    assert np.array_equal(again[1], faces)


def digest(domain, difficulty):
    """Of measures that neither the last bits nor the triangulation of a flat face can move."""
    facts = []
    for assembly in (generate(domain, difficulty, seed) for seed in range(4)):
        facts += [assembly.sample, assembly.steps]
        for shape in map(solid, assembly.parts):
            measures = np.cbrt(shape.volume()), np.sqrt(shape.surface_area()), *shape.bounding_box()
            # The odd offset keeps round dimensions away from where rounding turns.
            facts.append([int(np.floor(100 * measure + 0.318)) for measure in measures])
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


@pytest.mark.parametrize(("domain", "difficulty"), list(itertools.product(DESIGNS, PART_COUNTS)))
def test_the_generators_are_pinned(domain, difficulty):
    assert digest(domain, difficulty) == DIGESTS[f"{domain}-{difficulty}"]


@pytest.mark.parametrize("domain", DESIGNS)
def test_pools_hold_distinct_tasks_that_repeat(domain):
    pools = [
        open_pool(task_generator(domain, "easy"), 4, 0, split) for split in ("train", "validation")
    ]
    tasks = [pool[index] for pool in pools for index in range(4)]
    assert len({round(task.scale_divisor * task.source_scale, 9) for task in tasks}) == 8
    assert all(2 <= len(task.parts) <= 4 for task in tasks)
    copied = pickle.loads(pickle.dumps(pools[0]))
    assert np.array_equal(copied[2].points, tasks[2].points)


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="Did you mean 'fracture'"):
        generate("fractures", "easy", 0)
    with pytest.raises(InputError, match="seed"):
        generate("fracture", "easy", -1)
