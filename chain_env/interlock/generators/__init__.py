"""Generators of locks: notched crosses, six-piece burrs and interlocking cubes."""

from chain_env.interlock.generators.options import DEFAULT_BUDGET, KINDS, generate_lock

__all__ = ["DEFAULT_BUDGET", "KINDS", "generate_lock"]
