"""A stacking puzzle, and the order in which straight slides can build one of its packings."""

import math
import reprlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from assembly_suite.errors import InputError, require_integer
from chain_env.polycubes import DIRECTIONS, Cell, Piece, at_origin, check_pieces

MAX_BOX_CELLS = 512

Packing = tuple[Piece, ...]  # the cells that each piece fills
Order = list[tuple[int, str]]  # first piece in first, each with the way that it comes out


@dataclass(frozen=True)
class Puzzle:
    """A box, and pieces whose volumes add up to it."""

    name: str
    box: Cell
    pieces: tuple[Piece, ...]  # each at the origin; a piece's id is its position here
    solution: Packing | None = None  # if one is known


def check_box(box: Any) -> Cell:
    """Return `box` as a tuple, if it is three sides within the limit."""
    try:
        x, y, z = box
    except (TypeError, ValueError):
        raise InputError(f"box must be three sides, not {reprlib.repr(box)}.") from None
    x, y, z = (require_integer("Each side of the box", side, 1) for side in (x, y, z))
    if x * y * z > MAX_BOX_CELLS:
        raise InputError(
            f"The box {box_name((x, y, z))} is over the limit of {MAX_BOX_CELLS} cells."
        )
    return x, y, z


def check_puzzle(box: Any, pieces: Any, name: str = "custom") -> Puzzle:
    """Return the puzzle of this box and these pieces, if their volumes agree."""
    puzzle = Puzzle(name, check_box(box), tuple(map(at_origin, check_pieces(pieces))))
    volume, room = sum(map(len, puzzle.pieces)), math.prod(puzzle.box)
    if volume != room:
        raise InputError(
            f"The pieces have a volume of {volume} cells, "
            f"but the box {box_name(puzzle.box)} holds {room}."
        )
    return puzzle


def box_name(box: Cell) -> str:
    """A box as the names of levels write it, such as 2x3x4."""
    return "x".join(map(str, box))


def way_is_clear(piece: Piece, direction: str, obstacles: Collection[Cell]) -> bool:
    """Whether the piece can slide away for ever. The whole path is swept, not its first cell."""
    axis, sign = "xyz".index(direction[1]), sum(DIRECTIONS[direction])
    rear: dict[tuple[int, int], int] = {}
    for cell in piece:
        line, along = (cell[axis - 1], cell[axis - 2]), sign * cell[axis]
        rear[line] = min(along, rear.get(line, along))
    for cell in obstacles:
        along = sign * cell[axis]
        if along > rear.get((cell[axis - 1], cell[axis - 2]), along):
            return False
    return True


def assembly_order(packing: Sequence[Piece], ways: Collection[str] = DIRECTIONS) -> Order | None:
    """An order, if there is one. Greed is enough: taking a piece out never blocks another."""
    inside = sorted(range(len(packing)), key=lambda piece: -min(z for _, _, z in packing[piece]))
    filled = {cell for piece in packing for cell in piece}
    removals: Order = []
    while inside:
        free = (
            (piece, way)
            for piece in inside
            for way in ways
            if way_is_clear(packing[piece], way, filled.difference(packing[piece]))
        )
        if (removal := next(free, None)) is None:
            return None
        removals.append(removal)
        inside.remove(removal[0])
        filled.difference_update(packing[removal[0]])
    return removals[::-1]


def can_be_lowered(packing: Sequence[Piece]) -> bool:
    """Whether each piece can come straight down onto full support, as the strictest rules ask."""
    return assembly_order(packing, ["+z"]) is not None


def order_is_clear(packing: Sequence[Piece], order: Order) -> bool:
    """Whether the pieces can be slid in, in this order and along these ways."""
    filled: set[Cell] = set()
    for piece, way in order:
        if not way_is_clear(packing[piece], way, filled):
            return False
        filled.update(packing[piece])
    return True
