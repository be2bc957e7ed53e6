"""Generate stacking puzzles: sample a partition, solve it afresh, and filter."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from assembly_suite.errors import InputError
from assembly_suite.pools import derive_seed
from chain_env.budget import SearchBudgetError
from chain_env.polycubes import Cell, Piece, canonical, signature
from chain_env.stacking.order import Order, assembly_order, can_be_lowered
from chain_env.stacking.packing import Budget, packings
from chain_env.stacking.puzzle import Packing, Puzzle, box_name
from chain_env.stacking.samplers import sample_partition

PATIENCE = 3000  # fruitless attempts in a row, after which a size counts as used up
NODES_PER_CANDIDATE = 200_000
# The least number of nodes for a hard puzzle, from each volume of the box upwards. They keep about
# the harder half. The original's figures count the nodes of another search, and do not carry over.
_THRESHOLDS = {1: 0, 12: 4, 18: 7, 24: 14, 27: 18, 32: 35, 36: 50, 48: 115, 64: 150}


@dataclass(frozen=True)
class Settings:
    box: Cell
    mode: str  # "easy", "mid" or "hard", as the paper has them
    pieces: int | None = None
    min_nodes: int | None = None  # by default, a threshold for hard puzzles alone
    linear: bool = True

    @property
    def threshold(self) -> int:
        if self.min_nodes is not None:
            return self.min_nodes
        volume = max(volume for volume in _THRESHOLDS if volume <= math.prod(self.box))
        return _THRESHOLDS[volume] if self.mode == "hard" else 0


@dataclass(frozen=True)
class Candidate:
    pieces: tuple[Piece, ...]  # in canonical form
    partition: Packing  # as it was sampled
    solution: Packing  # the first that the search finds, or the partition if it finds none in time
    visited_nodes: int
    order: Order | None  # of the solution

    @property
    def can_be_lowered(self) -> bool:
        return can_be_lowered(self.partition) or can_be_lowered(self.solution)


def draw_candidate(settings: Settings, rng: Random) -> Candidate | None:
    """One attempt, which has to pass every filter but that for repeats.

    The samplers make no 2×3 slab, and in a full box each of two or more pieces touches another.
    """
    partition = sample_partition(settings.box, settings.mode, settings.pieces, rng)
    if partition is None or len(partition) < 2:
        return None
    pieces, budget = tuple(map(canonical, partition)), Budget(NODES_PER_CANDIDATE)
    try:
        solution = next(packings(settings.box, pieces, budget))
    except SearchBudgetError:  # it is hard enough, then
        solution = partition
    if budget.spent < settings.threshold:
        return None
    order = assembly_order(solution)
    if settings.linear and order is None:
        return None
    return Candidate(pieces, partition, solution, budget.spent, order)


def generate(settings: Settings, seed: int) -> Iterator[tuple[Puzzle, Candidate]]:
    """Puzzles with distinct signatures, until the size is used up, which raises `InputError`."""
    rng, size = Random(derive_seed("stacking", seed)), box_name(settings.box)
    seen: set[str] = set()
    for number in itertools.count(1):
        attempts = (draw_candidate(settings, rng) for _ in range(PATIENCE))
        new = next((c for c in attempts if c and signature(c.pieces) not in seen), None)
        if new is None:
            raise InputError(
                f"{size} has too few distinct {settings.mode} puzzles: {len(seen)} were found, and "
                f"{PATIENCE:,} more attempts gave no new one. Ask for fewer, or change the box, "
                "the number of pieces or the least number of nodes."
            )
        seen.add(signature(new.pieces))
        name = f"{size}_{settings.mode}_{number:03}"
        yield Puzzle(name, settings.box, new.pieces, new.solution), new
