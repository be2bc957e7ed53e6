"""A stacking puzzle: a box, and pieces whose volumes add up to it."""

import math
import reprlib
from dataclasses import dataclass
from typing import Any

from assembly_suite.errors import InputError, require_integer
from chain_env.pieces import check_pieces
from chain_env.polycubes import Cell, Piece, at_origin

MAX_BOX_CELLS = 512

Packing = tuple[Piece, ...]  # the cells that each piece fills


@dataclass(frozen=True)
class Puzzle:
    name: str
    box: Cell
    pieces: tuple[Piece, ...]  # each at the origin; a piece's id is its position here
    solution: Packing | None = None  # if one is known


def check_box(box: Any) -> Cell:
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
    puzzle = Puzzle(name, check_box(box), tuple(map(at_origin, check_pieces(pieces))))
    volume, room = sum(map(len, puzzle.pieces)), math.prod(puzzle.box)
    if volume != room:
        raise InputError(
            f"The pieces have a volume of {volume} cells, "
            f"but the box {box_name(puzzle.box)} holds {room}."
        )
    return puzzle


def box_name(box: Cell) -> str:
    return "x".join(map(str, box))
