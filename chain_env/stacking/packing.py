"""Find and count the ways to fill a box."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.errors import InputError, require_integer
from assembly_suite.jit import memory_of
from chain_env.budget import SearchBudgetError
from chain_env.polycubes import Cell, Piece, canonical
from chain_env.stacking import cover
from chain_env.stacking.bitboards import Placements, numbered, pack, placements, word_count
from chain_env.stacking.puzzle import Packing, check_puzzle

DEFAULT_BUDGET = 1_000_000_000  # a few minutes
MAX_SEARCH_BYTES = 2**31  # reserved for the worst case; a search touches a small share
_WORK_BETWEEN_PAUSES = 10**9  # rows times nodes; Ctrl-C is heard only in a pause


class Budget:
    """Nodes that one or more searches may visit."""

    def __init__(self, nodes: int = DEFAULT_BUDGET) -> None:
        self.nodes, self.spent = require_integer("budget", nodes, 1), 0

    def spend(self, nodes: int) -> None:
        """Count visited nodes, and raise `SearchBudgetError` once they are too many."""
        self.spent += nodes
        if self.spent > self.nodes:
            raise SearchBudgetError(self.nodes, "nodes")


def count_packings(box: Any, pieces: Any, *, budget: int = DEFAULT_BUDGET) -> int:
    """The number of ways in which `pieces`, each a list of cells, fill `box`.

    Pieces turn but are not mirrored. Congruent ones are interchangeable, while a packing that is
    turned or mirrored as a whole counts again. Raises `SearchBudgetError` after `budget` nodes.
    """
    puzzle = check_puzzle(box, pieces)
    # Ties go to the first cell, so the box fills from one end of its longest side.
    x, y, z = sorted(puzzle.box, reverse=True)
    matrix = _Matrix((x, y, z), puzzle.pieces)
    matrix.break_symmetry()
    return max((search.count for search in matrix.run(Budget(budget), False)), default=0)


def packings(
    box: Cell, pieces: Sequence[Piece], budget: Budget, taken: Piece = ()
) -> Iterator[Packing]:
    """Each way to fill the cells that are not `taken`."""
    matrix = _Matrix(box, pieces, taken)
    for search in matrix.run(budget, True):
        yield matrix.decode([search.frames[depth].row for depth in range(len(pieces))])


class _Matrix:
    """The exact-cover problem. A row of weight 0 is left out of the search."""

    def __init__(self, box: Cell, pieces: Sequence[Piece], taken: Piece = ()) -> None:
        self.box, self.cell_count = box, math.prod(box)
        self.forms = [canonical(piece) for piece in pieces]
        self.copies = Counter(self.forms)
        self.tables = [placements(form, box, box) for form in self.copies]
        sizes = [len(table.cells) for table in self.tables]
        self.first_rows = [0, *itertools.accumulate(sizes)]
        self.shapes = np.repeat(np.arange(len(sizes)), sizes)
        self.cells = np.concatenate([table.words for table in self.tables])
        self.taken = numbered(taken, box)
        self.weights = np.where((self.cells & pack(self.taken, self.cell_count)).any(1), 0, 1)

    def break_symmetry(self) -> None:
        """Keep one placement from each orbit of one shape, weighted by the orbit's size."""
        reductions = {
            shape: orbit_weights(table, self.box, self._symmetry_allows_mirrors(table.piece))
            for shape, table in enumerate(self.tables)
            if self.copies[table.piece] == 1 and len(table.cells)
        }
        if reductions:
            shape = min(reductions, key=lambda shape: np.count_nonzero(reductions[shape]))
            self.weights[self.shapes == shape] = reductions[shape]

    def _symmetry_allows_mirrors(self, form: Piece) -> bool:
        mirrored = Counter(map(mirror_image, self.forms))
        return mirror_image(form) == form and mirrored == self.copies

    def run(self, budget: Budget, stop_at_cover: bool) -> Iterator[cover.CoverSearch]:
        """Yield the search at each cover, or else once at its end."""
        arenas, live = self._start()
        search, status = cover.CoverSearch.at(arenas, 0), cover.PAUSED
        stride = _WORK_BETWEEN_PAUSES // (len(self.cells) + 1)
        while status != cover.EXHAUSTED:
            before = search.nodes
            limit = before + min(stride, budget.nodes - budget.spent + 1)
            status = cover.advance(memory_of(arenas), live, limit, stop_at_cover)
            budget.spend(search.nodes - before)
            if status == (cover.FOUND if stop_at_cover else cover.EXHAUSTED):
                yield search

    def _start(self) -> tuple[NDArray[Any], cover.Live]:
        rows, depths = np.flatnonzero(self.weights), len(self.forms) + 1
        column_count = self.cell_count + len(self.tables)
        words = word_count(column_count)
        if 8 * (words + 1) * depths * len(rows) > MAX_SEARCH_BYTES:
            raise InputError(
                f"{len(self.forms)} pieces with {len(rows):,} placements are too many to search."
            )
        shape_columns = np.arange(self.cell_count, column_count)
        live = np.empty((words + 1, depths * len(rows)), np.int64)
        live[:words, : len(rows)] = pack(shape_columns[:, None], column_count)[self.shapes[rows]].T
        live[: self.cells.shape[1], : len(rows)] |= self.cells[rows].T
        live[words, : len(rows)] = rows

        copies = np.array(list(self.copies.values()))
        is_open = np.concatenate([np.ones(self.cell_count, bool), copies == 1])
        is_open[self.taken] = False
        return _new_search(self, depths, pack(np.flatnonzero(is_open), column_count), copies), live

    def decode(self, rows: list[int]) -> Packing:
        places: dict[Piece, list[Piece]] = {form: [] for form in self.copies}
        for row in sorted(rows, reverse=True):
            shape = self.shapes[row]
            table = self.tables[shape]
            places[table.piece].append(table.at(row - self.first_rows[shape]))
        return tuple(places[form].pop() for form in self.forms)


