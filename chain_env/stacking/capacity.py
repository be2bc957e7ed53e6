"""The sizes of a stacking environment's spaces, and whether a puzzle fits them."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from assembly_suite.conventions import require_padding
from assembly_suite.errors import InputError
from chain_env.polycubes import Cell, orientations
from chain_env.stacking.bitboards import placements
from chain_env.stacking.puzzle import Puzzle, box_name


@dataclass(frozen=True)
class Capacity:
    """What the spaces are padded to."""

    box: Cell
    pieces: int
    rotations: int
    first_gap: bool = False  # whether an action leaves out where the piece goes

    @classmethod
    def of(cls, puzzle: Puzzle) -> "Capacity":
        return cls(puzzle.box, len(puzzle.pieces), max(map(len, map(orientations, puzzle.pieces))))

    @property
    def slots_per_piece(self) -> int:
        return self.rotations * (1 if self.first_gap else math.prod(self.box))

    @property
    def actions(self) -> int:
        return self.pieces * (self.slots_per_piece + 1)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the symbolic observation's flags."""
        return {
            "box": self.box,
            "filled": self.box,
            "loose": (self.pieces,),
            "pieces": (self.pieces, *self.box),
            "placed": (self.pieces,),
        }

    def symbolic_space(self) -> spaces.Dict:
        flags = {key: spaces.Box(0, 1, shape, np.int8) for key, shape in self.shapes.items()}
        return spaces.Dict({**flags, "steps_left": spaces.Box(0.0, 1.0, (1,), np.float32)})

    def require_room(self, name: str, needed: "Capacity") -> None:
        x, y, z = map(max, self.box, needed.box)
        enough = {
            "max_box": (self.box, (x, y, z)),
            "max_pieces": (self.pieces, max(self.pieces, needed.pieces)),
            "max_rotations": (self.rotations, max(self.rotations, needed.rotations)),
        }
        require_padding(name, enough)


@functools.lru_cache(4096)
def require_fit(capacity: Capacity, puzzle: Puzzle) -> None:
    capacity.require_room(puzzle.name, Capacity.of(puzzle))
    for index, piece in enumerate(puzzle.pieces):
        if not len(placements(piece, puzzle.box, capacity.box).slots):
            raise InputError(
                f"{puzzle.name}: piece {index} does not fit into {box_name(puzzle.box)} "
                "in any rotation."
            )
