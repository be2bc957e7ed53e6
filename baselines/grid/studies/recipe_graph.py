"""Draw a recipe as a graph of tokens and operations, from left to right."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from statistics import fmean

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from assembly_suite.terminal import printable
from assemblygrid.description.recipe import Operation, Recipe
from baselines.grid.studies.recipe_text import effort

COLUMN_INCHES, ROW_INCHES = 1.65, 0.85
_BOXES = {"token": (0.55, 0.35, 13), "operation": (0.88, 0.72, 22)}  # width, height, letters
_RAW, _PART, _FINAL, _WORK = "#f3dfa2", "#e6e8eb", "#a6dbb0", "#cfe3f3"


Spot = tuple[int, float]  # a column, and a height

LANE_HEIGHT = 0.25  # a node's is 1


def draw_recipe(recipe: Recipe) -> Figure:
    """Draw a recipe's tokens and operations as boxes joined by arrows."""
    graph = _graph(recipe)
    layers = lay_out(graph)
    columns, heights = zip(*layers.spots.values(), strict=True)
    left, right, low, high = min(columns) - 0.5, 0.5, min(heights) - 0.5, max(heights) + 0.9
    figure = Figure(((right - left) * COLUMN_INCHES, (high - low) * ROW_INCHES))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(low, high))
    axes.set_axis_off()
    for tail, head in graph.edges:
        _arrow(axes, layers.paths[tail, head], tail[0], head[0])
    colours = dict.fromkeys(recipe.raw_tokens, _RAW) | {recipe.final_token: _FINAL}
    for token in recipe.tokens:
        _box(axes, "token", layers.spots["token", token], [token], colours.get(token, _PART))
    for step in recipe.operations:
        _box(axes, "operation", layers.spots["operation", step.id], _lines(step), _WORK)
    axes.text(left + 0.1, high - 0.3, printable(recipe.id), weight="bold", parse_math=False)
    return figure


def _graph(recipe: Recipe) -> nx.DiGraph:
    """A predecessor gets an edge of its own only if no other path shows it."""
    graph = nx.DiGraph()
    for step in recipe.operations:
        graph.add_edges_from((("token", token), ("operation", step.id)) for token in step.inputs)
        graph.add_edge(("operation", step.id), ("token", step.output))
    graph.add_nodes_from(("token", token) for token in recipe.raw_tokens)
    flow, direct = graph.copy(), nx.transitive_reduction(recipe.precedence)
    for first, later in sorted(direct.edges):
        if not nx.has_path(flow, ("operation", first), ("operation", later)):
            graph.add_edge(("operation", first), ("operation", later), span=2)
    return graph


def _lines(step: Operation) -> list[str]:
    needs = dict.fromkeys([*step.resources, *(t for own in step.role_tools.values() for t in own)])
    return [step.id, effort(step), *([", ".join(needs)] if needs else [])]


def _box(axes: Axes, kind: str, spot: Spot, lines: list[str], colour: str) -> None:
    (x, y), (width, height, letters) = spot, _BOXES[kind]
    axes.add_patch(
        FancyBboxPatch(
            (x - width / 2, y - height / 2),
            width,
            height,
            f"round,pad=0,rounding_size={0.09 if kind == 'token' else 0.02}",
            mutation_aspect=COLUMN_INCHES / ROW_INCHES,
            facecolor=colour,
            edgecolor="0.45",
        )
    )
    whole = map(printable, lines)
    shown = (line if len(line) <= letters else f"{line[: letters - 1]}…" for line in whole)
    axes.text(x, y, "\n".join(shown), ha="center", va="center", size=8, parse_math=False)


def _arrow(axes: Axes, spots: list[Spot], tail_kind: str, head_kind: str) -> None:
    """It runs level through each column on its way, and is dashed if no token goes along it."""
    (x, y), *lanes, (to_x, to_y) = spots
    way = 1 if to_x > x else -1
    corners = [
        (x + way * _BOXES[tail_kind][0] / 2, y),
        *((column + way * side, height) for column, height in lanes for side in (-0.4, 0.4)),
        (to_x - way * _BOXES[head_kind][0] / 2, to_y),
    ]
    dashes = "--" if tail_kind == head_kind else "-"
    axes.add_artist(
        FancyArrowPatch(
            path=Path(corners), arrowstyle="->", mutation_scale=10, linestyle=dashes, color="0.3"
        )
    )


@dataclass(frozen=True)
class Layers:
    """A layout in columns: a spot for each node, and a path for each edge."""

    spots: dict[Hashable, Spot]
    paths: dict[tuple[Hashable, Hashable], list[Spot]]  # of each edge, with both its ends


def lay_out(graph: nx.DiGraph) -> Layers:
    """Lay a directed graph out in columns, with a lane of its own for each long edge.

    Each node goes as far right as it can. An edge's `span` is the fewest columns it takes.
    """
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
    # networkx's multipartite_layout centres each column on its own, so straight chains zigzag.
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
