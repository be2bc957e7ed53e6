"""Both families' puzzles, by the name of a level or from a file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from assembly_suite.errors import InputError, suggest
from assembly_suite.reading import read_document
from assembly_suite.registry import find
from chain_env.interlock import levels as locks
from chain_env.interlock.lock import Lock
from chain_env.interlock.manifest import LockFile, load_lock
from chain_env.stacking import levels as stacks
from chain_env.stacking.capacity import Capacity, require_fit
from chain_env.stacking.manifest import Manifest, load_puzzle
from chain_env.stacking.puzzle import Puzzle, box_name

_STACKING_KEYS = Manifest.model_fields.keys() - LockFile.model_fields.keys()


def levels(env_id: str | None = None) -> dict[str, str]:
    """The 109 levels, or those of one id: each name, with the id that it belongs to."""
    stacking = {name: f"Stacking-{stacks.difficulty_of(name)}" for name in stacks.level_records()}
    interlock = {name: f"Interlock-{locks.difficulty_of(name)}" for name in locks.benchmark_locks()}
    ids = {name: f"CHAIN-{kind}-v1" for name, kind in (stacking | interlock).items()}
    wanted = None if env_id is None else find(env_id).id
    return {name: own for name, own in ids.items() if wanted in (None, own)}


def find_puzzle(name_or_file: str) -> Puzzle | Lock:
    named: dict[str, Puzzle | Lock] = {**stacks.benchmark_puzzles(), **locks.benchmark_locks()}
    if name_or_file in named:
        return named[name_or_file]
    path = Path(name_or_file)
    if not path.suffix and not path.exists():
        raise InputError(f"{name_or_file!r} is neither a level nor a file. {suggest(path, named)}")
    return load_puzzle(path) if is_stacking(read_document(path)) else load_lock(path)


def check_puzzle_file(path: Path) -> str:
    """Say what a valid file holds."""
    if not is_stacking(read_document(path)):
        lock = load_lock(path)
        return f"Valid lock {lock.name!r}: {_sizes(lock)}."
    puzzle = load_puzzle(path)
    require_fit(Capacity.of(puzzle), replace(puzzle, name=str(path)))
    summary = f"Valid stacking puzzle {puzzle.name!r}: {_sizes(puzzle)} in {box_name(puzzle.box)}."
    if Manifest.load(path).order_is_clear() is False:
        return f"{summary}\nIts assembly_order does not build its solution. Play does not use it."
    return summary


def _sizes(puzzle: Puzzle | Lock) -> str:
    return f"pieces of {', '.join(str(len(piece)) for piece in puzzle.pieces)} cells"


def is_stacking(document: object) -> bool:
    if not isinstance(document, Mapping):
        return False
    return document.get("format") == "chain-stacking" or bool(_STACKING_KEYS & document.keys())
