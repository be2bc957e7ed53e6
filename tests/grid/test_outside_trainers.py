"""The examples drive the real sb3-contrib and TorchRL across the ends of episodes."""

import runpy
from pathlib import Path

import numpy as np
import pytest

CUSTOM = "AssemblyGrid-Custom-v1"
HORIZON = 25
SMALL = {"M": 2, "N": 2, "recipe_ids": ["solo_inspection"], "horizon_T": HORIZON}

pytestmark = pytest.mark.filterwarnings(
    "ignore:PettingZoo in TorchRL is tested using version",  # of every version but 1.24.3
    "ignore:Creating .* which inherits from WeightUpdaterBase",  # of its own classes, on import
)


def example(name, library):
    pytest.importorskip(library)
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))


def test_maskable_ppo_keeps_to_the_masks(monkeypatch):
    train, ends = example("grid_sb3", "sb3_contrib")["train"], []
    from stable_baselines3.common.callbacks import BaseCallback

    def keep_last_infos(self):
        ends.extend(info for info in self.locals["infos"] if "episode" in info)
        return True

    monkeypatch.setattr(BaseCallback, "on_step", keep_last_infos)
    model = train(128, CUSTOM, envs=2, config=SMALL)
    assert [(end["t"], end["TimeLimit.truncated"]) for end in ends] == [(HORIZON, True)] * 4
    assert [end["unmasked_invalid_attempts"] for end in ends] == [0] * 4
    assert np.count_nonzero(model.rollout_buffer.actions) > 50


def test_torchrl_ppo_keeps_to_the_masks():
    script = example("grid_torchrl", "torchrl")
    env = script["make_env"](CUSTOM, config=SMALL)
    (batch,) = script["train"](env, 60, batch_size=60)
    assert batch["next", "truncated"].nonzero()[:, 0].tolist() == [HORIZON - 1, 2 * HORIZON - 1]
    assert not batch["next", "terminated"].any()
    assert batch["agents", "info", "t"][:, 0].tolist() == [t % HORIZON for t in range(60)]
    actions = batch["agents", "action"]
    assert batch["agents", "action_mask"].gather(-1, actions[..., None]).all()
    assert actions.count_nonzero() > 25
    assert (env.metrics()["t"], env.metrics()["invalid_action_attempts"]) == (10, 0)


@pytest.mark.parametrize("mask_in", ["info", "obs"])
def test_torchrl_finds_the_masks_and_the_state(mask_in):
    torchrl_envs = pytest.importorskip("torchrl.envs")
    from assemblygrid import parallel_env

    grid = parallel_env(CUSTOM, mask_in, config=SMALL, observation="compact")
    env = torchrl_envs.PettingZooWrapper(
        grid, return_state=True, group_map={"agents": grid.possible_agents}, seed=0
    )
    torchrl_envs.check_env_specs(env)
    steps = env.rollout(100)  # at random, among the actions that it believes legal
    assert len(steps) == HORIZON
    assert steps["agents", "action"].any()
    assert grid.metrics()["invalid_action_attempts"] == 0
    assert np.array_equal(steps["next", "state"][-1], grid.state())
    assert steps["next", "agents", "action_mask"][-1].all()  # its own doing, once agents are gone
    steps = env.rollout(HORIZON - 1)
    assert np.array_equal(steps["next", "agents", "action_mask"][-1], grid.action_masks())
