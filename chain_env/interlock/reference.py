"""The solver's plan for a lock, in both directions. Its length is a reference, not an optimum."""

import functools

from assembly_suite.errors import InputError
from chain_env.interlock.lock import Lock, Move
from chain_env.interlock.solver import Analysis, analyse_burr
from chain_env.interlock.spreading import reversed_plan, spread, vector_of
from chain_env.polycubes import Piece, shifted, together_at_origin


@functools.lru_cache(4096)
def analysis_of(lock: Lock) -> Analysis:
    return analyse_burr(lock.pieces)


def reference_plan(lock: Lock, assemble: bool) -> list[Move]:
    """In disassembly it goes as far as the lock comes apart."""
    plan = analysis_of(lock).plan
    return reversed_plan(spread(lock.pieces, plan)) if assemble else list(plan)


def exploded(lock: Lock) -> tuple[Piece, ...]:
    """Where assembly starts: the pieces as taking the lock apart leaves them, in positive cells."""
    if not analysis_of(lock).disassemblable:
        raise InputError(f"{lock.name} does not come apart by slides, so it cannot be assembled.")
    pieces = list(lock.pieces)
    for move in spread(lock.pieces, analysis_of(lock).plan):
        for piece in move.pieces:
            pieces[piece] = shifted(pieces[piece], vector_of(move).tolist())
    return together_at_origin(pieces)
