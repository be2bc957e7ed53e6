"""The exact solver of locks: from their cells to a level and a plan, by Cutler's method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.errors import InputError, require_integer
from assembly_suite.jit import memory_of
from chain_env.budget import SearchBudgetError
from chain_env.interlock.lock import Move, members
from chain_env.interlock.solver.search import APART, OUT_OF_BUDGET, solve
from chain_env.interlock.solver.state import (
    EMPTY,
    FACES_AND_EDGES,
    MAX_PIECES,
    MAX_SIDE,
    NONE,
    Block,
    allocate_search,
    block_from_grid,
    first_broken_piece,
)
from chain_env.polycubes import Piece, check_disjoint, check_pieces

DEFAULT_BUDGET = 1_000_000
MAX_BUDGET = 4_000_000  # NumPy holds an arena to 2 GiB
_ROOM_PER_PIECE, _GROWTH = 2048, 8  # a search that outgrows its memory starts again in more

_Slide = tuple[int, int, int]  # group, axis, signed distance


@dataclass(frozen=True)
class Analysis:
    """How a lock comes apart. Each stage is as short as it can be, but their sum need not be."""

    plan: tuple[Move, ...]  # as far as the lock comes apart
    stages: tuple[int, ...]  # the dotted level: the moves up to and including each removal
    disassemblable: bool  # down to single pieces
    configurations: int  # that the search found, over all stages

    @property
    def level(self) -> int | None:
        """The fewest moves up to and including the first removal; None if it never opens."""
        return self.stages[0] if self.stages else None


def analyse_burr(
    pieces: Sequence[Sequence[Sequence[int]]], *, budget: int = DEFAULT_BUDGET
) -> Analysis:
    """Take apart the lock whose pieces, as assembled, have these cells.

    Raises `SearchBudgetError` if that needs more than `budget` configurations.
    """
    budget = require_integer("budget", budget, 1, MAX_BUDGET)
    checked = check_pieces(pieces, connected=False)
    block = _checked_block(checked)
    room = min(budget, _ROOM_PER_PIECE * len(checked))
    while True:
        searches = allocate_search(len(checked), len(block.cells), room)
        outcome = solve(memory_of(searches), block)
        if outcome != OUT_OF_BUDGET:
            return _read_analysis(searches, outcome == APART)
        if room == budget:
            raise SearchBudgetError(budget, "configurations")
        room = min(budget, room * _GROWTH)


def check_lock(pieces: Any) -> tuple[Piece, ...]:
    """Return `pieces` as tuples, if they are a lock that the solver takes."""
    checked = check_pieces(pieces, connected=False)
    _checked_block(checked)
    return checked


def _checked_block(pieces: tuple[Piece, ...]) -> Block:
    if not 2 <= len(pieces) <= MAX_PIECES:
        raise InputError(f"A lock has 2 to {MAX_PIECES} pieces, not {len(pieces)}.")
    cells = np.fromiter(chain.from_iterable(chain.from_iterable(pieces)), np.int64).reshape(-1, 3)
    cells -= cells.min(axis=0)
    sides = cells.max(axis=0) + 1
    if sides.max() > MAX_SIDE:
        raise InputError(f"A lock spans at most {MAX_SIDE} cells each way, not {sides.max():,}.")
    grid = np.full(sides, EMPTY, np.int8)
    grid[tuple(cells.T)] = np.repeat(range(len(pieces)), [len(piece) for piece in pieces])
    block = block_from_grid(grid)
    if len(block.cells) < len(cells):
        check_disjoint(pieces)
    # Not only by faces: some published designs have cells that hang on by an edge.
    broken = first_broken_piece(block, len(pieces), FACES_AND_EDGES)
    if broken != EMPTY:
        raise InputError(
            f"Piece {broken} is disconnected. Its cells must be joined by faces or edges."
        )
    return block


def _read_analysis(searches: NDArray[Any], disassemblable: bool) -> Analysis:
    stages = searches["stages"][0, : searches["stage_count"][0]].tolist()
    configurations = searches["configurations"][0]
    plan = [
        move
        for part, removal, last, _ in stages
        for move in reversed(list(_moves_backwards(configurations, part, removal, last)))
    ]
    lengths = tuple(moves for *_, moves in stages)
    return Analysis(tuple(plan), lengths, disassemblable, int(searches["found"][0]))


def _moves_backwards(
    configurations: NDArray[Any], part: int, removal: _Slide, last: int
) -> Iterator[Move]:
    yield _move(part, removal, removal=True)
    slide, parent, *_ = configurations.item(last)
    while parent != NONE:
        yield _move(part, slide, removal=False)
        slide, parent, *_ = configurations.item(parent)


def _move(part: int, slide: _Slide, removal: bool) -> Move:
    """A slide, told as the move of the smaller side."""
    group, axis, distance = slide
    if 2 * group.bit_count() > part.bit_count():
        group, distance = part & ~group, -distance
    direction = ("+" if distance > 0 else "-") + "xyz"[axis]
    return Move(members(part), members(group), direction, abs(distance), removal)
