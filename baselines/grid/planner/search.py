"""Plan one product: a hill climb over where its items meet, and which of them comes last."""

import math
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean

from baselines.grid.planner.desk import Desk
from baselines.grid.planner.itineraries import Leg, Meeting, lay_out, shuffled
from baselines.grid.planner.meetings import Place, draw_meeting
from baselines.grid.planner.sequences import Progress, Work, draw_sequence

LEAST_TRIALS = 8
ORDERS = 2**16


@dataclass(frozen=True)
class Draft:
    sequence: list[Work]
    meetings: dict[int, Meeting]
    order: int  # seeds the order of the legs
    haste: float  # above 1, route searches are greedy


Drafts = dict[int, Draft]  # by product slot: the latest that was booked


class ProductSearch:
    """The cost of an itinerary is its delivery tick plus the rent of its robots."""

    def __init__(self, desk: Desk, slot: int, rng: Random) -> None:
        self._desk, self._slot, self._rng = desk, slot, rng
        cell, product = desk.cell, desk.forecast.products[slot]
        recipe = cell.recipes[product.recipe]
        tokens = range(recipe.first_token, recipe.first_token + recipe.token_count)
        present = product.held | (recipe.raw_bits & ~product.claimed)
        self._places = {t: self._locate(t) for t in tokens if cell.tokens[t].bit & present}
        self._start = Progress(frozenset(self._places), product.complete, product.closed)
        self._final = next(token for token in tokens if cell.tokens[token].is_final)
        self._works = desk.works[product.recipe]
        self._first, self._columns = desk.count, cell.columns
        turning = cell.motion_planning * desk.settings.turn_ticks
        self._pace = max(1, cell.handoff_duration) + turning
        self._tried: set[tuple[tuple[Leg, ...], float]] = set()
        self._best: Draft | None = None
        self._least, self._best_jobs = math.inf, desk.jobs_from(desk.count)

    def _locate(self, token_row: int) -> Place:
        cell, forecast = self._desk.cell, self._desk.forecast
        token = cell.tokens[token_row]
        if forecast.products[self._slot].held & token.bit:
            return divmod(int(forecast.holders[self._slot, token.place]), cell.columns)
        return cell.bins[forecast.source_bins[self._slot, token.place]].shelf, 0

    def book(self, drafts: Drafts) -> float:
        """The cost. It is infinite if no way is found, and then nothing is booked."""
        trials = self._trial_count()
        for trial in range(trials):
            if self._best is None or trial < trials * self._desk.settings.fresh_share:
                self._consider(self._draw(despair=trial / trials if self._best is None else 0))
            else:
                self._consider(self._alter(self._best))
        return self._book_best(drafts)

    def revise(self, drafts: Drafts, bound: float) -> float:
        """Like `book`, but a short climb from the product's last draft, and only up to `bound`."""
        former, self._least = drafts[self._slot], bound
        to_do = [work for work in former.sequence if not work.bit & self._start.complete]
        former = replace(former, sequence=to_do)
        self._consider(former)
        for _ in range(round(self._trial_count() * self._desk.settings.revision_share)):
            self._consider(self._alter(self._best or former))
        return self._book_best(drafts)

    def _consider(self, draft: Draft | None) -> None:
        if draft is None or (itinerary := (self._legs(draft), draft.haste)) in self._tried:
            return
        self._tried.add(itinerary)
        cost = self._book(*itinerary, self._least)
        if cost <= self._least and cost < math.inf:
            self._best, self._least = draft, cost
            self._best_jobs = self._desk.jobs_from(self._first)
        self._desk.cancel_from(self._first)

    def _book_best(self, drafts: Drafts) -> float:
        if self._best is None:
            return math.inf
        drafts[self._slot] = self._best
        self._desk.book_jobs(self._best_jobs)
        return self._least

    def _trial_count(self) -> int:
        to_do = [work for work in self._works if not work.bit & self._start.complete]
        parked = sum(max(0, len(work.inputs) - 1) for work in to_do)
        return max(LEAST_TRIALS, parked * self._desk.settings.trials)

    def _legs(self, draft: Draft) -> tuple[Leg, ...]:
        legs = lay_out(draft.sequence, draft.meetings, self._final)
        return shuffled(legs, Random(draft.order)) if len(legs) > 2 else tuple(legs)

    def _draw(self, despair: float) -> Draft | None:
        """Items meet a little east of their middle. With `despair` at 1 they meet anywhere."""
        sequence = draw_sequence(self._works, self._start, self._final, self._rng)
        if sequence is None:
            return None
        places, meetings = dict(self._places), {}
        for work in sequence:
            rows, columns = zip(*[places[t] for t in work.inputs] or [(0, 0)], strict=True)
            places[work.output] = fmean(rows), fmean(columns)
            if len(work.inputs) > 1:
                middle = fmean(rows), max(*columns, (max(rows) - min(rows)) / 2) + 1
                meetings[work.row] = self._meeting(work, middle, 1.2 + despair * self._columns)
                places[work.output] = self._place_of(meetings[work.row])
        return Draft(sequence, meetings, self._rng.randrange(ORDERS), 1 + 2 * despair)

    def _alter(self, draft: Draft) -> Draft:
        """Move about one meeting, and sometimes change the order of the legs."""
        rng, meetings = self._rng, dict(draft.meetings)
        for work in draft.sequence:
            if work.row in meetings and rng.random() < 1.2 / len(meetings):
                meetings[work.row] = self._meeting(work, self._place_of(meetings[work.row]), 1.0)
        order = rng.randrange(ORDERS) if rng.random() < 0.3 else draft.order
        return replace(draft, meetings=meetings, order=order)

    def _place_of(self, meeting: Meeting) -> Place:
        return divmod(meeting.spots[0], self._columns)

    def _meeting(self, work: Work, near: Place, spread: float) -> Meeting:
        return draw_meeting(self._desk.cell, self._desk.forecast, work, near, spread, self._rng)

    def _book(self, legs: tuple[Leg, ...], haste: float, bound: float) -> float:
        """The itinerary's cost, which is infinite if it fails or cannot stay within `bound`."""
        end, rent = 0, 0.0
        for leg in legs:
            if not self._desk.book_leg(self._slot, leg, self._pace * haste, bound - rent):
                return math.inf
            end, rent = self._desk.tally(self._first)
        return end + rent
