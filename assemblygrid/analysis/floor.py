"""Where a product of one mass can go in a cell. Whatever is left to chance falls its way."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from assemblygrid.description.config import Config, RobotModel
from assemblygrid.description.recipe import SKILLS
from assemblygrid.tables.layout import layout_tables

SLACK = 2e-9  # above the rules' own tolerance, so that rounding never rules anything out


class Member(NamedTuple):
    """A place in a team, counted from the team's first robot."""

    row: int
    column: int
    models: range  # the entries of `robot_models` that may stand there


Shape = tuple[Member, ...]
Zones = frozenset[int]


def reaches(model: RobotModel, distance: float) -> bool:
    return distance <= model.reach_radius + SLACK


def bears(model: RobotModel, mass: float) -> bool:
    return mass <= model.payload + SLACK


class Floor:
    """A *zone* is a largest set of robots among which handoffs can take an item."""

    def __init__(self, config: Config, mass: float) -> None:
        self.config, self.mass = config, mass
        teams = [team["members"] for team in layout_tables(config)["teams"]]
        links = nx.Graph(team for team in teams if len(team) == 2 and self._can_pass(*team))
        links.add_nodes_from(range(config.robot_count))
        self.zone = {robot: min(zone) for zone in nx.connected_components(links) for robot in zone}
        self.sites: dict[Shape, set[tuple[int, ...]]] = defaultdict(set)  # the members' zones
        for team in teams:
            self.sites[self._shape(team)].add(tuple(self.zone[robot] for robot in team))

    @cached_property
    def models(self) -> list[RobotModel]:
        """Those that can stand somewhere."""
        used = {k for robot in range(self.config.robot_count) for k in self._models_of(robot)}
        return [self.config.robot_models[k] for k in sorted(used)]

    def pickers(self, shelf: int) -> Zones:
        config = self.config
        if config.shelf_cap == 0 or self.why_unskilled("pick"):
            return Zones()
        rows = range(config.M) if config.reach_extra_prob > 0 else [shelf]
        return self._zones_reaching({row * config.N: math.hypot(0.5, row - shelf) for row in rows})

    def exits(self) -> Zones:
        last_column = range(self.config.N - 1, self.config.robot_count, self.config.N)
        return self._zones_reaching(dict.fromkeys(last_column, 1.0))

    def why_unskilled(self, skill: str) -> str | None:
        """A level rises only with use, so one that starts too low stays so."""
        config = self.config
        level = config.skill_initial_level if skill in SKILLS else 0.0
        if config.skill_mode == "disabled" or level >= config.skill_threshold:
            return None
        return f"the skill {skill!r} stays at {level:g}, below skill_threshold"

    def why_divided(self) -> Iterator[str]:
        """What stops handoffs, for one robot or for all."""
        config, models = self.config, self.models
        if config.handoff_failure_prob == 1:
            yield "handoff_failure_prob is 1"
        if lack := self.why_unskilled("handoff"):
            yield lack
        if not bears(weakest := min(models, key=lambda model: model.payload), self.mass):
            yield f"a mass of {self.mass:g} is above a payload of {weakest.payload:g}"
        shortest = min(models, key=lambda model: model.reach_radius)
        if not reaches(shortest, config.cell_spacing / 2):
            yield f"a reach_radius of {shortest.reach_radius:g} is below half of cell_spacing"

    def _models_of(self, robot: int) -> range:
        count = len(self.config.robot_models)
        if self.config.robot_model_assignment == "random":
            return range(count)
        own = robot % count if self.config.robot_model_assignment == "round_robin" else 0
        return range(own, own + 1)

    def _may(self, robot: int, test: Callable[[RobotModel], bool]) -> bool:
        return any(test(self.config.robot_models[k]) for k in self._models_of(robot))

    def _zones_reaching(self, spacings_away: dict[int, float]) -> Zones:
        return Zones(
            self.zone[robot]
            for robot, away in spacings_away.items()
            for k in self._models_of(robot)
            if reaches(self.config.robot_models[k], away * self.config.cell_spacing)
        )

    def _can_pass(self, robot: int, other: int) -> bool:
        config = self.config
        half = math.dist(divmod(robot, config.N), divmod(other, config.N)) * config.cell_spacing / 2
        if config.handoff_failure_prob == 1 or self.why_unskilled("handoff"):
            return False
        return all(
            self._may(each, lambda model: reaches(model, half) and bears(model, self.mass))
            for each in (robot, other)
        )

    def _shape(self, team: list[int]) -> Shape:
        columns = self.config.N
        top, left = divmod(team[0], columns)
        return tuple(
            Member(robot // columns - top, robot % columns - left, self._models_of(robot))
            for robot in team
        )
