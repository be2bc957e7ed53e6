"""A product's itinerary, as legs on each of which one item travels and is worked on.

Where items meet, all but one are parked. The carrier comes last, and goes on with the result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random

from assemblygrid.actions import NONE
from baselines.grid.planner.outlook import ANYWHERE, EXIT
from baselines.grid.planner.sequences import Work


@dataclass(frozen=True)
class Meeting:
    """The choices for an operation with several inputs."""

    carrier: int  # which input
    spots: tuple[int, ...]  # the robots at which the other inputs are parked, in their order


@dataclass(frozen=True)
class Leg:
    token: int  # at its start
    stages: tuple[Work, ...] = ()
    goal: int = ANYWHERE

    @property
    def output(self) -> int:
        return self.stages[-1].output if self.stages else self.token

    def must_follow(self, other: "Leg") -> bool:
        return other.output == self.token or any(
            other.output in work.inputs or any(map(work.may_follow, other.stages))
            for work in self.stages
        )


def lay_out(sequence: list[Work], meetings: Mapping[int, Meeting], final: int) -> list[Leg]:
    """`meetings` is keyed by the operations' rows."""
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
    """Another order of booking. The last leg stays last."""
    legs = list(legs)
    for _ in range(len(legs) ** 2 if len(legs) > 2 else 0):
        k = rng.randrange(len(legs) - 2)
        if rng.random() < 0.5 and not legs[k + 1].must_follow(legs[k]):
            legs[k], legs[k + 1] = legs[k + 1], legs[k]
    return tuple(legs)
