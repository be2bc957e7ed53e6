"""Where locks come from: the 32 levels, the training pools, and lock files."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from assembly_suite.errors import InputError, require_choice
from assembly_suite.pools import TaskGenerator, derive_seed
from assembly_suite.validation import Source
from chain_env.budget import SearchBudgetError
from chain_env.files import PuzzleFile, load_as, read_levels
from chain_env.interlock.generator import Design, cut
from chain_env.interlock.lock import Lock
from chain_env.interlock.planning import analysis_of
from chain_env.interlock.solver import analyse_burr, check_lock
from chain_env.polycubes import Cell, Piece, signature, together_at_origin

_DIGEST = "1337314d8678a0b791c45f2a19368cffbe069edb0c2afc1dbeb367e4c94b6ecf"
STEP_BUDGETS = {"easy": 30, "medium": 45, "hard": 60}
_STEPS_PER_MOVE = 2  # of its plan, for a lock of your own that needs more than the hardest get
_TRIES = 1_000_000  # for one lock of a pool, far more than most need

# Each is equally likely, and has so many locks that a pool need not look for repeats.
# The fields are kind, size, pieces, level and holes.
DESIGNS = {
    "easy": (
        Design("cross", 8, 2, 1, 4),
        Design("cross", 8, 2, 1, 0),
        Design("cross", 7, 3, 1, 2),
        Design("cross", 6, 3, 2, 4),
        Design("cross", 7, 3, 2, 4),
        Design("cross", 7, 4, 1, 4),
        Design("cube", 3, 3, 1, 1),
        Design("cube", 4, 3, 1, 0),
        Design("burr", 6, 6, 1, 3),
    ),
    "medium": (
        Design("cross", 7, 3, 3, 8),
        Design("burr", 6, 6, 2, 6),
        Design("burr", 8, 6, 3, 8),
        Design("burr", 6, 6, 4, 9),
        Design("cube", 4, 4, 1, 0),
        Design("cube", 4, 5, 1, 0),
        Design("cube", 4, 4, 3, 8),
    ),
    "hard": (
        Design("burr", 6, 6, 5, 10),
        Design("burr", 8, 6, 5, 10),
        Design("burr", 6, 6, 6, 10),
        Design("cube", 4, 3, 5, 8),
        Design("cube", 5, 3, 5, 27),
        Design("cube", 5, 3, 7, 27),
        Design("cube", 5, 4, 5, 27),
        Design("cube", 5, 5, 5, 27),
    ),
}
_REPEATS_BORNE = 200  # locks in a row that were made before
FORMAT, VERSION = "chain-lock", 1


@functools.cache
def benchmark_locks() -> dict[str, Lock]:
    """The suite by name, easiest first."""
    return {name: Lock(name, _pieces(entry["layers"])) for name, entry in _suite().items()}


def difficulty_of(name: str) -> str:
    """The difficulty of a level: easy, medium or hard."""
    return str(_suite()[require_choice("level", name, _suite())]["difficulty"])


def step_budget(lock: Lock, pool: str | None) -> int:
    """The steps that a lock gets: a level's own, its pool's, or else enough for its plan."""
    if benchmark_locks().get(lock.name) == lock:
        return STEP_BUDGETS[difficulty_of(lock.name)]
    if pool is not None:
        return STEP_BUDGETS[pool]
    try:
        return max(STEP_BUDGETS["hard"], _STEPS_PER_MOVE * len(analysis_of(lock).plan))
    except SearchBudgetError:  # it can be played though the solver finds no plan
        return STEP_BUDGETS["hard"]


def lock_signature(lock: Lock) -> str:
    """The name of a lock's set of shapes, by which repeats are found."""
    return signature(lock.pieces)


@functools.cache
def _suite() -> dict[str, dict[str, Any]]:
    return dict(read_levels("locks.json", _DIGEST)["locks"])


def _pieces(layers: list[str]) -> tuple[Piece, ...]:
    """Layers go up z, their words along y, and a word's letters along x. A is piece 0."""
    cells: dict[str, list[Cell]] = {}
    for z, layer in enumerate(layers):
        for y, row in enumerate(layer.split()):
            for x, letter in enumerate(row):
                cells.setdefault(letter, []).append((x, y, z))
    return tuple(tuple(sorted(cells[letter])) for letter in sorted(cells) if letter != ".")


@functools.cache
def _benchmark_signatures() -> frozenset[str]:
    return frozenset(map(lock_signature, benchmark_locks().values()))


def _draw(difficulty: str, seed: int) -> Lock | None:
    designs = DESIGNS[difficulty]
    design = designs[derive_seed(seed, "design") % len(designs)]
    pieces = cut(design, seed, _TRIES)
    if pieces is None or len(analyse_burr(pieces).plan) > STEP_BUDGETS[difficulty]:
        return None
    return Lock(f"{design.kind}_{seed:016x}", pieces)


def _draw_easy(seed: int) -> Lock | None:
    return _draw("easy", seed)


def _draw_medium(seed: int) -> Lock | None:
    return _draw("medium", seed)


def _draw_hard(seed: int) -> Lock | None:
    return _draw("hard", seed)


# Named functions and not partials: a generator must equal its pickle to share a pool.
GENERATORS: dict[str, TaskGenerator[Lock]] = {
    difficulty: TaskGenerator(
        f"CHAIN-Interlock-{difficulty}", draw, lock_signature, _benchmark_signatures
    )
    for difficulty, draw in (("easy", _draw_easy), ("medium", _draw_medium), ("hard", _draw_hard))
}


def distinct_locks(locks: Iterable[Lock]) -> Iterator[Lock]:
    """Yield the locks that have new signatures. Too many repeats in a row raise `InputError`."""
    seen: set[str] = set()
    repeats = 0
    for new in locks:
        repeats = repeats + 1 if lock_signature(new) in seen else 0
        if repeats == _REPEATS_BORNE:
            raise InputError(
                f"There are too few distinct locks of this kind: {len(seen)} were found, and "
                f"{repeats} more gave no new one. Ask for fewer, or for larger ones."
            )
        if not repeats:
            seen.add(lock_signature(new))
            yield new


class LockFile(PuzzleFile):
    """A lock's file: the cells of each piece as assembled. Only `pieces` is needed."""

    format: Literal["chain-lock"] = "chain-lock"

    def lock(self) -> Lock:
        """Check the pieces, and return the lock with its corner at the origin."""
        pieces = [tuple(sorted(piece)) for piece in check_lock(self.pieces)]
        return Lock(self.name, together_at_origin(pieces))


def load_lock(source: Source) -> Lock:
    """Read a lock from a file or a mapping."""
    return load_as(LockFile, source, LockFile.lock)


def manifest_of(lock: Lock) -> dict[str, Any]:
    """The content of a lock's file."""
    return {"format": FORMAT, "version": VERSION, "name": lock.name, "pieces": lock.pieces}