def _new_search(
    matrix: _Matrix, depths: int, open_columns: NDArray[np.int64], copies: NDArray[np.int64]
) -> NDArray[Any]:
    rows = len(matrix.shapes)
    layout = _layout(depths, len(open_columns), len(copies), 2 ** rows.bit_length())
    arenas = cover.CoverSearch.allocate(1, layout)
    arenas["cell_count"], arenas["copies"] = matrix.cell_count, copies
    arenas["open"][0, 0] = open_columns
    arenas["frames"]["end"][0, 0] = np.count_nonzero(matrix.weights)
    arenas["shape"][0, :rows], arenas["weight"][0, :rows] = matrix.shapes, matrix.weights
    return arenas


@functools.lru_cache(256)  # making a layout costs more than most searches
def _layout(depths: int, words: int, shapes: int, rows: int) -> np.dtype[Any]:
    by_row = dict.fromkeys(("shape", "weight", "clashes", "kept"), rows)
    return cover.CoverSearch.layout(frames=depths, open=(depths, words), copies=shapes, **by_row)


def mirror_image(form: Piece) -> Piece:
    """The canonical form of a piece's reflection."""
    return canonical(tuple((-x, y, z) for x, y, z in form))


def _box_symmetries(box: Cell, mirrors: bool) -> NDArray[np.int64]:
    """For each motion that maps the box onto itself, the image of every cell."""
    numbers, images = np.arange(math.prod(box)).reshape(box), []
    for axes in itertools.permutations(range(3)):
        swaps = sum(first > second for first, second in itertools.combinations(axes, 2))
        for x, y, z in itertools.product((1, -1), repeat=3):
            image = numbers.transpose(axes)[::x, ::y, ::z]
            if image.shape == box and (mirrors or x * y * z == (-1) ** swaps):
                images.append(image.ravel())
    return np.array(images)


def orbit_weights(table: Placements, box: Cell, mirrors: bool) -> NDArray[np.int64]:
    """The size of its orbit for each orbit's first placement, and 0 for the others."""
    images = np.sort(_box_symmetries(box, mirrors)[:, table.cells]).swapaxes(0, 1)
    orbits = [min(map(bytes, orbit)) for orbit in np.ascontiguousarray(images)]
    sizes = Counter(orbits)
    return np.array([sizes.pop(orbit, 0) for orbit in orbits])
