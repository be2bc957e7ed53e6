"""Situations whose outcome can be worked out by hand."""

import math
import random

import numpy as np
import pytest

from assemblygrid import InvariantChecker
from assemblygrid.actions import DELIVER, FIRST_PICK, FIRST_RECEIVE, FIRST_SEND, FIRST_VOTE
from assemblygrid.batch.readout import Readout
from assemblygrid.rules.motion import length
from assemblygrid.rules.stream import draw_index, draw_uniform, seed_stream
from assemblygrid.state import Stream
from baselines import Controller
from tests.grid.staging import Stage, operation, recipe
from tests.grid.strategies import make_custom

EAST, WEST = 2, 6
STILL = {"motion_planning": False, "trajectory_conflicts": False, "profile_enforced": False}


@pytest.mark.parametrize("seed", [0, 10_000, 2**70 + 3])
def test_the_stream_is_cpythons(seed):
    stream, theirs = np.zeros(1, Stream.dtype)[0], random.Random(seed)
    seed_stream(stream, seed)
    for count in range(1, 400):
        assert draw_index(stream, count) == theirs.randrange(count)
        assert draw_uniform(stream, 0.5, 2.0) == theirs.uniform(0.5, 2.0)


def test_length_is_cpythons_hypot_to_the_last_bit():
    rng = np.random.default_rng(0)
    pairs = np.concatenate(
        [rng.normal(size=(20_000, 2)), rng.integers(-50, 50, (20_000, 2)) * 0.06]
    )
    assert all(length(dx, dy) == math.hypot(dx, dy) for dx, dy in pairs.tolist())


@pytest.mark.parametrize(
    ("start", "extra_access", "shelves", "mass", "due"),
    [
        ({"seed": 10_000}, [(4, 3)], [0, 1], 1.5186803286519401, 19),
        (
            {"options": {"instance": 0}},
            [(1, 2), (2, 3), (3, 2), (4, 3)],
            [4, 1],
            1.5309021743868676,
            17,
        ),
    ],
)
def test_an_instance_is_the_second_episode_of_its_seed(start, extra_access, shelves, mass, due):
    env = make_custom(config={"M": 5, "N": 6, "recipe_ids": ["pair_assembly"]})
    env.reset(**start)
    view = Readout(env.batch, 0)
    assert [(h, i) for h, i in np.argwhere(view.world.access.T) if h != i] == extra_access
    assert [view.cell.bins[k].shelf for k in view.world.source_bins[0, :2]] == shelves
    assert (view.products()[0].mass, view.products()[0].due) == (mass, due)


def test_durations_follow_from_where_the_tip_was_left():
    stage = Stage(M=1, N=2, recipe_ids=["flow_serial_3"])
    stage.step({0: FIRST_PICK})
    assert stage.finish() == 4 + 2 + 1  # a half turn to the west
    stage.step({0: FIRST_SEND + EAST, 1: FIRST_RECEIVE + WEST})
    assert stage.finish() == 7 + (4 + 1 + 1)
    stage.step({1: FIRST_VOTE})
    assert stage.finish() == 13 + (4 + 2 + 1)
    stage.step({1: FIRST_VOTE})
    assert stage.finish() == 20 + 3  # the tip is in place
    assert stage.holding() == {1: "P2"}


def test_a_rival_started_in_the_same_tick_closes_the_other_without_a_count():
    routes = recipe(
        operation("left", ["A"], "L"),
        operation("right", ["B"], "R"),
        operation("end", ["L"], predecessor_any=[["left", "right"]]),
        raw="AB",
    )
    stage = Stage(routes, M=1, N=4).give(0, "A").give(3, "B")
    info = stage.step({0: "op:0:left:0,0", 3: "op:0:right:0,3"})[-1]
    assert stage.running() == ["op:0:left:0,0"]
    assert (info["K_feasible_star"], info["trajectory_conflicts"]) == (1, 0)
    assert np.flatnonzero(info["action_mask"][3]).tolist() == [0]  # bound to a dead proposal
    info = stage.step()[-1]
    assert info["action_mask"][3, FIRST_SEND + WEST]
    metrics = stage.env.metrics()
    assert metrics["team_formation_failures"] == 1
    assert metrics["blocked_ready_task_rate"] == pytest.approx(
        1 / 3
    )  # closed, yet counted as ready


