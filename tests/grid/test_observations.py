"""The compact observation, named fields, the sampler and explanations."""

import gymnasium as gym
import numpy as np
import pytest

from assembly_suite import InputError
from assemblygrid import observation_fields, sample_legal
from assemblygrid.actions import (
    COLUMN_STEP,
    DELIVER,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    ROW_STEP,
)
from assemblygrid.tables.cell import DOWN, FREE
from assemblygrid.tables.names import text_hash
from tests.grid.staging import Stage
from tests.grid.strategies import make_custom, mixed_player


def hashed(ordinals, names):
    """The paper's codes for the names that compact ordinals stand for."""
    codes = np.array([0, *map(text_hash, names)]) / 1008
    return codes[np.rint(ordinals * len(names)).astype(int)]


def team_offsets(partners):
    steps = [(ROW_STEP[k - 1], COLUMN_STEP[k - 1]) for k in np.rint(partners * 8).astype(int) if k]
    return sorted([(0, 0), *steps]) + [(0, 0)] * (3 - len(steps))


def assert_same_facts(compact, paper, names):
    def same(a, b):
        np.testing.assert_allclose(a, b, atol=1e-6)

    for key in ("voting", "row", "column", "pick_count", "operation_count"):
        same(compact[key], paper[key])
    for ours, theirs in ((compact, paper), (compact["neighbours"], paper["neighbours"])):
        same(ours["hand"]["holding"], theirs["hand"]["token_class"][..., 1:].sum(-1))
        same(ours["hand"]["final"], theirs["hand"]["token_class"][..., 3])
        for key in ("product", "busy", "failed"):
            same(ours["hand"][key], theirs["hand"][key])
    ours, theirs = compact["neighbours"], paper["neighbours"]
    same(ours["present"], theirs["present"])
    shown_tasks = [task for row, task in enumerate(names.tasks) if row not in (FREE, DOWN)]
    same(hashed(ours["task"], shown_tasks), theirs["task"])
    same(hashed(ours["role"], names.role_names), theirs["role"])
    both_hold = ours["hand"]["holding"] * compact["hand"]["holding"][:, None]
    same(
        ours["same_product"],
        both_hold * (ours["hand"]["product"] == compact["hand"]["product"][:, None]),
    )

    ours, theirs = compact["picks"], paper["picks"][:, : compact["picks"].shape[1]]
    same(hashed(ours["token"], [token for _, token in names.tokens]), theirs["token"])
    same(hashed(ours["token"], [recipe for recipe, _ in names.tokens]), theirs["recipe"])
    for key in ("product", "shelf", "stock"):
        same(ours[key], theirs[key])

    ours, theirs = compact["operations"], paper["operations"][:, : compact["operations"].shape[1]]
    same(hashed(ours["operation"], [name for _, name in names.operations]), theirs["operation"])
    same(hashed(ours["role"], names.role_names), theirs["role"])
    same(np.minimum(1, 10 * ours["duration"] / (1 - ours["duration"]) / 30), theirs["duration"])
    for key in ("product", "reach_margin", "support"):
        same(ours[key], theirs[key])
    for robot, slot in np.argwhere(theirs["present"]):
        members = [
            (2 * row - 1, 2 * column - 1) for row, column in theirs[robot, slot]["members"].tolist()
        ]
        assert team_offsets(ours[robot, slot]["partners"]) == members
    for robot in np.flatnonzero(compact["voted_slot"]):
        slot = round(compact["voted_slot"][robot] * 64) - 1
        assert theirs[robot, slot]["candidate"] == paper["proposal"][robot]


@pytest.mark.parametrize(
    ("config", "width"),
    [
        ({"recipe_ids": ["supported_insert"], "max_wip": 4}, 425),
        ({"recipe_ids": ["flow_serial_3"], "max_wip": 24, "spawn_interval": 1}, 473),
        ({"recipe_ids": ["supported_insert", "alternative_route"], "max_wip": 12}, 797),
    ],
)
def test_compact_holds_the_facts_of_the_paper_observation(config, width):
    paper, compact = (make_custom(config=config, observation=kind) for kind in ("paper", "compact"))
    assert compact.observation_space.shape == (40, width)
    paper.reset(seed=0)
    compact.reset(seed=0)
    choose, votes_seen = mixed_player(paper, 0), 0
    for _ in range(150):
        actions = choose()
        ours, theirs = (observation_fields(env.step(actions)[0]) for env in (compact, paper))
        assert_same_facts(ours, theirs, paper.batch.names)
        votes_seen += np.count_nonzero(ours["voted_slot"])
    assert votes_seen


def test_fields_are_named_views_of_any_batch_shape():
    observations, _ = gym.make_vec("AssemblyGrid-Flow-easy-v1", 2).reset(seed=0)
    fields = observation_fields(observations)
    assert np.array_equal(fields["neighbours"]["hand"]["busy"], observations[..., 17:92:10])
    assert np.array_equal(fields["picks"]["stock"], observations[..., 98:286:6])
    assert observation_fields(observations[1, 4])["column"] == 1
    with pytest.raises(InputError, match="not 7"):
        observation_fields(np.zeros(7))


def test_the_sampler_is_uniform_over_legal_actions():
    masks = np.zeros((3000, 2, 114), np.int8)
    masks[:, 0, [0, 45, 113]] = masks[:, 1, 7] = 1
    actions = sample_legal(masks, np.random.default_rng(0))
    values, counts = np.unique(actions[:, 0], return_counts=True)
    assert values.tolist() == [0, 45, 113]
    assert counts == pytest.approx(1000, abs=90)
    assert (actions[:, 1] == 7).all()
    assert sample_legal([0, 0, True], np.random.default_rng(0)) == 2
    with pytest.raises(InputError, match="Row 1 of the masks allows no action"):
        sample_legal([[1, 0], [0, 0]], np.random.default_rng(0))


def test_explanations_agree_with_the_mask():
    env = make_custom(
        config={"M": 2, "N": 3, "recipe_ids": ["supported_insert"], "commitment_horizon": 3}
    )
    env.reset(seed=0)
    choose = mixed_player(env, 0)
    for tick in range(90):
        masks = env.step(choose())[-1]["action_mask"]
        meanings = [env.explain(tick % 6, action) for action in range(114)]
        assert [meaning.legal for meaning in meanings] == masks[tick % 6].astype(bool).tolist()
        assert all(meaning.legal or meaning.why_masked for meaning in meanings)


def test_explanations_name_the_cause():
    stage = Stage(M=2, N=2, recipe_ids=["pair_assembly"]).give(0, "A").give(1, "B")

    def said(robot, action):
        return str(stage.env.explain(robot, action))

    assert said("r0_c0", FIRST_SEND + 2) == "send to E (r0_c1)"
    assert said(0, FIRST_SEND) == "send to N (masked: it has no neighbour there)"
    assert said(0, FIRST_RECEIVE + 4) == "receive from S (r1_c0) (masked: its hand is full)"
    assert said(1, FIRST_VOTE) == "vote for op:0:pair_join:0,0;0,1, as holder_B, taking 9 ticks"
    assert "no final token" in said(1, DELIVER)
    assert "only the first column picks" in said(3, FIRST_PICK)
    stage.step({0: FIRST_VOTE})
    assert "it has voted" in said(0, FIRST_SEND + 2)
    stage.step({1: FIRST_VOTE})
    assert "busy (assemble) until tick 10" in said(0, FIRST_VOTE)
    with pytest.raises(InputError, match="action must be a whole number from 0 to 113"):
        said(0, 114)
