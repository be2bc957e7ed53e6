"""What a local controller knows in advance: the grid, and where each item should go."""

from typing import Any

from numpy.typing import NDArray

from assembly_suite.jit import Arena, Array, Struct, Table, kernel, opener
from assemblygrid.actions import NONE
from assemblygrid.batch.worlds import Batch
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
    seat_of: Array[int]  # by token name; NONE for a finished item, which goes east instead
    meeting_places: Table[Seat]  # [product id modulo their number, seat]


open_atlas = opener(Atlas)


def build_atlas(batch: Batch) -> NDArray[Any]:
    config = batch.blueprint.config
    anchors = [row * config.N + max(0, config.N - 3) for row in range(max(1, config.M - 1))]
    return Atlas.pack(
        columns=config.N,
        topology=TOPOLOGIES.index(config.topology),
        seat_of=[_seat_number(name) for name in batch.names.token_names],
        meeting_places=[_meeting_place(batch.cell, anchor) for anchor in anchors],
    )


def _seat_number(token: str) -> int:
    """The authors go by the name, not by the recipe's final token."""
    if token.upper().startswith("FINAL"):
        return NONE
    return sum(place * ord(character) for place, character in enumerate(token, 1)) % SEATS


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
    number = atlas.seat_of[item.token]
    if number == NONE:
        return holder[0], atlas.columns - 1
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
