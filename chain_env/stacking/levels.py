"""The 77 levels, and the families that training pools draw from."""

import functools
from collections.abc import Mapping
from random import Random
from typing import Any

from assembly_suite.pools import TaskGenerator
from chain_env.files import read_levels
from chain_env.polycubes import Cell, Piece, canonical, signature
from chain_env.stacking.generator import Settings, draw_candidate
from chain_env.stacking.order import can_be_lowered
from chain_env.stacking.puzzle import Puzzle, box_name
from chain_env.stacking.samplers import CUBOIDS, pick, sample_partition

DIFFICULTY_OF_MODE = {"easy": "easy", "mid": "medium", "hard": "hard"}
MOST_PIECES = 13
_DIGEST = "73031336b1f198057101c755de5906b45a6ec573811e313d645f7fdd696b0061"
# Few sets of cuboids fill a small box, so large boxes are listed more often.
_EASY_BOXES = [
    (x, y, z) for x in (2, 3) for y in range(x, 5) for z in range(y, 6) for _ in range(x * y * z)
]
_EASY_CUBOIDS = ((1, 1, 1), *CUBOIDS)  # without the cube, there are under 1,000 sets
_MID_BOXES = [(2, 2, 4), (2, 3, 3), (2, 3, 4), (3, 3, 3), (3, 3, 4)]
_HARD_BOXES = [(2, 3, 3), (2, 3, 4), (2, 4, 4), (3, 3, 3), (3, 3, 4), (3, 4, 4), (4, 4, 4)]


def _piece(text: str) -> Piece:
    """A word a cell, a digit a coordinate."""
    return tuple((int(word[0]), int(word[1]), int(word[2])) for word in text.split())


SOMA = Puzzle(
    "soma",
    (3, 3, 3),
    tuple(
        _piece(f"000 {rest}")
        for rest in (
            "010 100",
            "010 020 100",
            "010 020 110",
            "010 110 120",
            "010 100 101",
            "010 011 100",
            "001 010 100",
        )
    ),
)


@functools.cache
def level_records() -> Mapping[str, Any]:
    """By name, in the paper's order: each level's `origin`, reconstructed or generated."""
    records: Mapping[str, Any] = read_levels("stacking.json", _DIGEST)["levels"]
    return records


@functools.cache
def benchmark_puzzles() -> Mapping[str, Puzzle]:
    return {
        name: Puzzle(name, tuple(record["box"]), tuple(map(_piece, record["pieces"])))
        for name, record in level_records().items()
    }


def difficulty_of(name: str) -> str:
    return DIFFICULTY_OF_MODE[name.split("_")[1]]


def _signature(puzzle: Puzzle) -> str:
    return signature(puzzle.pieces)


@functools.cache
def _benchmark_signatures() -> frozenset[str]:
    return frozenset(map(_signature, benchmark_puzzles().values()))


def _named(box: Cell, mode: str, seed: int, pieces: tuple[Piece, ...]) -> Puzzle:
    return Puzzle(f"{box_name(box)}_{mode}_{seed:016x}", box, pieces)


def _draw_partition(boxes: list[Cell], mode: str, seed: int) -> Puzzle | None:
    """With no threshold to meet there is no need to search: the partition is a solution."""
    rng = Random(seed)
    box = pick(rng, boxes)
    partition = sample_partition(box, mode, None, rng, _EASY_CUBOIDS)
    if not partition or not 2 <= len(partition) <= MOST_PIECES:
        return None
    puzzle = _named(box, mode, seed, tuple(map(canonical, partition)))
    return puzzle if can_be_lowered(partition) else None


def _draw_easy(seed: int) -> Puzzle | None:
    return _draw_partition(_EASY_BOXES, "easy", seed)


def _draw_medium(seed: int) -> Puzzle | None:
    return _draw_partition(_MID_BOXES, "mid", seed)


def _draw_hard(seed: int) -> Puzzle | None:
    rng = Random(seed)
    box = pick(rng, _HARD_BOXES)
    candidate = draw_candidate(Settings(box, "hard"), rng)
    if candidate is None or not candidate.can_be_lowered:
        return None
    return _named(box, "hard", seed, candidate.pieces)


FAMILIES = {
    difficulty: TaskGenerator(
        f"CHAIN-Stacking-{difficulty}", draw, _signature, _benchmark_signatures, repeats=True
    )
    for difficulty, draw in (("easy", _draw_easy), ("medium", _draw_medium), ("hard", _draw_hard))
}