def test_shelves_share_out_more_raw_tokens_than_there_are_rows():
    stage = Stage(
        recipe(operation("end", "A"), raw="ABCDE"), M=2, N=2, reach_extra_prob=0.0, **STILL
    )
    offered = [
        [stage.env.explain(robot, FIRST_PICK + slot).description for slot in range(count)]
        for robot, count in ((0, 3), (2, 2))
    ]
    assert offered == [
        [f"pick {token} of product 0 from shelf {shelf}" for token in tokens]
        for shelf, tokens in enumerate(["ACE", "BD"])
    ]
    stage.step({0: FIRST_PICK + 2, 2: FIRST_PICK + 1})
    assert stage.world.stock.tolist() == [6, 6, 6, 5, 5]
    stage.finish()
    assert stage.holding() == {0: "E", 2: "D"}


def test_an_operation_without_inputs_can_form_anywhere_but_runs_once():
    stage = Stage(recipe(operation("make", [], kappa=2)), M=1, N=5)
    assert stage.options(2) == ["op:0:make:0,1;0,2", "op:0:make:0,2;0,3"]
    west, east = "op:0:make:0,0;0,1", "op:0:make:0,3;0,4"
    info = stage.step({0: west, 1: west, 3: east, 4: east})[-1]
    assert stage.running() == [west]
    assert (info["K_feasible_star"], info["trajectory_conflicts"]) == (1, 0)
    assert stage.view.running()[0].centre.x == 0.5
    stage.finish()
    assert stage.holding() == {1: "FINAL"}  # the member furthest east


@pytest.mark.parametrize(("tools", "teams"), [(["gripper"], 0), (["gripper", "saw"], 1)])
def test_a_role_needs_its_tools(tools, teams):
    cut = operation(
        "cut",
        kappa=2,
        roles=["holder", "cutter"],
        role_inputs={"holder": "A"},
        role_tools={"cutter": ["saw"]},
    )
    stage = Stage(recipe(cut), M=1, N=2, robot_models=[{"tools": tools}]).give(0, "A")
    assert len(stage.options(0)) == teams
    assert stage.env.metrics()["geometry_rejection_count"] == 0


def test_a_tool_of_an_unfilled_role_is_not_needed():
    cut = operation(
        "cut",
        kappa_max=2,
        roles=["holder", "cutter"],
        role_inputs={"holder": "A"},
        role_tools={"cutter": ["saw"]},
    )
    assert Stage(recipe(cut), M=1, N=2).give(0, "A").options(0) == ["op:0:cut:0,0"]


@pytest.mark.parametrize(("mass", "teams"), [(20.0, 1), (20.1, 0)])
def test_holders_share_the_mass(mass, teams):
    stage = Stage(
        M=1, N=2, recipe_ids=["pair_assembly"], product_mass_min=mass, product_mass_max=mass
    )
    assert len(stage.give(0, "A").give(1, "B").options(0)) == teams


def test_two_holder_roles_for_one_token_leave_no_team():
    step = operation("end", kappa=2, roles=["x", "y"], role_inputs={"x": "A", "y": "A"})
    assert Stage(recipe(step), M=1, N=2).give(0, "A").options(0) == []


@pytest.mark.parametrize(("together", "completion"), [(False, (11, 28)), (True, (8, 20))])
def test_overlapping_branches_end_sooner_as_in_the_paper(together, completion):
    for settings, expected in zip((STILL, {}), completion, strict=True):
        stage = Stage(M=2, N=2, recipe_ids=["parallel_branch"], **settings)
        for robot, token in enumerate("ABCD"):
            stage.give(robot, token)
        for voters in ([range(4)] if together else [(0, 1), (2, 3)]) + [range(4)]:
            stage.step(dict.fromkeys(voters, FIRST_VOTE))
            stage.finish()
        assert (stage.world.t, list(stage.holding().values())) == (expected, ["FINAL"])


def test_products_sort_as_text_in_operation_slots():
    stage = Stage(recipe(operation("make", [])), products=12, M=1, N=1, max_wip=12)
    order = [int(key.split(":")[1]) for key in stage.options(0)]
    assert order == [0, 10, 11, 1, *range(2, 10)]


