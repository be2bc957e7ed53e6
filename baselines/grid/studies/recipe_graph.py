"""A recipe as a picture: tokens and operations from left to right."""

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from assembly_suite.terminal import printable
from assemblygrid.description.recipe import Operation, Recipe
from baselines.grid.studies.layers import Spot, lay_out
from baselines.grid.studies.recipe_text import effort

COLUMN_INCHES, ROW_INCHES = 1.65, 0.85
_BOXES = {"token": (0.55, 0.35, 13), "operation": (0.88, 0.72, 22)}  # width, height, letters
_RAW, _PART, _FINAL, _WORK = "#f3dfa2", "#e6e8eb", "#a6dbb0", "#cfe3f3"


def draw_recipe(recipe: Recipe) -> Figure:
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
