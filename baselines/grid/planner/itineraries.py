"""A product's itinerary: the order of its operations, where its items meet, and the legs between.

Where items meet, all but one are parked. The carrier comes last, and goes on with the result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Self

from assemblygrid.actions import NONE
from assemblygrid.rules.candidates import is_qualified
from assemblygrid.state import World
from assemblygrid.tables.cell import Cell
from baselines.grid.planner.routes import ANYWHERE, EXIT

Place = tuple[float, float]  # row, column
ATTEMPTS = 12  # to find holders with the right tools


@dataclass(frozen=True)
class Work:
    """An operation, read once from the cell's tables. Tokens are rows of `Cell.tokens`."""

    row: int
    bit: int
    inputs: tuple[int, ...]
    holder_roles: tuple[int, ...]  # of each input, or NONE
    output: int
    predecessors: int
    groups: tuple[int, ...]
    rivals: int

    @classmethod
    def read(cls, cell: Cell, row: int) -> Self:
        """Read one row of `Cell.operations`."""
        operation = cell.operations[row]
        groups = range(operation.first_group, operation.first_group + operation.group_count)
        return cls(
            row,
            operation.bit,
            tuple(int(operation.inputs[k]) for k in range(operation.input_count)),
            tuple(int(operation.holder_roles[k]) for k in range(operation.input_count)),
            operation.output,
            operation.predecessors,
            tuple(cell.groups[group].members for group in groups),
            operation.rivals,
        )

    def may_follow(self, other: "Work") -> bool:
        """Whether `other` is among this operation's predecessors, plainly or in a group."""
        return any(other.bit & bits for bits in (self.predecessors, *self.groups))


@dataclass(frozen=True)
class RecipeState:
    """How far a product has come through its recipe."""

    tokens: frozenset[int]  # in a hand, or still to be picked
    complete: int
    closed: int

    def allows(self, work: Work) -> bool:
        """Whether an operation can run next."""
        return (
            not work.bit & (self.complete | self.closed)
            and not work.predecessors & ~self.complete
            and all(group & self.complete for group in work.groups)
            and self.tokens.issuperset(work.inputs)
            and (work.output in work.inputs or work.output not in self.tokens)  # no second copy
        )

    def after(self, work: Work) -> Self:
        """The state once an operation is complete."""
        tokens = self.tokens.difference(work.inputs) | {work.output}
        complete, closed = self.complete | work.bit, self.closed | work.rivals
        return replace(self, tokens=tokens, complete=complete, closed=closed)


def draw_sequence(
    works: list[Work], start: RecipeState, final: int, rng: Random
) -> list[Work] | None:
    """A random way to the final token, or None if this one ran into a dead end."""
    progress, sequence = start, []
    while final not in progress.tokens:
        allowed = [work for work in works if progress.allows(work)]
        if not allowed:
            return None
        sequence.append(rng.choice(allowed))
        progress = progress.after(sequence[-1])
    for work in sequence[::-1]:
        shorter = [other for other in sequence if other is not work]
        if _finishes(shorter, start, final):
            sequence = shorter
    return sequence


def _finishes(sequence: list[Work], progress: RecipeState, final: int) -> bool:
    for work in sequence:
        if not progress.allows(work):
            return False
        progress = progress.after(work)
    return final in progress.tokens


@dataclass(frozen=True)
class Meeting:
    """The choices for an operation with several inputs."""

    carrier: int  # which input
    spots: tuple[int, ...]  # the robots at which the other inputs are parked, in their order


@dataclass(frozen=True)
class Leg:
    """A part of an itinerary, on which one item travels to a goal and is worked on."""

    token: int  # at its start
    stages: tuple[Work, ...] = ()
    goal: int = ANYWHERE

    @property
    def output(self) -> int:
        """The token with which the leg ends."""
        return self.stages[-1].output if self.stages else self.token

    def must_follow(self, other: "Leg") -> bool:
        """Whether this leg can only be booked after `other`."""
        return other.output == self.token or any(
            other.output in work.inputs or any(map(work.may_follow, other.stages))
            for work in self.stages
        )


def lay_out(sequence: list[Work], meetings: Mapping[int, Meeting], final: int) -> list[Leg]:
    """Divide a sequence of operations into legs. `meetings` is keyed by the operations' rows."""
    legs: list[Leg] = []
    under_way: dict[int, Leg] = {}  # by the token that they have made so far
    for work in sequence:
        brought = [under_way.pop(token, Leg(token)) for token in work.inputs] or [Leg(NONE)]
        awaited = [t for t, leg in under_way.items() if any(map(work.may_follow, leg.stages))]
        legs += map(under_way.pop, awaited)
        meeting = meetings.get(work.row, Meeting(0, ()))
        carrier = brought.pop(meeting.carrier)
        legs += [replace(leg, goal=spot) for leg, spot in zip(brought, meeting.spots, strict=True)]
        under_way[work.output] = Leg(carrier.token, (*carrier.stages, work))
    last = replace(under_way.pop(final, Leg(final)), goal=EXIT)
    return [*legs, *under_way.values(), last]


def shuffled(legs: list[Leg], rng: Random) -> tuple[Leg, ...]:
    """Draw another order in which to book the legs. The last stays last."""
    legs = list(legs)
    for _ in range(len(legs) ** 2 if len(legs) > 2 else 0):
        k = rng.randrange(len(legs) - 2)
        if rng.random() < 0.5 and not legs[k + 1].must_follow(legs[k]):
            legs[k], legs[k + 1] = legs[k + 1], legs[k]
    return tuple(legs)


def draw_meeting(
    cell: Cell, world: World, work: Work, near: Place, spread: float, rng: Random
) -> Meeting:
    """Draw where an operation's inputs meet.

    It may still prove impossible: booking it is the test.
    """
    for _ in range(ATTEMPTS):
        row = min(max(round(rng.gauss(near[0], spread)), 0), cell.rows - 1)
        column = min(max(round(rng.gauss(near[1], spread)), 0), cell.columns - 1)
        spots = _spots_around(cell, row * cell.columns + column, len(work.inputs), rng)
        meeting = Meeting(rng.randrange(len(work.inputs)), spots)
        if _has_holders(cell, world, work, meeting):
            break
        spread *= 1.2
    return meeting


def _spots_around(cell: Cell, robot: int, inputs: int, rng: Random) -> tuple[int, ...]:
    """All but one member of a team of `robot`, so that the carrier has a place beside them."""
    if inputs == 2:
        return (robot,)
    around = cell.teams_with[robot, inputs - 1]
    teams = [cell.teams[around.teams[k]] for k in range(around.count)]
    teams = [team for team in teams if team.size == inputs]
    if not teams:
        return (robot,) * (inputs - 1)
    members = rng.choice(teams).members
    return tuple(int(members[k]) for k in rng.sample(range(inputs), inputs - 1))


def _has_holders(cell: Cell, world: World, work: Work, meeting: Meeting) -> bool:
    roles = [role for k, role in enumerate(work.holder_roles) if k != meeting.carrier]
    return all(
        role == NONE or is_qualified(cell, world, spot, role)
        for spot, role in zip(meeting.spots, roles, strict=True)
    )
