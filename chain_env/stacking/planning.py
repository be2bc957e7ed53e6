"""Solve a puzzle from the start, or find the shortest way on from a position."""

import copy
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from chain_env.budget import SearchBudgetError
from chain_env.polycubes import Piece, corner
from chain_env.stacking import turns
from chain_env.stacking.board import NOWHERE
from chain_env.stacking.boards import Boards
from chain_env.stacking.order import Order, assembly_order
from chain_env.stacking.packing import Budget, packings
from chain_env.stacking.puzzle import Packing, Puzzle
from chain_env.stacking.rules import ALLOWED

_PACKINGS_COMPARED = 200
_NODES_FOR_COMPARING = 1_000_000  # once there is a packing to fall back on
# Work outside the compiled search is charged in nodes too, at about its cost.
_NODES_PER_SEARCH, _NODES_PER_ORDERING_STEP = 2000, 100


class Step(NamedTuple):
    piece: int
    cells: Piece | None  # None picks the piece up


class Solution(NamedTuple):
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
    found = packings(puzzle.box, puzzle.pieces, Budget(_NODES_FOR_COMPARING))
    try:
        yield from itertools.islice(found, _PACKINGS_COMPARED)
    except SearchBudgetError:
        return


def reference_plan(boards: Boards, budget: Budget) -> list[Step]:
    """From an empty box, under the board's rules. It is empty if there is no way."""
    puzzle = boards.puzzles[0]
    solution = solve(puzzle, budget)
    if solution is None:
        return []
    fresh = Boards(1, boards.capacity, boards.rules)
    fresh.load(0, puzzle)
    order = [piece for piece, _ in solution.order or ()] or range(len(puzzle.pieces))
    steps = tuple(Step(piece, solution.packing[piece]) for piece in order)
    return _Ordering(fresh, budget).arrange(steps) or shortest_plan(fresh, budget) or []


def shortest_plan(
    boards: Boards, budget: Budget, most_pickups: int | None = None
) -> list[Step] | None:
    """The fewest steps from the first board's position that place no piece twice, if any will do.

    Each pickup costs two steps, so sets of pieces to pick up are tried from the smallest.
    """
    trial, position = copy.deepcopy(boards), boards.position(0)
    for count in range((len(position) if most_pickups is None else most_pickups) + 1):
        for lifted in itertools.combinations(position, count):
            kept = {piece: cells for piece, cells in position.items() if piece not in lifted}
            for placing in _completions(boards.puzzles[0], kept, budget):
                steps = (*(Step(piece, None) for piece in lifted), *placing)
                if (plan := _Ordering(trial, budget).arrange(steps)) is not None:
                    return plan
    return None


def _completions(puzzle: Puzzle, kept: dict[int, Piece], budget: Budget) -> Iterator[list[Step]]:
    """Lowest piece first: under the original's rules each then has support."""
    loose = [piece for piece in range(len(puzzle.pieces)) if piece not in kept]
    if not loose:
        yield []
        return
    budget.spend(_NODES_PER_SEARCH)
    taken = tuple(cell for cells in kept.values() for cell in cells)
    for packing in packings(puzzle.box, [puzzle.pieces[piece] for piece in loose], budget, taken):
        by_height = sorted(zip(packing, loose, strict=True), key=lambda pair: corner(pair[0])[2])
        yield [Step(piece, cells) for cells, piece in by_height]


class _Ordering:
    """Searches for an order that the rules allow. It leaves the board as it was."""

    def __init__(self, boards: Boards, budget: Budget) -> None:
        self._boards, self._budget = boards, budget
        self._hopeless: set[tuple[Step, ...]] = set()

    def arrange(self, steps: tuple[Step, ...]) -> list[Step] | None:
        if not steps:
            return []
        if steps not in self._hopeless:
            for step in steps:
                rest = self._after(step, tuple(other for other in steps if other is not step))
                if rest is not None:
                    return [step, *rest]
            self._hopeless.add(steps)
        return None

    def _after(self, step: Step, others: tuple[Step, ...]) -> list[Step] | None:
        boards, piece = self._boards, step.piece
        self._budget.spend(_NODES_PER_ORDERING_STEP)
        before = int(boards.fields["lies"][0, piece])
        row = NOWHERE if step.cells is None else boards.row_of(0, piece, step.cells)
        awaits_pickup = row != NOWHERE and before != NOWHERE
        if awaits_pickup or turns.verdict(boards.memory, 0, piece, row) != ALLOWED:
            return None
        turns.suppose(boards.memory, 0, piece, row)
        rest = self.arrange(others)
        turns.suppose(boards.memory, 0, piece, before)
        return rest
