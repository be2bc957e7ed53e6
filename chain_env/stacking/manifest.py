"""Puzzle files, in the original's form. Only `box` and `pieces` are needed."""

from typing import Any, Literal

from assembly_suite.errors import InputError
from assembly_suite.validation import Name, Source, Whole
from chain_env.files import PuzzleFile, load_as
from chain_env.pieces import check_disjoint, check_pieces
from chain_env.polycubes import canonical, signature
from chain_env.stacking.generator import Candidate
from chain_env.stacking.order import order_is_clear
from chain_env.stacking.puzzle import Packing, Puzzle, check_puzzle
from chain_env.stacking.samplers import cells_of, has_slab

FORMAT, VERSION = "chain-stacking", 1


class Manifest(PuzzleFile):
    format: Literal["chain-stacking"] = "chain-stacking"
    box: tuple[Whole, Whole, Whole]
    solution: dict[Whole, Any] | None = None
    assembly_order: list[tuple[Whole, Literal["+x", "-x", "+y", "-y", "+z", "-z"]]] | None = None
    signature: Name | None = None
    # The generator's notes, which play does not use.
    difficulty: Name | None = None
    linear_assembly: bool | None = None
    no_2x3_plane: bool | None = None
    no_isolated_piece: bool | None = None
    min_piece: Whole | None = None
    max_piece_cells: Whole | None = None
    stats: dict[str, Any] | None = None

    def puzzle(self) -> Puzzle:
        puzzle = check_puzzle(self.box, self.pieces, self.name)
        if self.signature not in (None, signature(puzzle.pieces)):
            raise InputError("signature: is not that of the pieces. If you edited them, remove it.")
        if self.solution is None:
            return puzzle
        try:
            return Puzzle(puzzle.name, puzzle.box, puzzle.pieces, _packing(puzzle, self.solution))
        except InputError as error:
            raise InputError(f"solution: {error} Mend it, or remove it.") from None

    def order_is_clear(self) -> bool | None:
        """Whether the stated order builds the stated solution. The original's often do not."""
        packing, order = self.puzzle().solution, self.assembly_order
        if packing is None or order is None:
            return None
        complete = sorted(piece for piece, _ in order) == list(range(len(packing)))
        return complete and order_is_clear(packing, list(order))


def load_puzzle(source: Source) -> Puzzle:
    return load_as(Manifest, source, Manifest.puzzle)


def _packing(puzzle: Puzzle, solution: dict[int, Any]) -> Packing:
    if sorted(solution) != list(range(len(puzzle.pieces))):
        raise InputError(f"must give the cells of the pieces 0 to {len(puzzle.pieces) - 1}.")
    packing = check_pieces([solution[piece] for piece in sorted(solution)])
    check_disjoint(packing)
    inside = set(cells_of(puzzle.box))
    for piece, cells in enumerate(packing):
        if not inside.issuperset(cells) or canonical(cells) != canonical(puzzle.pieces[piece]):
            raise InputError(f"Piece {piece} is outside the box, or has another shape.")
    return packing


def manifest_of(puzzle: Puzzle, mode: str, candidate: Candidate) -> dict[str, Any]:
    sizes = [len(piece) for piece in puzzle.pieces]
    return {
        "format": FORMAT,
        "version": VERSION,
        "name": puzzle.name,
        "difficulty": mode,
        "box": puzzle.box,
        "pieces": puzzle.pieces,
        "solution": {str(piece): cells for piece, cells in enumerate(candidate.solution)},
        "assembly_order": candidate.order,
        "linear_assembly": candidate.order is not None,
        "no_2x3_plane": not any(map(has_slab, puzzle.pieces)),
        "no_isolated_piece": len(sizes) > 1,  # the box is full
        "min_piece": min(sizes),
        "max_piece_cells": max(sizes),
        "stats": {"visited_nodes": candidate.visited_nodes, "solutions": 1},
        "signature": signature(puzzle.pieces),
    }
