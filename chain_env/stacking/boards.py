"""The sizes of stacking's spaces, and the batch of boards whose memory the kernels work in."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from assembly_suite.conventions import require_padding
from assembly_suite.errors import InputError
from assembly_suite.jit import memory_of
from chain_env.polycubes import Cell, Piece, at_origin, corner, neighbours, orientations
from chain_env.stacking import dynamics
from chain_env.stacking.bitboards import Placements, numbered, pack, placements, word_count
from chain_env.stacking.puzzle import Puzzle, box_name
from chain_env.stacking.rules import NOWHERE, Board

MAX_BATCH_BYTES = 2**32
INFO_KEYS = ("steps", "refused", "occupied", "placed_pieces", "solved")
STEP_BUDGET = 30  # as in the published runs
_STEPS_PER_PIECE = 2  # for a puzzle that is too large for that


@dataclass(frozen=True)
class StackingCapacity:
    """The box, pieces and rotations that stacking's spaces are padded to."""

    box: Cell
    pieces: int
    rotations: int
    first_gap: bool = False  # whether an action leaves out where the piece goes

    @classmethod
    def of(cls, puzzle: Puzzle) -> "StackingCapacity":
        """The least capacity that holds this puzzle."""
        return cls(puzzle.box, len(puzzle.pieces), max(map(len, map(orientations, puzzle.pieces))))

    @property
    def slots_per_piece(self) -> int:
        """The number of actions that place one piece."""
        return self.rotations * (1 if self.first_gap else math.prod(self.box))

    @property
    def actions(self) -> int:
        """The number of actions: each piece's placements, and its pickup."""
        return self.pieces * (self.slots_per_piece + 1)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of flags in the symbolic observation."""
        return {
            "box": self.box,
            "filled": self.box,
            "loose": (self.pieces,),
            "pieces": (self.pieces, *self.box),
            "placed": (self.pieces,),
        }

    def symbolic_space(self) -> spaces.Dict:
        """The space of the symbolic observation."""
        flags = {key: spaces.Box(0, 1, shape, np.int8) for key, shape in self.shapes.items()}
        return spaces.Dict({**flags, "steps_left": spaces.Box(0.0, 1.0, (1,), np.float32)})

    def require_room(self, name: str, needed: "StackingCapacity") -> None:
        """Refuse what needs more than this capacity, and name the keywords to raise."""
        x, y, z = map(max, self.box, needed.box)
        enough = {
            "max_box": (self.box, (x, y, z)),
            "max_pieces": (self.pieces, max(self.pieces, needed.pieces)),
            "max_rotations": (self.rotations, max(self.rotations, needed.rotations)),
        }
        require_padding(name, enough)


@functools.lru_cache(4096)
def require_fit(capacity: StackingCapacity, puzzle: Puzzle) -> None:
    """Refuse a puzzle that is too large for the spaces, or has a piece too large for its box."""
    capacity.require_room(puzzle.name, StackingCapacity.of(puzzle))
    for index, piece in enumerate(puzzle.pieces):
        if not len(placements(piece, puzzle.box, capacity.box).slots):
            raise InputError(
                f"{puzzle.name}: piece {index} does not fit into {box_name(puzzle.box)} "
                "in any rotation."
            )


@dataclass(frozen=True)
class Rules:
    """The keywords that change stacking's rules."""

    max_steps: int | None
    stable: bool = False
    clear_path: bool = False

    def step_budget(self, puzzle: Puzzle) -> int:
        """The number of steps that a puzzle gets."""
        return self.max_steps or max(STEP_BUDGET, _STEPS_PER_PIECE * len(puzzle.pieces))


