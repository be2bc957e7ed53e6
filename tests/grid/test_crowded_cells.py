"""Cells in which a robot has more options than slots."""

import numpy as np
import pytest

from assemblygrid import InvariantChecker, Packer, sample_legal
from assemblygrid.actions import FIRST_PICK, FIRST_SEND, FIRST_VOTE
from assemblygrid.analysis.verdict import judge_cell
from assemblygrid.description.blueprint import describe
from baselines import Controller
from tests.grid.staging import operation, recipe
from tests.grid.strategies import make_custom

FULL = {"max_wip": 60, "spawn_interval": 1, "horizon_T": 150}
PREPARED = recipe(
    operation("prepare", [], "JIG", kappa_max=2),
    operation("end", ["A", "JIG"], kappa=2, predecessors=["prepare"]),
)
CROWDED = {
    "picks": {"config": FULL | {"M": 3, "N": 4, "recipe_ids": ["pair_assembly"]}},
    "teams around a holder": {
        "config": FULL | {"M": 3, "N": 4},
        "recipes": recipe(*(operation(f"way{k}", kappa_max=4) for k in range(10))),
    },
    "operations without inputs": {"config": FULL | {"M": 3, "N": 4}, "recipes": PREPARED},
    "with noise and unseen support": {
        "config": FULL | {"M": 3, "N": 4, "duration_noise": 0.3, "proposal_support_visible": False},
        "recipes": PREPARED,
    },
}


@pytest.mark.parametrize("keywords", CROWDED.values(), ids=CROWDED)
@pytest.mark.parametrize("observation", ["paper", "compact"])
def test_a_cell_that_passes_the_check_plays_to_its_end(keywords, observation):
    assert not judge_cell(describe(**keywords)).obstacles
    env, rng = make_custom(**keywords, observation=observation), np.random.default_rng(0)
    _, info = env.reset(seed=0)
    checker, packer, truncated = InvariantChecker(env), Packer(env, prune=False), False
    while not truncated:
        actions = sample_legal(info["action_mask"], rng) * (info["t"] >= 60)  # let the work pile up
        observations, _, _, truncated, info = env.step(actions)
        checker.check()
        assert observations in env.observation_space
        assert len(packer().actions) == sum(
            row.sum() for row in info["action_mask"] if row.sum() > 1
        )
    assert info["t"] == 150
    assert env.metrics()["hidden_options"] == info["hidden_options"] > 0
    assert info["unmasked_invalid_attempts"] == 0


@pytest.mark.parametrize("name", ["picks", "teams around a holder", "operations without inputs"])
def test_the_planner_does_not_wait_for_ever_on_a_hidden_option(name):
    env = make_custom(**CROWDED[name] | {"config": CROWDED[name]["config"] | {"horizon_T": 300}})
    env.reset(seed=0)
    controller = Controller("planner", env)
    infos = [env.step(controller())[-1] for _ in range(300)]
    assert infos[-1]["hidden_options"] > 0
    assert infos[-1]["delivered"] > infos[249]["delivered"]


def test_the_oldest_picks_are_shown_and_the_rest_counted():
    env = make_custom(config=FULL | {"M": 1, "N": 2, "recipe_ids": ["solo_inspection"]})
    env.reset(seed=0)
    counts = [env.step([0, 0])[-1]["hidden_options"] for _ in range(34)]
    assert counts == [0] * 31 + [1, 1 + 2, 1 + 2 + 3]
    assert env.action_masks()[0, FIRST_PICK:FIRST_SEND].all()
    assert "product 31" in str(env.explain(0, FIRST_SEND - 1))
    assert env.reset()[1]["hidden_options"] == 0


def test_a_vote_brings_a_hidden_candidate_into_the_partners_slots():
    ways = [operation(f"way{k:02}", [], kappa=2) for k in range(40)]
    env = make_custom(config={"M": 1, "N": 3, "max_wip": 1}, recipes=recipe(*ways))
    env.reset(seed=0)
    assert not any("way39" in str(env.explain(1, FIRST_VOTE + slot)) for slot in range(64))
    env.step([0, 0, FIRST_VOTE + 39])
    assert "way39" in str(env.explain(1, FIRST_VOTE))
    assert env.step([0, FIRST_VOTE, 0])[-1]["active_teams"] == 1


def test_a_capacity_is_not_called_exact_where_candidates_were_left_out():
    limits = {"parallelism_exact_candidate_limit": 10**6, "parallelism_exact_product_limit": 10**6}
    step = operation("end", [], resources=["oven"], duration=1000)
    env = make_custom(config=FULL | limits | {"M": 1, "N": 2, "max_wip": 200}, recipes=recipe(step))
    env.reset(seed=0)
    controller = Controller("greedy", env)
    exact = [env.step(controller())[-1]["capacity_exact"] for _ in range(140)]
    assert exact[100] and not exact[-1]
