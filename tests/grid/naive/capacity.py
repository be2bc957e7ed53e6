"""Concurrency capacity: how many operations, and how much weight, could be running at once."""

import math
from collections import Counter
from typing import NamedTuple

from tests.grid.naive.activities import block, clash, lacks_a_resource


class ResourceCapacity(NamedTuple):
    count: int  # K*
    weight: float  # P*
    exact: bool
    tasks: int


def measure_capacity(cell, candidates):
    feasible = [candidate for candidate in candidates if not block(cell, candidate)]
    tasks = Counter((candidate.product, candidate.operation) for candidate in feasible)
    exact = (
        len(feasible) <= cell.config.parallelism_exact_candidate_limit
        and len(tasks) <= cell.config.parallelism_exact_product_limit
        and math.prod(teams + 1 for teams in tasks.values())
        <= cell.config.parallelism_exact_combination_limit
    )
    if exact:
        subsets = compatible_subsets(cell, feasible)
        largest, heaviest = max(subsets, key=len), max(subsets, key=total_weight)
    else:
        largest = greedy_subset(cell, sorted(feasible, key=smallest_first))
        heaviest = greedy_subset(cell, sorted(feasible, key=heaviest_first))
    running = cell.operations()
    return ResourceCapacity(
        len(running + largest), total_weight(running + heaviest), exact, len(tasks)
    )


def total_weight(operations):
    return sum(operation.weight for operation in operations)


def smallest_first(candidate):
    return len(candidate.members), candidate.duration, -candidate.reach_margin, candidate.key


def heaviest_first(candidate):
    return -candidate.weight, len(candidate.members), -candidate.reach_margin, candidate.key


def are_rivals(one, other):
    rivals = one.product.recipe.rivals(one.operation.id)
    return one.product is other.product and other.operation.id in rivals


def fits(cell, candidate, subset):
    return not lacks_a_resource(cell, candidate, cell.running + subset) and not any(
        are_rivals(candidate, other) or clash(cell, candidate, other) for other in subset
    )


def compatible_subsets(cell, candidates):
    subsets = [[]]
    for candidate in candidates:
        subsets += [[*subset, candidate] for subset in subsets if fits(cell, candidate, subset)]
    return subsets


def greedy_subset(cell, candidates):
    subset = []
    for candidate in candidates:
        if fits(cell, candidate, subset):
            subset.append(candidate)
    return subset
