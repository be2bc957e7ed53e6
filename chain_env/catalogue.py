"""Boxes and locks, by the name of a level or from a file."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from assembly_suite.errors import InputError, suggest
from assembly_suite.reading import read_document
from assembly_suite.registry import LEVELS, find
from chain_env.files import parse_as
from chain_env.interlock import levels as locks
from chain_env.interlock.levels import LockFile
from chain_env.interlock.lock import Lock
from chain_env.interlock.simulator import LockCapacity
from chain_env.stacking import levels as stacks
from chain_env.stacking.boards import StackingCapacity, require_fit
from chain_env.stacking.levels import StackingFile
from chain_env.stacking.puzzle import Puzzle, box_name

_STACKING_IDS = {f"CHAIN-Stacking-{each}-v1" for each in (*LEVELS, "Custom")}


def levels(env_id: str | None = None) -> dict[str, str]:
    """The 109 levels, or those of one id: each name, with the id that it belongs to."""
    stacking = {name: f"Stacking-{stacks.difficulty_of(name)}" for name in stacks.level_records()}
    interlock = {name: f"Interlock-{locks.difficulty_of(name)}" for name in locks.benchmark_locks()}
    ids = {name: f"CHAIN-{kind}-v1" for name, kind in (stacking | interlock).items()}
    wanted = None if env_id is None else find(env_id).id
    return {name: own for name, own in ids.items() if wanted in (None, own)}


def is_stacking(env_id: str) -> bool:
    """Whether one of CHAIN's ids plays boxes, and not locks."""
    return env_id in _STACKING_IDS


def find_puzzle(name_or_file: str) -> Puzzle | Lock:
    """Return the level of this name, or else the puzzle in this file."""
    named: dict[str, Puzzle | Lock] = {**stacks.benchmark_puzzles(), **locks.benchmark_locks()}
    if name_or_file in named:
        return named[name_or_file]
    path = Path(name_or_file)
    if not path.suffix and not path.exists():
        raise InputError(f"{name_or_file!r} is neither a level nor a file. {suggest(path, named)}")
    return _parse(read_document(path), path)


def check_puzzle_file(path: Path) -> str:
    """Say what a valid file holds."""
    document = read_document(path)
    puzzle = _parse(document, path)
    if isinstance(puzzle, Lock):
        LockCapacity.of(puzzle).playable(str(path))
        return f"Valid lock {puzzle.name!r}: {_sizes(puzzle)}."
    require_fit(StackingCapacity.of(puzzle), replace(puzzle, name=str(path)))
    summary = f"Valid stacking puzzle {puzzle.name!r}: {_sizes(puzzle)} in {box_name(puzzle.box)}."
    if StackingFile.parse(document, str(path)).order_is_clear() is False:
        return f"{summary}\nIts assembly_order does not build its solution. Play does not use it."
    return summary


def _parse(document: object, path: Path) -> Puzzle | Lock:
    if _describes_a_box(document):
        return parse_as(StackingFile, document, str(path), StackingFile.puzzle)
    return parse_as(LockFile, document, str(path), LockFile.lock)


def _sizes(puzzle: Puzzle | Lock) -> str:
    return f"pieces of {', '.join(str(len(piece)) for piece in puzzle.pieces)} cells"


def _describes_a_box(document: object) -> bool:
    if not isinstance(document, Mapping):
        return False
    if "format" in document:
        return bool(document["format"] != "chain-lock")
    keys = [str(key).lower() for key in document]  # a misspelt key is then named as a box's
    return any(difflib.get_close_matches(key, keys) for key in ("box", "solution"))
