"""Generate locks: notched crosses, six-piece burrs and interlocking cubes.

Each is cut from a blank: a grid that holds, for each cell, the set of pieces that may own it.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assembly_suite.errors import require_choice, require_integer
from assembly_suite.jit import memory_of
from assembly_suite.pools import derive_seed
from chain_env.budget import SearchBudgetError
from chain_env.interlock.climbing import HOLLOW, Goal, climb, seed_rng
from chain_env.interlock.lock import Lock
from chain_env.interlock.solver.state import (
    EMPTY,
    Block,
    allocate_search,
    block_from_grid,
    pieces_of,
)
from chain_env.polycubes import ROTATIONS, Piece

Blank = NDArray[np.int64]

_CONFIGURATIONS = 1000  # a candidate that needs more is passed over, as if it were stuck
_PATIENCE = 12  # scales the length of the first climb
_THICKNESS = 2  # of every bar and stick
DEFAULT_BUDGET = 10_000_000
MAX_BUDGET = 10**12
MAX_SIZE = 8


@dataclass(frozen=True)
class Design:
    """What to ask of a generated lock."""

    kind: str  # "cross", "burr" or "cube"
    size: int  # the side of the box that holds it
    pieces: int
    level: int
    holes: int  # at most


def cut(design: Design, seed: int, budget: int) -> tuple[Piece, ...] | None:
    """The pieces of a lock to this design, or None if `budget` tries of a change find none.

    Climbs get stuck, so each has a share of the budget, and the next starts afresh with more.
    """
    for attempt in itertools.count():
        own_seed = derive_seed(seed, attempt)
        blank = _blank(design, own_seed)
        block, allowed = _first_cut(design, blank), blank[blank != 0]
        choices = np.stack([block.cells, allowed], axis=1)[is_shared(allowed)]
        tries = min(budget, (_PATIENCE + attempt) * len(choices) * design.pieces * design.level**2)
        memory = memory_of(allocate_search(design.pieces, len(block.cells), _CONFIGURATIONS))
        if climb(memory, block, choices, _goal(design, len(choices)), tries, seed_rng(own_seed)):
            return _disguised(pieces_of(block), own_seed)
        budget -= tries
        if budget == 0:
            break
    return None


def _blank(design: Design, seed: int) -> Blank:
    if design.kind == "cross":
        return cross_blank(design.size, design.pieces, seed)
    if design.kind == "burr":
        return burr_blank(design.size)
    return cube_blank(design.size, design.pieces)


def _first_cut(design: Design, blank: Blank) -> Block:
    """A cube starts as a stack of equal slabs. Of bars that share a cell, the last gets it."""
    grid = np.full(blank.shape, EMPTY, np.int8)
    if design.kind == "cube":
        grid[:] = np.arange(grid.size).reshape(grid.shape) * design.pieces // grid.size
    else:
        for piece in range(design.pieces):
            grid[blank >> piece & 1 == 1] = piece
    return block_from_grid(grid)


def _goal(design: Design, shared_cells: int) -> Goal:
    is_cube = design.kind == "cube"
    return Goal(
        level=design.level,
        keyed_stages=design.pieces - 2 if is_cube and design.level == 1 else 1,
        key_slides_through=design.kind == "burr",
        holes=design.holes,
        least_cells=max(3, design.size**3 // design.pieces // 2) if is_cube else 1,
        least_changes=2 * shared_cells,
    )


def _disguised(pieces: tuple[Piece, ...], seed: int) -> tuple[Piece, ...]:
    """Turned and renumbered at random, so that the first cut gives no hint of the key."""
    rotation = ROTATIONS[derive_seed(seed, "rotation") % len(ROTATIONS)]
    order = sorted(range(len(pieces)), key=lambda piece: derive_seed(seed, "number", piece))
    turned = [np.array(pieces[piece]) @ rotation.T for piece in order]
    corner = np.concatenate(turned).min(axis=0)
    return tuple(tuple(sorted(map(tuple, (cells - corner).tolist()))) for cells in turned)


def cross_blank(size: int, pieces: int, seed: int) -> Blank:
    """Bars along x, y and z that meet in the middle. A fourth lies beside the first."""
    blank = np.zeros((size, size, size), np.int64)
    for axis in range(min(pieces, 3)):
        sides = [_THICKNESS] * 3
        sides[axis] = size
        sides[1 if axis == 0 else 0] = size // 2 + derive_seed(seed, "width", axis) % 2
        if pieces == 4 and axis == 0:
            _add_pair(blank, (0, 3), axis)
        else:
            blank[_centred(size, sides)] |= 1 << axis
    return _hollow_where_shared(blank)


def burr_blank(size: int) -> Blank:
    """Three pairs of sticks, which share the 32 hidden cells of a six-piece burr."""
    blank = np.zeros((size, size, size), np.int64)
    for axis in range(3):
        _add_pair(blank, (2 * axis, 2 * axis + 1), axis)
    return _hollow_where_shared(blank)


def cube_blank(size: int, pieces: int) -> Blank:
    """Any piece may own any cell, and holes are hidden."""
    blank = np.full((size, size, size), (1 << pieces) - 1, np.int64)
    blank[1:-1, 1:-1, 1:-1] |= 1 << HOLLOW
    return blank


def _centred(size: int, sides: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice((size - side) // 2, (size + side) // 2) for side in sides)


def _add_pair(blank: Blank, pieces: tuple[int, int], axis: int) -> None:
    lengthwise = blank.transpose(axis, (axis + 1) % 3, (axis + 2) % 3)
    pair = lengthwise[_centred(len(blank), (len(blank), 2 * _THICKNESS, _THICKNESS))]
    pair[:, :_THICKNESS] |= 1 << pieces[0]
    pair[:, _THICKNESS:] |= 1 << pieces[1]


def _hollow_where_shared(blank: Blank) -> Blank:
    blank[is_shared(blank)] |= 1 << HOLLOW
    return blank


def is_shared(blank: Blank) -> NDArray[np.bool_]:
    """For each cell of a blank, whether more than one piece may own it."""
    shared: NDArray[np.bool_] = blank & (blank - 1) != 0
    return shared


class Option(NamedTuple):
    """The range and the default of one of a generator's numbers."""

    least: int
    usual: int
    most: int

    def choose(self, name: str, value: int | None) -> int:
        """Return `value` if it is in range, or the default if it is None."""
        return self.usual if value is None else require_integer(name, value, self.least, self.most)


