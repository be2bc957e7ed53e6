"""A product's itinerary: legs on which one item travels, and joins at which items meet."""

from dataclasses import dataclass, replace
from random import Random

from baselines.planner.sequences import Work

LAST, UNTIL_DONE = -1, -2  # ends of a leg other than a join


@dataclass(frozen=True)
class Leg:
    token: int  # at its start
    stages: tuple[Work, ...] = ()
    end: int = UNTIL_DONE  # or the row of the operation that waits for the item
    seat: int = 0  # which of that operation's inputs it is

    @property
    def output(self) -> int:
        return self.stages[-1].output if self.stages else self.token


Step = Leg | Work  # a join is an operation with several inputs, or none


def lay_out(sequence: list[Work], final: int) -> tuple[Step, ...]:
    """Put off each operation with one input, so that it is done wherever suits the item's way."""
    steps: list[Step] = []
    open_legs: dict[int, Leg] = {}  # by the token that they have made so far
    for work in sequence:
        for token, leg in list(open_legs.items()):
            if _is_awaited(leg, work):
                steps.append(open_legs.pop(token))
        legs = [open_legs.pop(token, Leg(token)) for token in work.inputs]
        if len(legs) == 1:
            open_legs[work.output] = replace(legs[0], stages=(*legs[0].stages, work))
        else:
            steps += [replace(leg, end=work.row, seat=seat) for seat, leg in enumerate(legs)]
            steps.append(work)
    last = replace(open_legs.pop(final, Leg(final)), end=LAST)
    return (*steps, *open_legs.values(), last)


def _is_awaited(leg: Leg, work: Work) -> bool:
    """Whether `work` has to follow a stage of a leg that does not lead to it anyway."""
    return leg.output not in work.inputs and any(map(work.may_follow, leg.stages))


def shift_leg(steps: tuple[Step, ...], rng: Random) -> tuple[Step, ...]:
    """Book some leg sooner or later, between the making of its item and its join."""
    place = rng.choice([k for k, step in enumerate(steps) if isinstance(step, Leg)])
    leg, rest = steps[place], [*steps[:place], *steps[place + 1 :]]
    assert isinstance(leg, Leg)
    makers = [k + 1 for k, step in enumerate(rest[:place]) if step.output == leg.token]
    joins = [k for k, step in enumerate(rest) if isinstance(step, Work) and step.row == leg.end]
    if joins:
        place = rng.randint(max(makers, default=0), joins[0])
    return (*rest[:place], leg, *rest[place:])
