"""Players of CHAIN. Each yields calls of the tools, which its caller carries out."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from assembly_suite.tools import Call
from chain_env.base_env import PuzzleEnv


def random(env: PuzzleEnv, rng: np.random.Generator) -> Iterator[Call]:
    """Any allowed action, with equal chances."""
    while not env.has_ended and len(allowed := np.flatnonzero(env.action_masks())):
        yield env.call_for(int(rng.choice(allowed)))


def solver(env: PuzzleEnv, rng: np.random.Generator) -> Iterator[Call]:
    """Read the shapes, and follow the exact solver."""
    return itertools.takewhile(lambda _: not env.has_ended, env.reference_calls())


PLAYERS: dict[str, Callable[[PuzzleEnv, np.random.Generator], Iterator[Call]]] = {
    "random": random,
    "solver": solver,
}