class Boards:
    """A batch of boards. It owns their memory, loads puzzles onto them, and reads them out."""

    def __init__(self, count: int, capacity: StackingCapacity, rules: Rules) -> None:
        self.capacity, self.rules = capacity, rules
        self.puzzles: dict[int, Puzzle] = {}
        self.arenas = _allocate(count, capacity, rules)
        self.actions = np.zeros(count, np.int64)
        self._make_views()

    def __getstate__(self) -> dict[str, Any]:
        kept = ("capacity", "rules", "puzzles", "arenas", "actions")
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)  # copying would cut views off from their arenas
        self._make_views()

    def _make_views(self) -> None:
        self.memory = memory_of(self.arenas)
        self.fields = {name: self.arenas[name] for name in self.arenas.dtype.names or ()}
        shapes = self.capacity.shapes | {"steps_left": (1,)}
        self.shown = {key: self.fields[key].reshape(-1, *shape) for key, shape in shapes.items()}
        self.first_shown = [(key, view[0]) for key, view in self.shown.items()]
        self.first_mask: NDArray[np.int8] = self.fields["action_mask"][0]
        self.counters = self.arenas[["reward", "truncated", *INFO_KEYS]]

    def load(self, index: int, puzzle: Puzzle) -> None:
        """Start an episode. A puzzle that does not fit raises, and changes nothing."""
        require_fit(self.capacity, puzzle)
        fields, tables = self.fields, [self._table(puzzle, piece) for piece in puzzle.pieces]
        ends = list(itertools.accumulate([len(table.slots) for table in tables]))
        fields["piece_count"][index], fields["volume"][index] = len(ends), math.prod(puzzle.box)
        fields["max_steps"][index] = self.rules.step_budget(puzzle)
        fields["first_row"][index, 1 : len(ends) + 1] = ends
        np.concatenate([t.words for t in tables], out=fields["row_cells"][index, : ends[-1]])
        slots = [table.rotations if self.capacity.first_gap else table.slots for table in tables]
        np.concatenate(slots, out=fields["row_slot"][index, : ends[-1]])
        self.shown["box"][index] = _inside(puzzle.box, self.capacity.box)
        self.puzzles[index] = puzzle
        dynamics.start(self.memory, index)

    def _table(self, puzzle: Puzzle, piece: Piece) -> Placements:
        return placements(piece, puzzle.box, self.capacity.box)

    def row_of(self, index: int, piece: int, cells: Piece) -> int:
        """The row in which a piece fills `cells`, which have its shape and lie in the box."""
        puzzle = self.puzzles[index]
        rotation = orientations(puzzle.pieces[piece]).index(at_origin(cells))
        slot = np.ravel_multi_index((rotation, *corner(cells)), (24, *self.capacity.box))
        slots = self._table(puzzle, puzzle.pieces[piece]).slots
        return int(self.fields["first_row"][index, piece] + np.searchsorted(slots, slot))

    def cells_of(self, index: int, piece: int, row: int) -> Piece:
        """The cells that a piece fills when it lies on `row`."""
        puzzle = self.puzzles[index]
        first_row = self.fields["first_row"][index, piece]
        return self._table(puzzle, puzzle.pieces[piece]).at(row - first_row)

    def metrics(self, index: int) -> dict[str, Any]:
        """The numbers of `info` for one board, with its `progress` and `reference_steps`."""
        puzzle = self.puzzles[index]
        counters = dict(zip(INFO_KEYS, self.counters.item(index)[2:], strict=True))
        progress = counters["occupied"] / math.prod(puzzle.box)
        return counters | {"progress": progress, "reference_steps": len(puzzle.pieces)}

    def position(self, index: int) -> dict[int, Piece]:
        """The cells of each placed piece."""
        rows = enumerate(self.fields["lies"][index].tolist())
        return {piece: self.cells_of(index, piece, row) for piece, row in rows if row != NOWHERE}


@functools.lru_cache(256)
def _inside(box: Cell, grid: Cell) -> NDArray[np.int8]:
    return np.pad(np.ones(box, np.int8), [(0, pad) for pad in np.subtract(grid, box)])


def _allocate(count: int, capacity: StackingCapacity, rules: Rules) -> NDArray[Any]:
    grid, pieces = capacity.box, capacity.pieces
    cells, rows = math.prod(grid), pieces * capacity.rotations * math.prod(grid)
    words = word_count(cells)
    layout = Board.layout(
        **dict.fromkeys(("floor", "taken", "touching"), words),
        **dict.fromkeys(("owner", "box", "filled"), cells),
        **dict.fromkeys(("lies", "loose", "placed"), pieces),
        around=(cells, words),
        first_row=pieces + 1,
        row_cells=(rows, words),
        row_slot=rows,
        feet=(4 * cells, 2),
        pieces=(pieces, cells),
        steps_left=1,
        action_mask=capacity.actions,
    )
    if count * layout.itemsize > MAX_BATCH_BYTES:
        most = MAX_BATCH_BYTES // layout.itemsize
        raise InputError(f"num_envs must be at most {most:,} for puzzles of this size.")
    arenas = Board.allocate(count, layout)
    arenas["stable"], arenas["clear_path"] = rules.stable, rules.clear_path
    arenas["grid_depth"], arenas["grid_height"] = grid[1:]
    arenas["slots_per_piece"], arenas["first_gap"] = capacity.slots_per_piece, capacity.first_gap
    arenas["floor"] = pack(np.arange(0, cells, grid[2]), cells)
    arenas["around"] = _neighbour_sets(grid)
    return arenas


@functools.lru_cache(16)
def _neighbour_sets(grid: Cell) -> NDArray[np.int64]:
    cells = dict.fromkeys(itertools.product(range(grid[0]), range(grid[1]), range(grid[2])))
    near = (tuple(other for other in neighbours(cell) if other in cells) for cell in cells)
    return np.array([pack(numbered(others, grid), len(cells)) for others in near])
