"""Quantities that follow from a recipe's precedence graph."""

import networkx as nx

from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Operation, Recipe


def _in_order(recipe: Recipe) -> list[Operation]:
    by_id = {operation.id: operation for operation in recipe.operations}
    return [by_id[name] for name in nx.topological_sort(recipe.precedence)]


def draw_order(recipe: Recipe) -> list[str]:
    """The authors' order of operations: passes over the list, each taking what it can by then."""
    taken: list[str] = []
    while len(taken) < len(recipe.operations):
        for step in recipe.operations:
            needs = [*([name] for name in step.predecessors), *step.groups]
            if step.id not in taken and all(set(group) & set(taken) for group in needs):
                taken.append(step.id)
    return taken


def critical_path(recipe: Recipe) -> int:
    """The fewest process ticks in which the last operation can end."""
    finish: dict[str, int] = {}
    for operation in _in_order(recipe):
        waits = [finish[name] for name in operation.predecessors]
        waits += [min(finish[name] for name in group) for group in operation.groups]
        finish[operation.id] = operation.duration + max(waits, default=0)
    return max(ticks for name, ticks in finish.items() if not recipe.precedence[name])


def flow_time_bound(recipe: Recipe, config: Config) -> int:
    """The authors' lower bound on a product's flow time, on which due times are built."""
    return max(config.pick_duration + critical_path(recipe) + config.deliver_duration, config.N - 1)


def tails(recipe: Recipe) -> dict[str, int]:
    """For each operation, the longest chain of process ticks that starts with it."""
    tail: dict[str, int] = {}
    for operation in reversed(_in_order(recipe)):
        later = (tail[name] for name in recipe.precedence[operation.id])
        tail[operation.id] = operation.duration + max(later, default=0)
    return tail


def exclusive_groups(recipe: Recipe) -> list[tuple[str, ...]]:
    """Every XOR group, once for each time that it is declared."""
    return [group for operation in recipe.operations for group in operation.predecessor_any]


def rivals(recipe: Recipe, operation: Operation) -> set[str]:
    """The operations that starting `operation` closes."""
    groups = [group for group in exclusive_groups(recipe) if operation.id in group]
    return {name for group in groups for name in group} - {operation.id}
