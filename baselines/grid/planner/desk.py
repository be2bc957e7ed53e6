"""Owns the planner's working memory, which the worlds of a batch use in turn."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import memory_of
from assemblygrid.batch.loops import Integers
from assemblygrid.batch.worlds import Batch
from assemblygrid.description.recipe import Recipe
from assemblygrid.state import DELIVERY, World
from assemblygrid.tables.cell import Cell
from baselines.grid.planner import loops
from baselines.grid.planner.agenda import Agenda, Job
from baselines.grid.planner.frontier import POSES, Frontier
from baselines.grid.planner.itineraries import Leg
from baselines.grid.planner.loops import Jobs
from baselines.grid.planner.sequences import Work
from baselines.grid.planner.settings import Settings

BOOKINGS_A_ROBOT, LABELS_A_ROBOT = 16, 64
LEAST_BOOKINGS, LEAST_LABELS = 1024, 4096  # for long recipes in small cells


class Desk:
    def __init__(self, batch: Batch, settings: Settings) -> None:
        self.cell, self.settings, self._batch = batch.cell, settings, batch
        forecasts, agendas = batch.worlds[:1].copy(), _new_agendas(batch.cell, settings)
        self.forecast, self._agenda = World.at(forecasts, 0), Agenda.at(agendas, 0)
        arenas = (batch.cells, forecasts, agendas, _new_frontiers(batch.cell))
        self._memory: Any = tuple(map(memory_of, arenas))
        bookings = agendas["bookings"][0]
        self._jobs = bookings.view(np.uint8).reshape(len(bookings), -1)[:, : Job.dtype.itemsize]
        self._activities = bookings["job"]["activity"]
        self.works = [_works(batch, recipe) for recipe in batch.blueprint.recipes]

    def __reduce__(self) -> tuple[type["Desk"], tuple[Batch, Settings]]:
        """Nothing here outlasts a tick, and copied views would no longer follow their arrays."""
        return Desk, (self._batch, self.settings)

    @property
    def count(self) -> int:
        """Of bookings. The first `forecast.running_count` are the activities that run."""
        return self._agenda.count

    def take(self, index: int, plan: Jobs) -> Jobs:
        """Book what runs in a world and then its plan. Returns the plan's running jobs."""
        worlds = self._batch.world_memory
        np.copyto(self._memory[1], worlds[index : index + 1])
        return plan[: loops.review(self._memory, worlds, index, plan)]

    def direct(self, index: int, actions: Integers) -> int:
        """Fill in the actions that are due. Returns the slot of a product whose job is hidden."""
        return loops.direct(self._memory, self._batch.world_memory, index, actions)

    def jobs_from(self, first: int) -> Jobs:
        return np.array(self._jobs[first : self.count], np.uint8, order="C")

    def slots_from(self, first: int) -> Integers:
        """The product slots of `jobs_from(first)`."""
        return np.array(self._activities["item"]["slot"][first : self.count], np.int64)

    def deliveries_from(self, first: int) -> Integers:
        """The ticks at which those among `jobs_from(first)` end."""
        activities = self._activities[first : self.count]
        return np.array(activities["end"][activities["kind"] == DELIVERY], np.int64)

    def book_jobs(self, jobs: Jobs) -> bool:
        return loops.book_jobs(self._memory, jobs)

    def book_leg(self, slot: int, leg: Leg, pace: float, bound: float) -> bool:
        stages = np.array([work.row for work in leg.stages], np.int64)
        return loops.book_leg(self._memory, slot, leg.token, stages, leg.goal, pace, bound)

    def tally(self, first: int) -> tuple[int, float]:
        return loops.tally(self._memory, first)

    def cancel_from(self, first: int) -> None:
        loops.cancel_from(self._memory, first)


def _new_agendas(cell: Cell, settings: Settings) -> NDArray[Any]:
    robots = len(cell.stations)
    bookings = LEAST_BOOKINGS + BOOKINGS_A_ROBOT * robots
    agendas = Agenda.allocate(1, Agenda.layout(bookings=bookings, calendars=robots, tariffs=robots))
    columns = np.arange(robots) % cell.columns
    agendas["tariffs"]["price"] = settings.shelf_price * settings.price_decay**columns
    agendas["tariffs"]["lead"] = settings.lead_ticks * columns
    return agendas


def _new_frontiers(cell: Cell) -> NDArray[Any]:
    robots = len(cell.stations)
    labels = LEAST_LABELS + LABELS_A_ROBOT * robots
    stages = 2 + max(recipe.operation_count for recipe in cell.recipes)
    layout = Frontier.layout(
        labels=labels,
        heap=labels,
        least_costs=stages * robots * POSES,
        outlooks=stages,
        trail=labels,
    )
    frontiers = Frontier.allocate(1, layout)
    frontiers["least_costs"] = math.inf
    return frontiers


def _works(batch: Batch, recipe: Recipe) -> list[Work]:
    """In the recipe's own order. The table's goes by name, and would steer the search's draws."""
    rows = (batch.names.operations.index((recipe.id, step.id)) for step in recipe.operations)
    return [Work.read(batch.cell, row) for row in rows if batch.cell.operations[row].can_be_staffed]
