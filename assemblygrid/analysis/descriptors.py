"""The structure of a recipe, and the lower bounds that it gives in a cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import networkx as nx

from assemblygrid.description.config import Config, flow_time_bound
from assemblygrid.description.recipe import Operation, Recipe, critical_path


@dataclass(frozen=True)
class Structure:
    """The figures that describe a recipe's precedence graph and teams."""

    operations: int
    critical_path: int
    depth: int  # operations on the longest chain
    widest_antichain: int  # most operations of which none precedes another
    joins: int  # operations that wait for two or more others; a group counts as one
    largest_kappa: int
    cooperative_share: float  # of operations with kappa above 1
    alternative_groups: int
    parallel_width_proxy: int

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        """Measure a recipe."""
        steps, ticks = recipe.operations, critical_path(recipe)
        shortest = min(step.duration for step in steps)
        return cls(
            operations=len(steps),
            critical_path=ticks,
            depth=nx.dag_longest_path_length(recipe.precedence) + 1,
            widest_antichain=_widest_antichain(recipe.precedence),
            joins=sum(len(set(step.predecessors)) + len(step.groups) > 1 for step in steps),
            largest_kappa=max(step.kappa for step in steps),
            cooperative_share=sum(step.kappa > 1 for step in steps) / len(steps),
            alternative_groups=sum(len(step.groups) for step in steps),
            parallel_width_proxy=max(1, len(steps) - ticks // shortest),
        )


@dataclass(frozen=True)
class LowerBounds:
    """Lower bounds on time, in ticks. Those of a batch are for `batch_Z` products of one recipe."""

    flow_time: int
    robot_time: int  # of one product
    batch: int
    batch_by_resource: dict[str, int]

    @classmethod
    def of(cls, recipe: Recipe, config: Config) -> Self:
        """Work out the bounds of a recipe in a cell."""
        pick, deliver = config.pick_duration, config.deliver_duration
        flow_time = flow_time_bound(recipe, config)
        work = _least_total(recipe, lambda step: step.kappa * step.duration)
        robot_time = len(recipe.raw_tokens) * pick + work + deliver
        resources = sorted({name for step in recipe.operations for name in step.resources})
        return cls(
            flow_time=flow_time,
            robot_time=robot_time,
            batch=max(flow_time, _share(config.batch_Z * robot_time, config.robot_count)),
            batch_by_resource={name: _resource_bound(recipe, config, name) for name in resources},
        )


def _resource_bound(recipe: Recipe, config: Config, resource: str) -> int:
    held = _least_total(recipe, lambda step: step.duration * (resource in step.resources))
    return _share(config.batch_Z * held, max(1, int(config.resource_capacities.get(resource, 1))))


def _share(ticks: int, servers: int) -> int:
    return -(-ticks // servers)


def _least_total(recipe: Recipe, cost: Callable[[Operation], int]) -> int:
    """The cost of all operations, where only the cheapest of a group counts."""
    costs = {step.id: cost(step) for step in recipe.operations}
    groups = {frozenset(group) for step in recipe.operations for group in step.groups}
    grouped = frozenset().union(*groups)
    total = sum(ticks for name, ticks in costs.items() if name not in grouped)
    counted: set[str] = set()
    for group in sorted(groups, key=sorted):
        if counted.isdisjoint(group):  # one operation may serve two groups that overlap
            total += min(costs[name] for name in group)
            counted |= group
    return total


def _widest_antichain(precedence: nx.DiGraph) -> int:
    """By Dilworth's theorem it equals the fewest chains that cover the graph."""
    closure = nx.transitive_closure_dag(precedence)
    links = nx.Graph(((first, "out"), (later, "in")) for first, later in closure.edges)
    firsts = [end for end in links if end[1] == "out"]
    return len(precedence) - len(nx.bipartite.maximum_matching(links, firsts)) // 2
