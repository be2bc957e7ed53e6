"""Packed observations, and the reward that goes with training."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings

from assembly_suite import InputError
from assemblygrid import Packed, Packer
from assemblygrid.actions import DELIVER, FIRST_PICK, FIRST_RECEIVE, FIRST_SEND, FIRST_VOTE
from assemblygrid.batch.readout import Readout
from tests.grid.staging import Stage
from tests.grid.strategies import any_cells, cells, make_custom, seeds
from tests.grid.test_properties import disturb_the_unseen, states

EAST, WEST = 2, 6


def as_masks(packed):
    masks = np.zeros((np.prod(packed.shape), 114), np.int8)
    masks[:, 0] = 1
    masks[packed.places[packed.owners], packed.actions] = 1
    return masks


@given(any_cells, seeds)
@settings(max_examples=15)
def test_options_are_the_legal_actions_and_pruned_ones_do_nothing(keywords, seed):
    env, rng = make_custom(**keywords), np.random.default_rng(seed)
    whole, pruned = Packer(env, prune=False), Packer(env)
    for _ in states(env, seed, 50):
        packed = whole()
        assert np.array_equal(as_masks(packed), env.action_masks())
        assert np.array_equal(packed.contexts, whole.contexts()[0, packed.places])
        assert np.abs(packed.options).max(initial=0) <= 8
        actions = packed.joint_action(rng.integers(packed.option_counts))[0]
        kept = as_masks(pruned())[np.arange(len(actions)), actions]
        twins = copy.deepcopy(env.batch), copy.deepcopy(env.batch)
        for twin, joint in zip(twins, (actions, actions * kept), strict=True):
            twin.actions[0] = joint
            twin.advance(twin.everyone)
        assert twins[0].info.item(0) == twins[1].info.item(0)
        assert np.array_equal(twins[0].observe()[0], twins[1].observe()[0])


@given(cells(), seeds)
@settings(max_examples=15)
def test_packed_rows_are_local(keywords, seed):
    env, rng = make_custom(**keywords | {"pick_order": "fifo"}), np.random.default_rng(seed)
    for tick, _ in enumerate(states(env, seed, 60)):
        packed = Packer(env)()
        if tick % 6 == 0 and len(packed.places):
            watcher, twin = rng.choice(packed.places), copy.deepcopy(env)
            disturb_the_unseen(Readout(twin.batch, 0), watcher, rng)
            ours, theirs = (
                p.take(np.flatnonzero(p.places == watcher)) for p in (packed, Packer(twin)())
            )
            assert np.array_equal(ours.contexts, theirs.contexts)
            assert np.array_equal(ours.options, theirs.options)


def test_stacking_and_taking_keep_rows_with_their_robots():
    envs, rng = gym.make_vec("AssemblyGrid-Flow-easy-v1", 3), np.random.default_rng(0)
    envs.reset(seed=0)
    packer, ticks, masks = Packer(envs, prune=False), [], []
    for _ in range(12):
        ticks.append(packer())
        masks.append(envs.action_masks().reshape(-1, 114))
        envs.step(ticks[-1].joint_action(rng.integers(ticks[-1].option_counts)))
    stacked = Packed.stack(ticks)
    assert np.array_equal(
        as_masks(stacked.take(rng.permutation(len(stacked.places)))), np.concatenate(masks)
    )
    assert np.array_equal(stacked.best(stacked.actions), stacked.option_counts - 1)
    with pytest.raises(InputError, match="below its option count"):
        stacked.joint_action(stacked.option_counts)


def earned(stage, actions):
    total = stage.step(actions)[1]
    while stage.view.running():
        total += stage.step()[1]
    return total


def test_progress_pays_each_stage_once():
    stage = Stage(M=1, N=2, recipe_ids=["solo_inspection"], reward="progress-v1")
    east, west = (
        {0: FIRST_SEND + EAST, 1: FIRST_RECEIVE + WEST},
        {1: FIRST_SEND + WEST, 0: FIRST_RECEIVE + EAST},
    )
    moves = [{0: FIRST_PICK}, east, west, {0: FIRST_VOTE}, east, west, east, {1: DELIVER}]
    assert [earned(stage, move) for move in moves] == [0.5, 0, 0, 1, 0.5, -0.5, 0.5, 1]


@given(any_cells, seeds)
@settings(max_examples=25)
def test_progress_sums_to_nothing_over_any_loop(keywords, seed):
    """Whenever items are back where they were, with no work done, so is the sum of rewards."""
    env, total, totals = make_custom(**keywords, reward="progress-v1"), 0.0, {}
    for _ in states(env, seed):
        view = Readout(env.batch, 0)
        total += view.world.outcome.reward
        situation = (
            view.world.info.delivered,
            tuple((p.id, p.claimed, p.picked, p.running, p.complete) for p in view.products()),
            tuple((view.item(robot.item), robot.task) for robot in view.world.robots),
            tuple(sorted(tuple(a.moves["robot"][: a.size]) for a in view.running())),
        )
        assert totals.setdefault(situation, total) == pytest.approx(total)
