"""What `local_plus` knows in advance: where tokens meet, and the quick ways of getting there.

An arm turns least if it keeps to one side of its base. So even columns face south and odd ones
north, and items zigzag east in lanes that never cross.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from assembly_suite.jit import Arena, Array, Array2D, Int32, Struct, opener
from assemblygrid.actions import NONE
from assemblygrid.batch.worlds import Batch
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from baselines.grid.controllers.atlas import Place

# What a handoff costs in ticks, with the delay that it causes others, by the parity of the
# sender's column and by direction. These three were tuned on validation instances.
HANDOFF_TICKS = ((8, 10, 6, 4, 5, 9, 9, 9), (5, 4, 6, 10, 8, 9, 9, 9))
MEETING_ROWS_PER_PRODUCT = 0.8
SOUTHWARD_SHIFT = 1  # of those rows; bearings do not wrap, so the cell is not symmetric


class Errand(Struct):
    """What lies ahead of a token."""

    joins: int  # operations with several inputs, up to the finished product
    solo_ticks: int  # the process time of the operation that takes it alone, or 0


class Lanes(Arena):
    mixed: bool  # an operation or an item may be beyond some robots
    errands: Array[Errand]  # by token name, and lastly of a finished item
    goals: Array2D[Int32]  # [product id modulo their number, errand]: rows of `ticks_left`
    ticks_left: Array2D[Int32]  # [goal, robot]


open_lanes = opener(Lanes)


def build_lanes(batch: Batch) -> NDArray[Any]:
    config, recipes = batch.blueprint.config, batch.blueprint.recipes
    tokens, joins, seats = batch.names.token_names, _joins_ahead(recipes), _seats(recipes)
    errands = [(joins[token], _solo_ticks(recipes, token), seats.get(token, 0)) for token in tokens]
    errands.append((0, 0, 0))  # one recipe's final token may be a part in another
    rows: dict[tuple[int, ...], int] = {}
    goals = [
        [rows.setdefault(_goal(config, place, left, seat), len(rows)) for left, _, seat in errands]
        for place in _meeting_places(config, recipes)
    ]
    backwards = _handoffs(batch).T
    abilities = {(model.payload, frozenset(model.tools)) for model in config.robot_models}
    return Lanes.pack(
        mixed=len(abilities) > 1 or config.skill_mode != "disabled",
        errands=[{"joins": left, "solo_ticks": ticks} for left, ticks, _ in errands],
        goals=np.array(goals),
        ticks_left=np.array([dijkstra(backwards, indices=to, min_only=True) for to in rows]),
    )


def _handoffs(batch: Batch) -> csr_array:
    stations = batch.cells["stations"][0]
    senders, directions = np.nonzero(stations["neighbours"] != NONE)
    ticks = np.array(HANDOFF_TICKS)[stations["column"][senders] % 2, directions]
    links = np.array([senders, stations["neighbours"][senders, directions]], np.int32)
    return csr_array((ticks, tuple(links)), shape=(batch.robot_count, batch.robot_count))


def _meeting_places(config: Config, recipes: Sequence[Recipe]) -> list[Place]:
    """Where products, in turn, have their last join. In the last column they are in nobody's way.

    Middle rows are nearest to all shelves, but more products at once need more rows.
    """
    largest_team = max(step.kappa for recipe in recipes for step in recipe.operations)
    if largest_team > 2 and config.max_wip > 1:  # each needs a block of its own, or they jam
        spread = product(range(config.N - 1, 0, -2), range(1, config.M, 2))
        return [(row, column) for column, row in spread][: config.max_wip] or [(0, 0)]
    count = min(config.M, max(1, round(MEETING_ROWS_PER_PRODUCT * config.max_wip)))
    first = min(config.M - count, (config.M - count + 1) // 2 + SOUTHWARD_SHIFT)
    return [(row, config.N - 1) for row in range(first, first + count)]


def _goal(config: Config, place: Place, joins: int, seat: int) -> tuple[int, ...]:
    """The robots at which a token has arrived.

    Each earlier join is a step back along the lane from the meeting place. Two partners have one
    goal, so the second to come stops beside the first.
    """
    if not joins:
        return tuple(range(config.N - 1, config.robot_count, config.N))
    row, column = place
    for _ in range(min(joins - 1, column)):
        row, column = row + (-1 if column % 2 else 1), column - 1
    row = min(max(row, 0), config.M - 1)
    if seat % 2:
        row = row - 1 if row else min(1, config.M - 1)
    if seat >= 2:
        column = column - 1 if column else min(1, config.N - 1)
    return (row * config.N + column,)


def _joins_ahead(recipes: Sequence[Recipe]) -> dict[str, int]:
    """A robot sees a token's name but not its recipe, so names that meet in any get one count."""
    counts = [count for recipe in recipes for count in _joins_to_final(recipe)]
    partners = nx.Graph()
    for recipe in recipes:
        partners.add_nodes_from(recipe.tokens)
        for operation in recipe.operations:
            nx.add_path(partners, operation.inputs)
    return {
        token: max((joins for name, joins in counts if name in group), default=0)
        for group in nx.connected_components(partners)
        for token in group
    }


def _joins_to_final(recipe: Recipe) -> Iterator[tuple[str, int]]:
    made_from = nx.MultiDiGraph()
    made_from.add_node(recipe.final_token)
    for operation in recipe.operations:
        for token in operation.inputs:
            made_from.add_edge(operation.output, token, weight=int(len(set(operation.inputs)) > 1))
    yield from nx.single_source_dijkstra_path_length(made_from, recipe.final_token).items()


def _seats(recipes: Sequence[Recipe]) -> dict[str, int]:
    """Three or four partners are all neighbours only if each has its own corner of a block."""
    crowds = (dict.fromkeys(step.inputs) for recipe in recipes for step in recipe.operations)
    return {token: seat for crowd in crowds if len(crowd) > 2 for seat, token in enumerate(crowd)}


def _solo_ticks(recipes: Sequence[Recipe], token: str) -> int:
    steps = (step for recipe in recipes for step in recipe.operations)
    return max((step.duration for step in steps if step.inputs == (token,)), default=0)