def test_a_proposal_times_out_and_the_milestone_reward_follows():
    stage = Stage(M=1, N=2, recipe_ids=["pair_assembly"], reward="coalition_milestone_v1")
    stage.give(0, "A").give(1, "B")
    rewards = [stage.step({0: FIRST_VOTE})[1], *(stage.step()[1] for _ in range(3))]
    assert rewards == pytest.approx([0.05 / 2 - 0.001, -0.001, -0.001, -0.251])
    assert stage.view.proposals() == []


@pytest.mark.parametrize(
    ("reward", "earned"),
    [("coalition_milestone_v1", 1.96), ("sparse-delivery-v1", 0), ("legacy-shaped-v1", -0.4)],
)
def test_only_the_milestone_reward_pays_for_passing_an_item_to_and_fro(reward, earned):
    stage = Stage(
        M=1, N=2, reward=reward, handoff_duration=2, recipe_ids=["solo_inspection"], **STILL
    ).give(0, "A")
    there = {0: FIRST_SEND + EAST, 1: FIRST_RECEIVE + WEST}
    back = {1: FIRST_SEND + WEST, 0: FIRST_RECEIVE + EAST}
    assert sum(stage.step(move)[1] for move in [there, {}, back, {}] * 10) == pytest.approx(earned)


def test_a_left_over_item_outlives_its_product_and_joins_no_other():
    stage = Stage(
        recipe(operation("end"), operation("spare", ["B"], "S"), raw="AB"),
        M=1,
        N=2,
        spawn_interval=1,
        max_wip=1,
        **STILL,
    )
    stage.give(1, "A").give(0, "B")
    for action in (FIRST_VOTE, DELIVER):
        stage.step({1: action})
        stage.finish()
    assert [product.id for product in stage.view.products()] == [1]
    assert (stage.holding(), stage.options(0)) == ({0: "B"}, [])
    InvariantChecker(stage.env).check()


@pytest.mark.parametrize("inputs", ["AP", "PA"])
def test_of_two_copies_of_a_token_the_later_in_robot_order_is_used(inputs):
    steps = [operation("b", "B", "P"), operation("c", "C", "P"), operation("end", inputs, kappa=2)]
    stage = Stage(recipe(*steps, raw="ABC"), M=3, N=1, max_wip=1)
    stage.give(0, "B").give(1, "A").give(2, "C").step({0: FIRST_VOTE, 2: FIRST_VOTE})
    stage.finish()
    assert stage.options(1) == ["op:0:end:1,0;2,0"]


def test_a_masked_action_is_a_counted_no_op():
    stage, idle = Stage(M=2, N=2), Stage(M=2, N=2)
    observations, *_, info = stage.step({0: DELIVER, 3: 113})
    assert info["unmasked_invalid_attempts"] == 2
    assert np.array_equal(observations, idle.step()[0])


def test_demand_figures_count_the_lost_releases():
    env = make_custom(config={"M": 2, "N": 2, "recipe_ids": ["solo_inspection"], "max_wip": 1})
    env.reset(seed=0)
    controller = Controller("greedy", env)
    while not env.step(controller())[3]:
        pass
    metrics = env.metrics()
    assert 0 < metrics["delivered"] <= metrics["spawned"] < metrics["offered"] == 1 + 400 // 4
    assert metrics["admission_rate"] == metrics["spawned"] / 101
    assert metrics["fulfillment_rate"] == metrics["delivered"] / 101


def test_a_batch_terminates_and_is_not_truncated():
    stage = Stage(
        M=1,
        N=1,
        recipe_ids=["solo_inspection"],
        episode_mode="batch",
        batch_Z=1,
        horizon_T=6,
        **STILL,
    )
    ends = [stage.step({0: action})[2:4] for action in (FIRST_PICK, 0, FIRST_VOTE, 0, DELIVER, 0)]
    assert ends == [(False, False)] * 5 + [(True, False)]
    assert stage.env.metrics()["batch_makespan"] == 6


def test_flow_times_are_kept_however_long_the_episode():
    env = make_custom(
        config={"M": 1, "N": 1, "recipe_ids": ["solo_inspection"], "spawn_interval": 10} | STILL
    )
    env.reset(seed=0)
    controller = Controller("greedy", env)
    for _ in range(3000):  # far past the horizon, which the authors allow too
        env.step(controller())
    metrics = env.metrics()
    assert (metrics["delivered"], metrics["mean_flow_time"], metrics["flow_time_p90"]) == (
        300,
        6,
        6,
    )
