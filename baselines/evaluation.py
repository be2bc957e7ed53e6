"""Play a policy on the instances of an AssemblyGrid id, by the paper's protocol."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from assembly_suite import registry
from assembly_suite.errors import InputError, require_integer
from assembly_suite.reading import FilePath
from assembly_suite.validation import Source
from assemblygrid import TEST_INSTANCES
from assemblygrid.batch.metrics import Metrics, episode_metrics
from assemblygrid.batch.worlds import Batch
from assemblygrid.description.blueprint import Blueprint, RecipeSources, describe
from baselines.policies import Policy, PolicyFunction, find_policy

MAX_INSTANCES = 100_000
ROBOTS_AT_ONCE = 4096

Watcher = Callable[[Batch], None]  # is shown each state of the first episode, as world 0
Keeper = Callable[[int, NDArray[np.uint8]], None]  # is given an instance and its joint actions


@dataclass(frozen=True)
class Episode:
    instance: int
    metrics: Metrics


@dataclass(frozen=True)
class Protocol:
    """Everything about an evaluation but the policy."""

    blueprint: Blueprint
    instances: list[int]
    observation: str = "paper"
    pick_order: str | None = None
    seed: int = 0

    def order_for(self, policy: Policy) -> str:
        if policy.pick_order and self.pick_order not in (None, policy.pick_order):
            raise InputError(f"{policy.name} is a pick order itself. Drop {self.pick_order!r}.")
        return policy.pick_order or self.pick_order or "fifo"


def evaluate(
    env_id: str,
    policy: FilePath | PolicyFunction,
    instances: Iterable[int] = TEST_INSTANCES,
    *,
    observation: str = "paper",
    pick_order: str | None = None,
    config: Source | None = None,
    recipes: RecipeSources | None = None,
    seed: int = 0,
    mode: str | None = None,
) -> list[Episode]:
    """Play one episode on each instance.

    `policy` is a controller's name, a run's folder, a function or `"module:function"`. A function
    is given one environment's observations and masks, and returns its joint action. `mode` makes a
    trained policy "greedy" or "sampled", and `seed` is for sampling and for "random".
    """
    blueprint = describe(config=config, recipes=recipes, **registry.find_grid(env_id).keywords)
    protocol = Protocol(blueprint, check_instances(instances), observation, pick_order, seed)
    return list(play(protocol, find_policy(policy, mode, blueprint.scenario)))


def check_instances(instances: Iterable[int]) -> list[int]:
    if not isinstance(instances, Iterable):
        raise InputError(f"instances must be a list or a range, not {instances!r}.")
    listed = list(itertools.islice(instances, MAX_INSTANCES + 1))
    if not 0 < len(listed) <= MAX_INSTANCES:
        raise InputError(f"Give from 1 to {MAX_INSTANCES:,} instances.")
    return [require_integer("instance", instance, 0) for instance in listed]


def play(
    protocol: Protocol, policy: Policy, watch: Watcher | None = None, keep: Keeper | None = None
) -> Iterator[Episode]:
    robots = protocol.blueprint.config.robot_count
    size = min(policy.episodes_at_once, ROBOTS_AT_ONCE // robots)
    for first in range(0, len(protocol.instances), size):
        instances = protocol.instances[first : first + size]
        yield from _play_together(protocol, policy, instances, None if first else watch, keep)


def _play_together(
    protocol: Protocol,
    policy: Policy,
    instances: list[int],
    watch: Watcher | None,
    keep: Keeper | None,
) -> list[Episode]:
    order, seed = protocol.order_for(policy), require_integer("seed", protocol.seed, 0)
    batch = Batch(protocol.blueprint, len(instances), protocol.observation, pick_order=order)
    batch.start_instances(batch.everyone, instances)
    act = policy.bind(batch, [(seed, instance) for instance in instances])
    playing, history = batch.everyone, []
    if watch:
        watch(batch)
    while len(playing):
        batch.set_actions(act(), batch.actions.shape)
        if keep:
            history.append(batch.actions.astype(np.uint8))
        batch.step(playing)
        if watch and playing[0] == 0:
            watch(batch)
        playing = batch.everyone[~batch.ended()]
    if keep:
        for k, actions in enumerate(np.stack(history, axis=1)):
            keep(instances[k], actions[: batch.info["t"][k]])
    return [Episode(instance, episode_metrics(batch, k)) for k, instance in enumerate(instances)]
