"""What a local controller knows in advance: the grid, and where each item should go."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from assembly_suite.jit import Arena, Array, Array2D, Struct, kernel, opener
from assemblygrid.actions import NONE
from assemblygrid.batch.worlds import Batch
from assemblygrid.description.recipe import Recipe
from assemblygrid.description.structure import draw_order
from assemblygrid.observation.local import Sighting
from assemblygrid.tables.cell import Cell

TOPOLOGIES = ("moore", "von_neumann", "line")
MOORE, VON_NEUMANN, LINE = range(len(TOPOLOGIES))
SEATS = 4  # at a meeting place

Place = tuple[int, int]  # row, column


class Seat(Struct):
    row: int
    column: int


class Atlas(Arena):
    columns: int
    topology: int
    seat_of: Array[int]  # by token name. A finished item has no seat, and goes east
    meeting_places: Array2D[Seat]  # [product id modulo their number, seat]


open_atlas = opener(Atlas)


def build_atlas(batch: Batch) -> NDArray[Any]:
    config, seats = batch.blueprint.config, _seat_numbers(batch.blueprint.recipes)
    anchors = [row * config.N + max(0, config.N - 3) for row in range(max(1, config.M - 1))]
    return Atlas.pack(
        columns=config.N,
        topology=TOPOLOGIES.index(config.topology),
        seat_of=[seats.get(name, 0) for name in batch.names.token_names],
        meeting_places=[_meeting_place(batch.cell, anchor) for anchor in anchors],
    )


def _seat_numbers(recipes: Sequence[Recipe]) -> dict[str, int]:
    """Each token's seat at a meeting place. A robot sees no recipe, so a name has one seat in all.

    The authors hash a token's name, which would let a renaming change a score. This rule goes
    by the recipe, and gives the same seats as theirs in their recipes.
    """
    seats: dict[str, int] = {}
    for recipe in recipes:
        for rank, token in enumerate(recipe.raw_tokens, 1):
            seats.setdefault(token, rank % SEATS)
        steps = {step.id: step for step in recipe.operations}
        for step in map(steps.__getitem__, draw_order(recipe)):
            if len(step.distinct_inputs) > 2:  # of two with one seat, the second stops beside it
                _seat_apart(step.distinct_inputs, seats)
            if step.output != recipe.final_token:
                seats.setdefault(step.output, _seat_of_output(step.distinct_inputs, seats))
    return seats


def _seat_apart(partners: list[str], seats: dict[str, int]) -> None:
    """Move any partner whose seat an earlier one has to the next that is free."""
    taken: set[int] = set()
    for token in partners[:SEATS]:
        while seats.setdefault(token, 0) in taken:
            seats[token] = (seats[token] + 1) % SEATS
        taken.add(seats[token])


def _seat_of_output(inputs: list[str], seats: dict[str, int]) -> int:
    """A join stays on its first input's seat. Anything else goes to seat 2, or from there to 0."""
    before = seats.get(inputs[0], 0) if inputs else 0
    if len(inputs) > 1:
        return before
    return 0 if before == 2 else 2


def _meeting_place(cell: Cell, anchor: int) -> list[dict[str, int]]:
    """The anchor and a clique around it, filled up with its other neighbours."""
    around = sorted(int(robot) for robot in cell.stations[anchor].neighbours if robot != NONE)
    seats = [anchor]
    for robot in around:
        if all(robot in cell.stations[seated].neighbours for seated in seats):
            seats.append(robot)
    seats = [*seats, *(robot for robot in around if robot not in seats)][:SEATS]
    stations = (cell.stations[seats[number % len(seats)]] for number in range(SEATS))
    return [{"row": station.row, "column": station.column} for station in stations]


@kernel
def goal_of(atlas: Atlas, item: Sighting, holder: Place) -> Place:
    if item.final:
        return holder[0], atlas.columns - 1
    number = atlas.seat_of[item.token]
    seat = atlas.meeting_places[item.product % atlas.meeting_places.shape[0], number]
    return seat.row, seat.column


@kernel
def _along_line(atlas: Atlas, place: Place) -> int:
    row, column = place
    return row * atlas.columns + (atlas.columns - 1 - column if row % 2 else column)


@kernel
def hops(atlas: Atlas, a: Place, b: Place) -> int:
    if atlas.topology == LINE:
        return abs(_along_line(atlas, a) - _along_line(atlas, b))
    down, across = abs(a[0] - b[0]), abs(a[1] - b[1])
    return max(down, across) if atlas.topology == MOORE else down + across
