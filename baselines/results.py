"""Episodes as documents: our own summary, and the authors' result records."""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from assembly_suite import __version__
from assemblygrid.description.blueprint import Blueprint
from assemblygrid.description.identity import instance_identity
from assemblygrid.description.scenarios import instance_name, instance_seeds, split_of
from baselines.evaluation import Episode, Protocol
from baselines.intervals import Estimate, estimate_mean
from baselines.policies import Policy

Played = Sequence[tuple[Policy, Sequence[Episode]]]

RUN_FORMAT = {"format": "assembly-run", "version": 1}
_AUTHORS_NAMES = {"centralized": "centralized_greedy"}


class Scored(typing.Protocol):
    @property
    def metrics(self) -> Mapping[str, Any]: ...


def summarize(episodes: Sequence[Scored]) -> dict[str, Estimate]:
    """The mean of each numeric metric, over the episodes in which it is defined."""
    columns: dict[str, list[Any]] = {
        key: [episode.metrics[key] for episode in episodes] for key in episodes[0].metrics
    }
    return {
        key: estimate_mean(values)
        for key, values in columns.items()
        if not isinstance(values[0], str)
    }


def by_split(episodes: Sequence[Episode]) -> dict[str, list[Episode]]:
    """The test instances first, then those for validation, then the rest, as far as present."""
    splits: dict[str, list[Episode]] = {"test": [], "validation": [], "train": []}
    for episode in episodes:
        splits[split_of(episode.instance)].append(episode)
    return {split: members for split, members in splits.items() if members}


def _summaries(episodes: Sequence[Episode]) -> dict[str, Any]:
    """No mean spans two splits. `summary` is that of the first, which `split` names."""
    summaries = {
        split: {key: asdict(value) for key, value in summarize(members).items()}
        for split, members in by_split(episodes).items()
    }
    first = next(iter(summaries))
    return {"split": first, "summary": summaries.pop(first), "other_splits": summaries}


def run_document(env_id: str, protocol: Protocol, played: Played) -> dict[str, Any]:
    blueprint = protocol.blueprint
    return {
        **RUN_FORMAT,
        "suite_version": __version__,
        "id": env_id,
        "caveat": blueprint.caveat,
        "config": blueprint.config.as_mapping(),
        "recipes": [recipe.as_mapping() for recipe in blueprint.recipes],
        "observation": protocol.observation,
        "seed": protocol.seed,
        "policies": {
            policy.name: {
                "pick_order": protocol.order_for(policy),
                "mode": policy.mode,
                **_summaries(episodes),
            }
            for policy, episodes in played
        },
        "episodes": [
            {
                "policy": policy.name,
                "instance": episode.instance,
                "split": split_of(episode.instance),
                "metrics": episode.metrics,
            }
            for policy, episodes in played
            for episode in episodes
        ],
    }


def result_record(protocol: Protocol, policy: Policy, episode: Episode) -> dict[str, Any]:
    """One episode of an official scenario, in the format `assemblygrid-result-v1`."""
    generation, execution = instance_seeds(episode.instance)
    name, information = _AUTHORS_NAMES.get(policy.name, policy.name), policy.execution_information
    order = protocol.order_for(policy)
    if order not in ("fifo", policy.pick_order):  # the format has no other place to own up to it
        name, information = f"{name}+{order}", "global"
    return {
        "schema": "assemblygrid-result-v1",
        "benchmark": "AssemblyGrid",
        "benchmark_version": "v1",
        "instance": _instance(protocol.blueprint, episode.instance),
        "seeds": {
            "generation": generation,
            "execution": execution,
            "algorithm": protocol.seed if policy.name == "random" else policy.training_seed,
        },
        "method": {
            "name": name,
            "execution_information": information,
            "training_information": policy.training_information,
        },
        "budget": {"environment_steps": episode.metrics["t"], "evaluation_episodes": 1},
        "fidelity": protocol.blueprint.config.geometry_profile,
        "status": "complete" if episode.metrics["delivered"] else "zero_delivery",
        "metrics": episode.metrics,
    }


def _instance(blueprint: Blueprint, instance: int) -> dict[str, str]:
    assert blueprint.scenario is not None
    family, difficulty = blueprint.scenario.split("-")
    return {
        "id": instance_name(blueprint.scenario, instance),
        "sha256": instance_identity(blueprint.config, instance_seeds(instance)[0]),
        "family": family,
        "difficulty": difficulty,
        "episode_mode": blueprint.config.episode_mode,
    }
