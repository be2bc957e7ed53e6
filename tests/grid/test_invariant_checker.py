import gymnasium as gym
import pytest

import assemblygrid
from assembly_suite import InputError
from assemblygrid import InvariantChecker, InvariantError
from assemblygrid.actions import FIRST_VOTE
from assemblygrid.tables.cell import DOWN
from tests.grid.staging import Stage


@pytest.fixture
def stage():
    """Robots 0 and 1 are aligning product 0, and robot 5 holds a part of product 1."""
    stage = Stage(products=2, M=2, N=3, recipe_ids=["supported_insert"])
    stage.give(0, "A").give(1, "B").give(5, "A", 1).step({0: FIRST_VOTE, 1: FIRST_VOTE})
    return stage


def team(stage):
    return stage.view.running()[0]


def duplicate_item(stage):
    stage.world.robots[4].item = stage.world.robots[5].item


CORRUPTIONS = {
    "teams": lambda stage: setattr(team(stage).moves[1], "robot", 2),
    "activities": lambda stage: setattr(team(stage), "end", 0),
    "capacity": lambda stage: setattr(stage.world.info, "K_feasible_star", 0),
    "one place": duplicate_item,
    "ownership": lambda stage: setattr(stage.world.robots[0].item, "token", -1),
    "recipe order": lambda stage: setattr(stage.world.products[1], "complete", 0b10),
    "stock": lambda stage: stage.world.stock.fill(7),
    "accounting": lambda stage: setattr(stage.world.totals, "released", 3),
    "masks": lambda stage: setattr(stage.world.robots[0], "legal", 0b11),
    "votes": lambda stage: setattr(stage.world.robots[3], "vote", 12345),
    "repairs": lambda stage: setattr(stage.world.robots[3], "task", DOWN),
}


@pytest.mark.parametrize("invariant", CORRUPTIONS)
def test_a_corrupted_state_is_caught(stage, invariant):
    checker = InvariantChecker(stage.env)
    checker.check()
    CORRUPTIONS[invariant](stage)
    with pytest.raises(InvariantError, match=f"\n{invariant}: "):
        checker.check()


def test_a_team_that_changes_between_ticks_is_caught(stage):
    checker = InvariantChecker(stage.env)
    checker.check()
    stage.step()
    first, second = team(stage).moves[0], team(stage).moves[1]
    first.role, second.role = second.role, first.role
    with pytest.raises(InvariantError, match=r"lifetime: op:0:align_ab:0,0;0,1 changed"):
        checker.check()


def test_every_env_of_a_batch_is_checked():
    envs = gym.make_vec("AssemblyGrid-Flow-easy-v1", 3)
    envs.batch.world(2).stock[0] = -1
    with pytest.raises(InvariantError, match="Env 2, tick 0"):
        InvariantChecker(envs).check()


def test_it_takes_any_adapter_but_no_other_environment():
    InvariantChecker(assemblygrid.parallel_env("AssemblyGrid-Flow-easy-v1")).check()
    with pytest.raises(InputError, match="Expected an AssemblyGrid"):
        InvariantChecker(gym.make("CartPole-v1"))
