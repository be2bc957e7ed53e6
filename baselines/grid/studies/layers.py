"""Lay a directed graph out in columns, with a lane of its own for each long edge."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from statistics import fmean

import networkx as nx

LANE_HEIGHT = 0.25  # a node's is 1

Spot = tuple[int, float]  # a column, and a height


@dataclass(frozen=True)
class Layers:
    spots: dict[Hashable, Spot]
    paths: dict[tuple[Hashable, Hashable], list[Spot]]  # of each edge, with both its ends


def lay_out(graph: nx.DiGraph) -> Layers:
    """Each node goes as far right as it can. An edge's `span` is the fewest columns it takes."""
    forward = _without_cycles(graph)
    columns: dict[Hashable, int] = {}
    for node in reversed(list(nx.topological_sort(forward))):
        limits = (columns[later] - edge.get("span", 1) for later, edge in forward[node].items())
        columns[node] = min(limits, default=0)
    chains, lanes = {}, nx.DiGraph()
    lanes.add_nodes_from(graph)
    for edge in graph.edges:
        left, right = sorted(edge, key=columns.__getitem__)
        between = {(edge, k): k for k in range(columns[left] + 1, columns[right])}
        columns.update(between.items())
        nx.add_path(lanes, chain := [left, *between, right])
        chains[edge] = chain if left == edge[0] else chain[::-1]
    heights = _stack(lanes, columns, {node: 1 if node in graph else LANE_HEIGHT for node in lanes})
    spots = {node: (columns[node], heights[node]) for node in lanes}
    return Layers(spots, {edge: [spots[node] for node in chain] for edge, chain in chains.items()})


def _without_cycles(graph: nx.DiGraph) -> nx.DiGraph:
    """Turn round the edges that lead back in a depth-first search."""
    finished = {node: place for place, node in enumerate(nx.dfs_postorder_nodes(graph))}
    forward = nx.create_empty_copy(graph)
    for tail, head, data in graph.edges(data=True):
        forward.add_edge(*sorted((tail, head), key=finished.__getitem__, reverse=True), **data)
    return forward


def _stack(
    lanes: nx.DiGraph, columns: Mapping[Hashable, int], sizes: Mapping[Hashable, float]
) -> dict[Hashable, float]:
    """From the right, order each column by the heights of what its nodes lead to."""
    members = defaultdict(list)
    for node in lanes:
        members[columns[node]].append(node)
    heights: dict[Hashable, float] = {}
    for column in sorted(members, reverse=True):
        wanted = {node: fmean([heights[n] for n in lanes[node]] or [0]) for node in members[column]}
        top = fmean(wanted.values()) + sum(sizes[node] for node in wanted) / 2
        for node in sorted(wanted, key=lambda node: -wanted[node]):
            heights[node] = top - sizes[node] / 2
            top -= sizes[node]
    return heights
