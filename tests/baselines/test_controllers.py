import copy
import json

import gymnasium as gym
import numpy as np
import pytest

from assembly_suite import InputError
from assemblygrid import profile_config, scenario_config
from baselines import CONTROLLERS, Controller, estimate_mean, evaluate
from baselines.evaluation.evaluator import summarize
from tests.recordings import GRID_RECORDINGS, needs_recordings

# Deliveries of the authors' simulator, summed over the 50 test instances.
MAIN = ("greedy", "parallel_aware", "geometry_aware", "centralized")
DELIVERED = {
    "flow-easy": (1060, 1064, 1064, 1064),
    "flow-medium": (1365, 1384, 1384, 1384),
    "flow-hard": (1910, 1910, 1910, 1910),
    "coalition-easy": (867, 884, 884, 884),
    "coalition-medium": (738, 743, 767, 773),
    "coalition-hard": (194, 193, 193, 193),
    "concurrency-easy": (497, 503, 503, 503),
    "concurrency-medium": (828, 887, 887, 887),
    "concurrency-hard": (796, 925, 925, 925),
}


def env_id(scenario):
    return f"AssemblyGrid-{scenario.capitalize()}-v1"


def recorded():
    return json.loads((GRID_RECORDINGS / "reference_results.json").read_text())


def assert_as_recorded(episodes, expected):
    for key in ("delivered", "spawned"):
        assert [episode.metrics[key] for episode in episodes] == expected[key]
    summary = summarize(episodes)
    summary["unmasked_invalid_attempts"] = summary["invalid_action_attempts"]
    assert {key: summary[key].mean for key in expected["mean"]} == pytest.approx(
        expected["mean"], abs=1e-9
    )
    assert summary["delivered"].half_width == pytest.approx(expected["delivered_ci95"])


@pytest.mark.parametrize("scenario", DELIVERED)
def test_deliveries_on_the_test_instances(scenario):
    totals = [
        sum(e.metrics["delivered"] for e in evaluate(env_id(scenario), name)) for name in MAIN
    ]
    assert tuple(totals) == DELIVERED[scenario]


@needs_recordings
@pytest.mark.parametrize("scenario", DELIVERED)
def test_every_instance_and_every_mean_is_as_recorded(scenario):
    results = recorded()["scenarios"][scenario]
    assert set(results) == set(CONTROLLERS) - {"random", "local_plus", "planner"}
    for name, expected in results.items():
        assert_as_recorded(evaluate(env_id(scenario), name), expected)


@needs_recordings
@pytest.mark.parametrize("variant", ["conflict-low", "conflict-medium", "conflict-high"])
def test_the_interference_study_is_as_recorded(variant):
    config = scenario_config("coalition-medium") | profile_config("abstract-v1", variant)
    for name, expected in recorded()["matched_geometry_control"][variant].items():
        assert_as_recorded(evaluate("AssemblyGrid-Custom-v1", name, config=config), expected)


@pytest.mark.parametrize("name", CONTROLLERS)
def test_controllers_play_only_legal_actions(name):
    episodes = evaluate(env_id("coalition-medium"), name, range(3))
    assert [episode.metrics["invalid_action_attempts"] for episode in episodes] == [0, 0, 0]


def test_asking_a_controller_does_not_change_the_episode():
    env = gym.make(env_id("coalition-medium")).unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    player, bystander = Controller("greedy", env), Controller("centralized", twin)
    for _ in range(200):
        actions = player()
        bystander()
        assert np.array_equal(env.step(actions)[0], twin.step(actions)[0])
    assert env.metrics() == twin.metrics()


def test_a_dispatch_rule_needs_its_pick_order():
    with pytest.raises(InputError, match="pick_order='edd'"):
        Controller("edd", gym.make(env_id("flow-easy")))
    with pytest.raises(InputError, match="edd is a pick order itself"):
        evaluate(env_id("flow-easy"), "edd", pick_order="spt")


def test_random_play_depends_on_the_seed_and_the_instance_alone():
    def last(instances, seed):
        return evaluate(env_id("flow-easy"), "random", instances, seed=seed)[-1]

    assert last([7], 0) == last([5, 6, 7], 0) != last([7], 1)


def test_a_function_plays_the_same_episodes_one_after_another():
    env = gym.make(env_id("flow-easy"), observation="compact")
    controller, ticks = Controller("greedy", env), []

    def shadow(observations, masks):
        if len(ticks) % 400 == 0:
            env.reset(options={"instance": len(ticks) // 400})
        assert (observations.shape, masks.tolist()) == (
            (20, 425),
            env.unwrapped.action_masks().tolist(),
        )
        actions = controller()
        ticks.append(env.step(actions)[-1]["t"])
        return actions

    ours = evaluate(env_id("flow-easy"), shadow, range(2), observation="compact")
    assert ours == evaluate(env_id("flow-easy"), "greedy", range(2))


def test_episodes_of_unequal_length_each_stop_at_their_own_end():
    config = scenario_config("flow-easy") | {"episode_mode": "batch", "batch_Z": 4}
    episodes = evaluate("AssemblyGrid-Custom-v1", "greedy", range(70), config=config)
    assert all(e.metrics["t"] == e.metrics["batch_makespan"] for e in episodes)
    assert len({e.metrics["t"] for e in episodes}) > 1


def test_intervals_are_students():
    estimate = estimate_mean([1, None, 2, 3])
    assert (estimate.mean, estimate.half_width, estimate.count) == pytest.approx(
        (2, 4.302653 / 3**0.5, 3)
    )
    assert (estimate_mean([5]).half_width, estimate_mean([None]).mean) == (None, None)
