"""Owns the planner's working memory, which the worlds of a batch use in turn."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import memory_of
from assemblygrid.batch.worlds import Batch
from assemblygrid.state import World
from baselines.planner.agenda import Agenda
from baselines.planner.frontier import POSES, Frontier
from baselines.planner.sequences import Work

BOOKINGS_A_ROBOT, LABELS_A_ROBOT = 16, 64
LEAST_ROOM = 1024  # for long recipes in small cells


class Desk:
    def __init__(self, batch: Batch) -> None:
        self.cell, robots = batch.cell, batch.robot_count
        self.room = LEAST_ROOM + BOOKINGS_A_ROBOT * robots
        self.forecasts = batch.worlds[:1].copy()
        agendas = Agenda.allocate(1, Agenda.layout(bookings=self.room, calendars=robots))
        self.forecast, self.agenda = World.at(self.forecasts, 0), Agenda.at(agendas, 0)
        models = self.cell.models
        self.agenda.swing = self.cell.role_offset + max(m.reach for m in models)
        self.agenda.swing += max(model.clearance for model in models)
        arenas = (batch.cells, self.forecasts, agendas, self._frontiers(robots))
        self.memory: Any = tuple(map(memory_of, arenas))
        self.works = [self._works(recipe) for recipe in range(len(self.cell.recipes))]
        self.teams = [tuple(map(int, team.members[: team.size])) for team in self.cell.teams]
        self.teams_with: list[list[int]] = [[] for _ in range(robots)]
        for row, members in enumerate(self.teams):
            for member in members:
                self.teams_with[member].append(row)

    def _frontiers(self, robots: int) -> NDArray[Any]:
        labels = 4 * LEAST_ROOM + LABELS_A_ROBOT * robots
        stages = 2 + max(recipe.operation_count for recipe in self.cell.recipes)
        states = stages * robots * POSES
        layout = Frontier.layout(labels=labels, heap=labels, least_costs=states, trail=labels)
        frontiers = Frontier.allocate(1, layout)
        frontiers["least_costs"] = math.inf
        return frontiers

    def _works(self, recipe_row: int) -> list[Work]:
        recipe = self.cell.recipes[recipe_row]
        rows = range(recipe.first_operation, recipe.first_operation + recipe.operation_count)
        return [Work.read(self.cell, r) for r in rows if self.cell.operations[r].can_be_staffed]

    def take(self, batch: Batch, index: int) -> None:
        """Begin the forecast as a copy of one world."""
        np.copyto(self.memory[1], batch.world_memory[index : index + 1])
