"""Solve a puzzle from the start, or find the shortest way on from a position."""

import copy
import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from chain_env.budget import SearchBudgetError
from chain_env.polycubes import Piece, corner
from chain_env.stacking import dynamics
from chain_env.stacking.boards import Boards
from chain_env.stacking.packing import Budget, packings
from chain_env.stacking.puzzle import Order, Packing, Puzzle, assembly_order, way_is_clear
from chain_env.stacking.rules import ALLOWED, NOWHERE

_PACKINGS_PER_SEARCH = 10
_NODES_FOR_COMPARING = 1_000_000  # once there is a packing to fall back on
# Work outside the compiled search is charged in nodes too, at about its cost.
_NODES_PER_SEARCH, _NODES_PER_ORDERING_STEP = 2000, 100


class StackingMove(NamedTuple):
    """A placement or a pickup."""

    piece: int
    cells: Piece | None  # None picks the piece up


class Solution(NamedTuple):
    """A packing, and an order in which to build it."""

    packing: Packing
    order: Order | None  # None if no packing was found that straight slides can build


def solve(puzzle: Puzzle, budget: Budget) -> Solution | None:
    """A packing: if possible one that can be lowered in, or else one that can be slid together."""
    known = puzzle.solution or next(packings(puzzle.box, puzzle.pieces, budget), None)
    if known is None:
        return None
    best = Solution(known, None)
    for packing in itertools.chain([known], _some_packings(puzzle)):
        if order := assembly_order(packing, ["+z"]):
            return Solution(packing, order)
        if best.order is None:
            best = Solution(packing, assembly_order(packing))
    return best


def _some_packings(puzzle: Puzzle) -> Iterator[Packing]:
    """One search's packings share their first pieces, so start again from other orders."""
    budget, pieces = Budget(_NODES_FOR_COMPARING), puzzle.pieces
    with suppress(SearchBudgetError):
        for first in range(len(pieces)):
            found = packings(puzzle.box, pieces[first:] + pieces[:first], budget)
            for packing in itertools.islice(found, _PACKINGS_PER_SEARCH):
                yield packing[-first:] + packing[:-first]


def reference_plan(boards: Boards, budget: Budget) -> list[StackingMove]:
    """The solver's moves from an empty box, under the board's rules. Empty if there is no way."""
    puzzle = boards.puzzles[0]
    solution = solve(puzzle, budget)
    if solution is None:
        return []
    fresh = Boards(1, boards.capacity, boards.rules)
    fresh.load(0, puzzle)
    order = [piece for piece, _ in solution.order or ()] or range(len(puzzle.pieces))
    steps = tuple(StackingMove(piece, solution.packing[piece]) for piece in order)
    return _Ordering(fresh, budget).arrange(steps) or shortest_plan(fresh, budget) or []


def shortest_plan(
    boards: Boards, budget: Budget, most_pickups: int | None = None
) -> list[StackingMove] | None:
    """The fewest steps from the first board's position that place no piece twice, if any will do.

    Each pickup costs two steps, so sets of pieces to pick up are tried from the smallest.
    """
    trial, position = copy.deepcopy(boards), boards.position(0)
    for count in range((len(position) if most_pickups is None else most_pickups) + 1):
        for lifted in itertools.combinations(position, count):
            kept = {piece: cells for piece, cells in position.items() if piece not in lifted}
            for placing in _completions(boards, kept, budget):
                steps = (*(StackingMove(piece, None) for piece in lifted), *placing)
                if (plan := _Ordering(trial, budget).arrange(steps)) is not None:
                    return plan
    return None


def _completions(
    boards: Boards, kept: dict[int, Piece], budget: Budget
) -> Iterator[list[StackingMove]]:
    puzzle = boards.puzzles[0]
    loose = [piece for piece in range(len(puzzle.pieces)) if piece not in kept]
    if not loose:
        yield []
        return
    budget.spend(_NODES_PER_SEARCH)
    taken = tuple(cell for cells in kept.values() for cell in cells)
    for packing in packings(puzzle.box, [puzzle.pieces[piece] for piece in loose], budget, taken):
        budget.spend(_NODES_PER_SEARCH)
        if order := _likely_order(packing, taken, boards.rules.clear_path):
            yield [StackingMove(loose[index], packing[index]) for index in order]


def _likely_order(packing: Packing, taken: Piece, clear_path: bool) -> list[int]:
    """From the bottom up, so that each piece has support. Empty if no path can be clear."""
    if not clear_path:
        return sorted(range(len(packing)), key=lambda index: corner(packing[index])[2])
    if all(way_is_clear(cells, "+z", taken) for cells in packing):
        return [index for index, _ in assembly_order(packing, ["+z"]) or ()]
    return []


class _Ordering:
    """Searches for an order that the rules allow. It leaves the board as it was."""

    def __init__(self, boards: Boards, budget: Budget) -> None:
        self._boards, self._budget = boards, budget
        self._hopeless: set[tuple[StackingMove, ...]] = set()

    def arrange(self, steps: tuple[StackingMove, ...]) -> list[StackingMove] | None:
        if not steps:
            return []
        if steps in self._hopeless:
            return None
        # Placing can only help later steps, unless it bars their way or they include a pickup.
        greed_will_do = not self._boards.rules.clear_path and all(step.cells for step in steps)
        for step in itertools.islice(filter(self._allows, steps), 1 if greed_will_do else None):
            rest = self._after(step, tuple(other for other in steps if other is not step))
            if rest is not None:
                return [step, *rest]
        self._hopeless.add(steps)
        return None

    def _allows(self, step: StackingMove) -> bool:
        self._budget.spend(_NODES_PER_ORDERING_STEP)
        if step.cells and self._lies(step.piece) != NOWHERE:
            return False
        return dynamics.verdict(self._boards.memory, 0, step.piece, self._row(step)) == ALLOWED

    def _after(
        self, step: StackingMove, others: tuple[StackingMove, ...]
    ) -> list[StackingMove] | None:
        before = self._lies(step.piece)
        dynamics.put_unchecked(self._boards.memory, 0, step.piece, self._row(step))
        rest = self.arrange(others)
        dynamics.put_unchecked(self._boards.memory, 0, step.piece, before)
        return rest

    def _lies(self, piece: int) -> int:
        return int(self._boards.fields["lies"][0, piece])

    def _row(self, step: StackingMove) -> int:
        return NOWHERE if step.cells is None else self._boards.row_of(0, step.piece, step.cells)
