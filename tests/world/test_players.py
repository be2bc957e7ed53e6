"""The players act through the tools, and the oracle solves what it is given."""

import gymnasium as gym
import numpy as np
import pytest

from assemblyworld.objects import benchmark
from baselines.world.players import PLAYERS
from tests.recordings import WORLD_RECORDINGS, needs_recordings

CUSTOM = "AssemblyWorld-Custom-v1"


def play(player, options=None, seed=0, **keywords):
    env = gym.make(CUSTOM, observation="state", **keywords).unwrapped
    env.reset(options=options or {"instance": 0})
    for call in PLAYERS[player](env, np.random.default_rng(seed)):
        assert "error" not in env.call(*call)
    return env


def test_the_players_rank_as_they_should():
    blind, noisy, exact = (play(name).metrics() for name in ("random", "noisy_oracle", "oracle"))
    assert blind["scd"] > 10 * noisy["scd"] > 1 > 1e6 * exact["scd"]
    assert blind["progress"] < noisy["progress"] < exact["progress"] == pytest.approx(1)
    assert (blind["sr"], exact["sr"], exact["calls"]) == (0, 1, 5)


@pytest.mark.parametrize("player", ["random", "noisy_oracle"])
def test_chance_follows_the_generator(player):
    first, again, other = (play(player, seed=seed).call("get_state") for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("variant", ["missing", "distractor"])
def test_the_oracle_solves_variants(variant):
    assert play("oracle", variant=variant).metrics()["sr"] == 1


@pytest.mark.parametrize("block", range(5))
def test_the_oracle_solves_a_built_in_task(block):
    tasks = benchmark()
    name = min(list(tasks)[20 * block :][:4], key=lambda name: len(tasks[name].parts))
    assert play("oracle", {"task": name}).metrics()["sr"] == 1


@needs_recordings
@pytest.mark.parametrize("name", ["breaking_bad_bottle", "furniturebench_drawer"])
def test_the_oracle_solves_a_real_object(name):
    env = play("oracle", task=WORLD_RECORDINGS / "objects" / name / "assembly.json")
    assert env.metrics()["sr"] == 1
