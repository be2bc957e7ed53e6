import copy

import gymnasium as gym
import numpy as np
import pytest

from assembly_suite import InputError
from assemblygrid import scenario_config
from baselines import CONTROLLERS, Controller, estimate_mean, evaluate


def env_id(scenario):
    return f"AssemblyGrid-{scenario.capitalize()}-v1"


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
