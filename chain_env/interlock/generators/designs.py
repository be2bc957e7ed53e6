"""What to ask of a lock, and how it is cut from its blank."""

import itertools
from dataclasses import dataclass

import numpy as np

from assembly_suite.jit import memory_of
from assembly_suite.pools import derive_seed
from chain_env.interlock.generators.blanks import (
    Blank,
    burr_blank,
    cross_blank,
    cube_blank,
    is_shared,
)
from chain_env.interlock.generators.chance import open_stream
from chain_env.interlock.generators.climbing import Goal, climb
from chain_env.interlock.solver.block import EMPTY, Block, block_from_grid, pieces_of
from chain_env.interlock.solver.memory import allocate_search
from chain_env.polycubes import ROTATIONS, Piece

_CONFIGURATIONS = 1000  # a candidate that needs more is passed over, as if it were stuck
_PATIENCE = 12  # scales the length of the first climb


@dataclass(frozen=True)
class Design:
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
        if climb(memory, block, choices, _goal(design, len(choices)), tries, open_stream(own_seed)):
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
