"""Interlocking puzzles, and the moves that take them apart."""

from dataclasses import dataclass

from chain_env.polycubes import Piece


@dataclass(frozen=True)
class Lock:
    name: str
    pieces: tuple[Piece, ...]  # the cells of each piece as assembled, 0-based


@dataclass(frozen=True)
class Move:
    """A slide of some pieces as one body."""

    among: tuple[int, ...]  # the part that they belong to; no other piece is in their way
    pieces: tuple[int, ...]
    direction: str  # a key of `DIRECTIONS`
    distance: int  # for a removal, the least that parts the two bounding boxes, and at least 1
    removal: bool  # whether it could go on for ever, and so splits the part


def members(group: int) -> tuple[int, ...]:
    """The pieces of a set that is written as a bit mask."""
    return tuple(piece for piece in range(group.bit_length()) if group >> piece & 1)