class Kind(NamedTuple):
    """The numbers that can be asked of one kind of lock."""

    size: Option
    pieces: Option
    level: Option


KINDS = {
    "cross": Kind(size=Option(5, 6, MAX_SIZE), pieces=Option(2, 3, 4), level=Option(1, 1, 12)),
    # Cutler's exhaustive analysis found no six-piece burr above level 12.
    "burr": Kind(size=Option(6, 6, MAX_SIZE), pieces=Option(6, 6, 6), level=Option(1, 1, 12)),
    "cube": Kind(size=Option(3, 5, MAX_SIZE), pieces=Option(3, 4, 8), level=Option(1, 1, 50)),
}


def generate_lock(
    kind: str,
    seed: int = 0,
    *,
    size: int | None = None,
    pieces: int | None = None,
    level: int | None = None,
    holes: int | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Lock:
    """A lock of exactly this level that comes apart completely, and fits a cube of side `size`.

    It has at most `holes` empty cells: by default none at level 1, and any number above it.
    Raises `SearchBudgetError` if `budget` tries of a change to one cell do not reach it.
    """
    options = KINDS[require_choice("kind of lock", kind, KINDS)]
    seed = require_integer("seed", seed, 0, 2**64 - 1)
    budget = require_integer("budget", budget, 1, MAX_BUDGET)
    size = options.size.choose(f"The size of a {kind}", size)
    pieces = options.pieces.choose(f"The number of pieces of a {kind}", pieces)
    level = options.level.choose(f"The level of a {kind}", level)
    holes = Option(0, 0 if level == 1 else size**3, size**3).choose("holes", holes)
    found = cut(Design(kind, size, pieces, level, holes), seed, budget)
    if found is None:
        wanted = f"a level-{level} {kind} of size {size} in {pieces} pieces"
        raise SearchBudgetError(budget, f"tries at {wanted} (there may be none)")
    return Lock(f"{kind}_{seed}", found)
