import numpy as np
import pytest

from assemblygrid import VALIDATION_INSTANCES
from assemblygrid.actions import (
    DELIVER,
    DIRECTION_NAMES,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    IDLE,
)
from assemblygrid.rules.options import list_options
from baselines import Controller, evaluate
from tests.agreement.digests import load
from tests.baselines.test_controllers import env_id
from tests.grid.staging import Stage, operation, recipe

RECORDED = load("assemblygrid")["scenarios"]
PAIRS = {"recipe_ids": ["pair_assembly"]}
RECEIVING = range(FIRST_RECEIVE, FIRST_VOTE)


def deliveries(*arguments, **keywords):
    episodes = evaluate(*arguments, **keywords)
    assert not any(episode.metrics["invalid_action_attempts"] for episode in episodes)
    return np.array([episode.metrics["delivered"] for episode in episodes])


def actions(stage):
    return Controller("local_plus", stage.env)()


def send(direction):
    return FIRST_SEND + DIRECTION_NAMES.index(direction)


@pytest.mark.parametrize(
    ("scenario", "total"),
    list(zip(RECORDED, (1312, 1765, 2564, 1047, 944, 258, 576, 1103, 1481), strict=True)),
)
def test_it_beats_parallel_aware_on_the_test_instances_and_never_stalls(scenario, total):
    delivered = deliveries(env_id(scenario), "local_plus")
    assert delivered.sum() == total > sum(RECORDED[scenario]["parallel_aware"]["delivered"])
    assert delivered.min() > 0.8 * delivered.mean()


@pytest.mark.parametrize(
    "keywords",
    [
        {"config": {"recipe_ids": ["parallel_branch"]}},
        {"config": {"recipe_ids": ["alternative_route"]}},
        {"config": {"recipe_ids": ["standard_abc", "flow_serial_3", "parallel_branch_light"]}},
        {"config": {"proposal_support_visible": False, "commitment_horizon": 3}},
        {"config": PAIRS | {"topology": "von_neumann"}},
        {"config": PAIRS | {"topology": "line", "M": 2, "N": 4, "max_wip": 2}},
        {"config": PAIRS | {"M": 1, "max_wip": 1}},
        {"config": PAIRS, "pick_order": "spt"},
        {"recipes": recipe(operation("join", "ABC", kappa=3), raw="ABC")},
    ],
)
def test_it_keeps_other_cells_running(keywords):
    ours, theirs = (
        deliveries("AssemblyGrid-Custom-v1", name, VALIDATION_INSTANCES, **keywords)
        for name in ("local_plus", "parallel_aware")
    )
    assert ours.sum() >= theirs.sum()
    assert ours.min() >= 5


def test_an_item_zigzags_and_its_solo_work_is_done_in_one_go_at_the_end():
    stage, played = Stage(recipe_ids=["flow_serial_3"], M=2, N=4, reach_extra_prob=0), []
    stage.world.source_bins[0, 0] = 0
    list_options(stage.cell, stage.world)
    for _ in range(60):
        chosen = actions(stage)
        played += [action for action in chosen if action and action not in RECEIVING]
        stage.env.step(chosen)
    assert played == [FIRST_PICK, send("SE"), send("NE"), send("SE"), *[FIRST_VOTE] * 3, DELIVER]


def test_a_robot_that_must_wait_works_meanwhile():
    stage = Stage(recipe_ids=["solo_inspection"], M=1, N=4, products=2)
    stage.step({0: FIRST_PICK})
    stage.finish()
    assert actions(stage)[0] == send("E")
    assert actions(stage.give(1, "A", 1))[0] == FIRST_VOTE


@pytest.mark.parametrize(("waiting", "coming", "action"), [(2, 0, send("N")), (0, 2, IDLE)])
def test_only_the_younger_product_makes_way(waiting, coming, action):
    stage = Stage(**PAIRS, M=3, N=4, max_wip=3, products=3)  # even products meet at robot 7
    assert actions(stage.give(7, "A", waiting).give(2, "A", coming))[7] == action


@pytest.mark.parametrize("far", [0, 4, 11, 20, 29])
def test_a_partner_out_of_sight_changes_nothing(far):
    alone, accompanied = (Stage(**PAIRS, M=5, N=6).give(8, "A") for _ in range(2))
    assert actions(accompanied.give(far, "B"))[8] == actions(alone)[8] != IDLE
