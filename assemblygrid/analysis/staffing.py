"""Which teams of a cell could do an operation, or else why none can."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean
from typing import NamedTuple

from assemblygrid.analysis.floor import Floor, Member, Shape, bears, reaches
from assemblygrid.analysis.routes import listed
from assemblygrid.description.config import RobotModel
from assemblygrid.description.recipe import Operation


class Placement(NamedTuple):
    """The zones in which a team takes its inputs, and the one in which it leaves its output."""

    inputs: tuple[int, ...]
    output: int


@dataclass(frozen=True, order=True)
class _Fault:
    """The greater of two is the nearer miss, and so the better explanation."""

    tests_passed: int
    margin: float
    reason: str


def why_never_staffed(step: Operation) -> str | None:
    """The reason, if no cell at all has a team for it."""
    holders, tied = len(step.distinct_inputs), list(step.role_inputs.values())
    if holders > step.largest_team:
        return (
            f"{step.id!r} has {holders} inputs, but a team of at most {step.largest_team}, and a "
            "robot holds one item. Raise kappa, or join the inputs in stages."
        )
    for token in tied:
        if tied.count(token) > 1:
            return f"{step.id!r} gives {token!r} to two roles. Keep one in role_inputs."
    if len(step.all_roles) < max(step.kappa, holders):
        return f"{step.id!r} repeats a holder's name in roles. Give each role its own."
    return None


class Staffing:
    def __init__(self, floor: Floor, step: Operation) -> None:
        self.floor, self.step, self.inputs = floor, step, step.distinct_inputs
        self.placements: set[Placement] = set()
        self._faults: set[_Fault] = set()
        if not why_never_staffed(step):
            for shape in floor.sites:
                if step.kappa <= len(shape) <= min(step.largest_team, len(step.all_roles)):
                    self._try_shape(shape)

    @property
    def why_none(self) -> str:
        step, config = self.step, self.floor.config
        if self._faults:
            return f"{step.id!r} has no team: {max(self._faults).reason}"
        return why_never_staffed(step) or (
            f"{step.id!r} needs {max(step.kappa, len(self.inputs))} robots that are all "
            f"neighbours, but a {config.M}×{config.N} {config.topology} cell has teams of at most "
            f"{max(map(len, self.floor.sites))}. A team of 3 or 4 needs a 2×2 block, and moore."
        )

    def _try_shape(self, shape: Shape) -> None:
        for holders in permutations(range(len(shape)), len(self.inputs)):
            roles = self._roles(len(shape), holders)
            if faults := list(self._faults_of(shape, holders, roles)):
                self._faults.add(min(faults))
                continue
            places = range(len(shape))
            eligible = [k for k in places if roles[k] in self.step.role_inputs] or places
            receiver = max(eligible, key=lambda k: (shape[k].column, -shape[k].row))
            self.placements.update(
                Placement(tuple(zones[k] for k in holders), zones[receiver])
                for zones in self.floor.sites[shape]
            )

    def _roles(self, size: int, holders: tuple[int, ...]) -> list[str]:
        """A holder role goes with its token, and the other members take the rest in order."""
        tied = {holders[self.inputs.index(t)]: role for role, t in self.step.role_inputs.items()}
        others = iter(self.step.other_roles)
        return [tied.get(k) or next(others) for k in range(size)]

    def _faults_of(
        self, shape: Shape, holders: tuple[int, ...], roles: list[str]
    ) -> Iterator[_Fault]:
        around = [shape[k] for k in holders] or shape
        centre = fmean(each.row for each in around), fmean(each.column for each in around)
        for member, role in zip(shape, roles, strict=True):
            distance = self._distance_to_target(member, centre, len(shape))
            models = (self.floor.config.robot_models[k] for k in member.models)
            faults = [self._fault(model, role, distance) for model in models]
            if all(faults):
                yield max(filter(None, faults))

    def _distance_to_target(self, member: Member, centre: tuple[float, float], size: int) -> float:
        """A member of a team works off the centre, on the side of its own base."""
        config = self.floor.config
        to_centre = math.dist((member.row, member.column), centre) * config.cell_spacing
        return abs(to_centre - config.role_target_offset) if size > 1 else 0.0

    def _fault(self, model: RobotModel, role: str, distance: float) -> _Fault | None:
        step = self.step
        if lack := self.floor.why_unskilled(step.skill_of(role)):
            return _Fault(0, 0, f"{lack}. Lower that, or give {role!r} another in role_skills.")
        if not set(step.role_tools.get(role, ())) <= set(model.tools):
            return self._lack_of_tools(role)
        load = self.floor.mass / len(step.role_inputs) if role in step.role_inputs else 0.0
        if not bears(model, load):
            reason = f"{role!r} must bear {load:g}, but its payload is {model.payload:g}."
            return _Fault(3, model.payload - load, f"{reason} Raise that, or lower the mass.")
        if not reaches(model, distance):
            reach = model.reach_radius
            reason = f"{role!r} must work {distance:.3g} from its base, but reaches {reach:g}."
            return _Fault(4, reach - distance, f"{reason} Raise that, or lower cell_spacing.")
        return None

    def _lack_of_tools(self, role: str) -> _Fault:
        tools = self.step.role_tools[role]
        if not any(set(tools) <= set(model.tools) for model in self.floor.models):
            reason = f"{role!r} needs {listed(tools)}, and no robot has that."
            return _Fault(1, 0, f"{reason} Add it to the tools of a model that is in use.")
        return _Fault(
            2,
            0,
            f"no neighbours have the tools for all its roles at once, such as {listed(tools)} for "
            f"{role!r}. Roles without an input go in robot order, so reorder them or the models.",
        )
