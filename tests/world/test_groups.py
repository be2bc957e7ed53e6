"""Which parts may change places: the true groups of our objects, and the protocol's of others."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from assemblyworld import equivalence
from assemblyworld.assembly import Assembly
from assemblyworld.objects import benchmark, id_tests, task_generator, vary
from assemblyworld.preparation import prepare
from assemblyworld.scene.shapes import shapes_of
from assemblyworld.scoring import score_task
from tests.world import shapes
from tests.world.shapes import box, copy_motion, with_copies_exchanged


def assert_true_groups(task):
    group_of = {part: group for group in task.groups for part in group}
    spreads = shapes_of(task).spreads
    for part, other in combinations(task.scored, 2):
        if other in group_of[part]:
            assert spreads[part] == pytest.approx(spreads[other], abs=1e-5), task.name
        else:
            assert copy_motion(task, part, other) is None, task.name


@pytest.mark.parametrize("tasks", [benchmark, id_tests])
def test_built_in_groups_hold_all_copies_and_no_other_shape(tasks):
    for task in {task.name: task for task in tasks().values()}.values():
        assert_true_groups(task)


@pytest.mark.parametrize("domain", ["furniture", "industrial"])
def test_so_do_those_of_pools_and_their_variants(domain):
    for seed in range(4):
        task = task_generator(domain, "hard").draw(seed)
        assert_true_groups(task)
        assert_true_groups(vary(task, "missing"))


def test_exchanging_large_twins_keeps_the_success():
    task = benchmark()["builtin-flatpack-manual/12"]
    poses = with_copies_exchanged(task, np.random.default_rng(1))
    assert score_task(task, poses).sr == 1


@pytest.mark.parametrize(
    ("name", "left", "right", "linked"),
    [("builtin-furniture-none/15", 6, 10, True), ("builtin-furniture-none/06", 5, 7, False)],
    ids=["panels with shallow sockets", "armrests"],
)
def test_a_left_and_a_right_hand_are_linked_only_if_they_all_but_fit(name, left, right, linked):
    stored = benchmark()[name]
    assert replace(stored, known_groups=None, generated=True).groups == stored.groups
    assert copy_motion(stored, left, right) is None
    assert ([left, right] in stored.groups) == linked


def test_bulky_twins_keep_the_protocols_groups_without_being_registered(monkeypatch):
    monkeypatch.setattr(equivalence, "_are_similar", lambda *_: pytest.fail("registered"))
    assert prepare(shapes.wall(12)).groups == [[brick] for brick in range(12)]


@pytest.mark.parametrize("size", [(1, 1, 1), (4, 2, 0.001), (10, 1, 1)])
def test_registration_cannot_undo_the_noise_of_sampling(size, monkeypatch):
    task = prepare(Assembly("test", "twins", (box("a", size, 0), box("b", size, 20))))
    noise = sum(map(equivalence.sampling_noise, task.parts, task.points))
    for share, similar in [(0.9, False), (1.1, True)]:
        monkeypatch.setattr(equivalence, "SIMILARITY_THRESHOLD", share * noise)
        assert equivalence._are_similar(*task.points) == similar
