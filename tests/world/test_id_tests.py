"""Each id's frozen test tasks, and how they stay apart from what it trains on."""

import copy
import hashlib

import gymnasium as gym
import numpy as np
import pytest

import assemblyworld
from assembly_suite import InputError
from assembly_suite.registry import REGISTRY, find
from assemblyworld.objects import benchmark, id_tests
from assemblyworld.objects.catalogue import PART_COUNTS
from baselines.evaluation.instances import for_models, select
from baselines.world.players import oracle

CUSTOM, FRACTURE = "AssemblyWorld-Custom-v1", "AssemblyWorld-Fracture-hard-v1"
IDS = [e.id for e in REGISTRY.values() if e.family_name == "AssemblyWorld" and e.keywords]


@pytest.mark.parametrize("env_id", IDS)
def test_an_id_is_tested_on_its_own_part_counts_and_reference(env_id):
    instances, env = select(find(env_id), "test"), gym.make(env_id).unwrapped
    assert [each.label for each in instances] == assemblyworld.tasks(env_id)
    assert for_models(env_id, "test") == instances
    tasks = [id_tests()[each.label] for each in instances]
    counts, (fewest, most) = {len(t.parts) for t in tasks}, PART_COUNTS[env_id.split("-")[2]]
    assert len({task.points.tobytes() for task in tasks}) == 20
    assert len(counts) >= 3
    assert fewest <= min(counts) < max(counts) <= most
    assert {task.reference_mode for task in tasks} == {"final-image"}

    env.reset(options={"instance": 0})
    in_training = env.instructions
    assert np.ptp(env.reset(options=instances[0].options)[0]["reference"]) > 0
    assert env.instructions == in_training


def test_the_test_tasks_are_pinned_and_are_not_the_benchmark():
    digest = hashlib.sha256()
    for task in id_tests().values():
        digest.update(np.rint(task.points.mean(axis=1) * 1e4).astype("<i4").tobytes())
    assert digest.hexdigest()[:12] == "cc6501a43998"
    ids = {task.episode_id for task in id_tests().values()}
    assert len(ids) == 180
    assert ids.isdisjoint(task.episode_id for task in benchmark().values())


def test_the_suite_and_the_custom_id_keep_the_hundred():
    hundred = assemblyworld.tasks()
    assert assemblyworld.tasks(f"assemblyworld:{CUSTOM}") == hundred == list(benchmark())
    assert [each.label for each in for_models(FRACTURE, "test", suite=True)] == hundred
    assert [each.label for each in select(find(CUSTOM), "test")] == hundred
    assert for_models(FRACTURE, hundred[-1])[0].options == {"task": hundred[-1]}
    with pytest.raises(InputError, match=f"Did you mean '{FRACTURE}'"):
        assemblyworld.tasks("AssemblyWorld-Fracture-hart-v1")


@pytest.mark.parametrize("variant", [None, "distractor"])
def test_the_oracle_solves_a_test_task_and_doing_nothing_does_not(variant):
    env = gym.make(IDS[0], observation="state", variant=variant).unwrapped
    env.reset(options={"task": "furniture-easy-test/01"})
    before = env.metrics()
    for call in oracle(env, np.random.default_rng(0)):
        env.call(*call)
    after = env.metrics()
    assert [(each["sr"], each["robust_sr"]) for each in (before, after)] == [(0, 0), (1, 1)]


def test_a_test_task_has_its_own_budget_on_any_id_and_no_plain_reset_plays_it():
    env = gym.make(IDS[0], observation="state", pool_size=2).unwrapped
    env.reset(seed=0, options={"task": "fracture-hard-test/01"})
    budget, wait = 10 * len(env.task.parts), np.eye(11)[2]
    assert [env.step(wait)[3] for _ in range(budget)].index(True) == budget - 1
    for _ in range(4):
        env.reset()
        assert env.task.name.startswith("generated-furniture")


def test_copies_of_an_env_that_was_never_seeded_differ():
    env = gym.make(CUSTOM, observation="state")
    copies = [copy.deepcopy(env).unwrapped for _ in range(4)]
    assert len({(each.reset(), each.task_id)[1] for each in copies}) > 1
