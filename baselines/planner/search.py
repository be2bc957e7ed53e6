"""Plan one product: a hill climb over who meets where, and over the order of its legs."""

import math
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean

import numpy as np

from baselines.planner import loops
from baselines.planner.desk import Desk
from baselines.planner.itineraries import LAST, Leg, Step, lay_out, shift_leg
from baselines.planner.routes import ANYWHERE, EXIT
from baselines.planner.sequences import Progress, Work, draw_sequence

Place = tuple[float, float]  # row, column
SEATING_DRAWS = 200


@dataclass(frozen=True)
class Settings:
    """Chosen on validation instances."""

    trials_a_join: int = 100
    fresh_share: float = 0.3  # of the trials, which start anew instead of altering the best
    turn_ticks: float = 3.0  # what arms are expected to add to a handoff
    thrift: float = 0.05


@dataclass(frozen=True)
class Seating:
    team: int
    seats: tuple[int, ...]  # who holds each input


@dataclass(frozen=True)
class Draft:
    steps: tuple[Step, ...]
    seatings: tuple[tuple[int, Seating], ...]  # of each join, with its operation's row
    haste: float = 1.0  # above 1, route searches are greedy


class ProductSearch:
    def __init__(self, desk: Desk, slot: int, settings: Settings, rng: Random) -> None:
        self._desk, self._slot, self._settings, self._rng = desk, slot, settings, rng
        cell, product = desk.cell, desk.forecast.products[slot]
        recipe = cell.recipes[product.recipe]
        tokens = range(recipe.first_token, recipe.first_token + recipe.token_count)
        present = product.held | (recipe.raw_bits & ~product.claimed)
        self._places = {t: self._locate(t) for t in tokens if cell.tokens[t].bit & present}
        self._start = Progress(frozenset(self._places), product.complete, product.closed)
        self._final = next(token for token in tokens if cell.tokens[token].is_final)
        self._works = desk.works[product.recipe]
        self._first = desk.agenda.count
        self._rows, self._columns, self._spacing = cell.rows, cell.columns, cell.spacing
        self._pace = max(1, cell.handoff_duration) + cell.motion_planning * settings.turn_ticks

    def _locate(self, token_row: int) -> Place:
        cell, forecast = self._desk.cell, self._desk.forecast
        token = cell.tokens[token_row]
        if forecast.products[self._slot].held & token.bit:
            return divmod(int(forecast.holders[self._slot, token.place]), cell.columns)
        return cell.bins[forecast.source_bins[self._slot, token.place]].shelf, 0

    def book_best(self) -> bool:
        """False if no way was found, and then nothing is booked."""
        joins = sum(len(work.inputs) != 1 for work in self._works)
        trials = max(8, min(joins, 4) ** 2 * self._settings.trials_a_join)
        best, least, tried = None, math.inf, set()
        for trial in range(trials):
            fresh = best is None or trial < trials * self._settings.fresh_share
            draft = self._draw(trial / trials if best is None else 0) if fresh else self._alter(best)
            if draft is not None and draft not in tried:
                tried.add(draft)
                cost = self._book(draft, least)
                loops.cancel_from(self._desk.memory, self._first)
                if cost <= least and cost < math.inf:
                    best, least = draft, cost
        return best is not None and self._book(best, math.inf) < math.inf

    def _draw(self, despair: float) -> Draft | None:
        sequence = draw_sequence(self._works, self._start, self._final, self._rng)
        if sequence is None:
            return None
        places, seatings = dict(self._places), []
        for work in sequence:
            rows, columns = zip(*[places[t] for t in work.inputs] or places.values(), strict=True)
            places[work.output] = fmean(rows), fmean(columns)
            if len(work.inputs) != 1:
                reach = (max(rows) - min(rows)) / 2
                seating = self._seat(work, (fmean(rows), max(*columns, reach) + 0.5), 1.0)
                if seating is None:
                    return None
                seatings.append((work.row, seating))
                places[work.output] = self._centre(seating)
        steps = lay_out(sequence, self._final)
        return Draft(shift_leg(steps, self._rng), tuple(seatings), 1 + 2 * despair)

    def _alter(self, draft: Draft) -> Draft | None:
        rng = self._rng
        if not draft.seatings or rng.random() < 0.25:
            return replace(draft, steps=shift_leg(draft.steps, rng))
        seatings = dict(draft.seatings)
        for work in self._works:
            if work.row in seatings and rng.random() < 1.3 / len(seatings):
                seating = self._seat(work, self._centre(seatings[work.row]), 0.8)
                seatings[work.row] = seating or seatings[work.row]
        steps = shift_leg(draft.steps, rng) if rng.random() < 0.3 else draft.steps
        return replace(draft, steps=steps, seatings=tuple(seatings.items()))

    def _centre(self, seating: Seating) -> Place:
        robots = seating.seats or self._desk.teams[seating.team]
        rows, columns = zip(*(divmod(robot, self._columns) for robot in robots), strict=True)
        return fmean(rows), fmean(columns)

    def _seat(self, work: Work, near: Place, spread: float) -> Seating | None:
        """Draw a team that could do the work, looking further afield while none is found."""
        desk, rng = self._desk, self._rng
        for _ in range(SEATING_DRAWS):
            row = min(max(round(rng.gauss(near[0], spread)), 0), self._rows - 1)
            column = min(max(round(rng.gauss(near[1], spread)), 0), self._columns - 1)
            around = desk.teams_with[row * self._columns + column]
            sizes = range(max(work.sizes.start, len(work.inputs)), work.sizes.stop)
            teams = [team for team in around if len(desk.teams[team]) in sizes]
            if teams:
                team = rng.choice(teams)
                seats = rng.sample(desk.teams[team], len(work.inputs))
                if loops.could_join(desk.memory, self._slot, work.row, team, np.array(seats, int)):
                    return Seating(team, tuple(seats))
            spread = min(1.05 * spread, max(self._rows, self._columns) / 2)
        return None

    def _book(self, draft: Draft, bound: float) -> float:
        """The draft's cost, which is infinite if it fails or cannot stay within `bound`."""
        memory, seatings, thrift = self._desk.memory, dict(draft.seatings), self._settings.thrift
        end = robot_ticks = 0
        for step in draft.steps:
            if isinstance(step, Leg):
                stages = np.array([work.row for work in step.stages], np.int64)
                costs = (self._pace * draft.haste, thrift, bound - thrift * robot_ticks)
                goal = self._goal(step, seatings)
                booked = loops.book_leg(memory, (self._slot, step.token), stages, goal, costs)
            else:
                booked = loops.book_join(memory, self._slot, step.row, seatings[step.row].team)
            if not booked:
                return math.inf
            end, robot_ticks = loops.tally(memory, self._first)
        return end + thrift * robot_ticks

    def _goal(self, leg: Leg, seatings: dict[int, Seating]) -> tuple[int, float, float]:
        if leg.end < 0:
            return EXIT if leg.end == LAST else ANYWHERE, 0.0, 0.0
        row, column = self._centre(seatings[leg.end])
        return seatings[leg.end].seats[leg.seat], column * self._spacing, row * self._spacing
