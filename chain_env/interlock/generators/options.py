"""The locks that a user may ask for."""

from typing import NamedTuple

from assembly_suite.errors import require_choice, require_integer
from chain_env.budget import SearchBudgetError
from chain_env.interlock.generators.designs import Design, cut
from chain_env.interlock.lock import Lock

DEFAULT_BUDGET = 10_000_000
MAX_BUDGET = 10**12
MAX_SIZE = 8


class Option(NamedTuple):
    least: int
    usual: int
    most: int

    def choose(self, name: str, value: int | None) -> int:
        return self.usual if value is None else require_integer(name, value, self.least, self.most)


class Kind(NamedTuple):
    size: Option
    pieces: Option
    level: Option


KINDS = {
    "cross": Kind(size=Option(5, 6, MAX_SIZE), pieces=Option(2, 3, 4), level=Option(1, 1, 12)),
    # Cutler's exhaustive analysis found no six-piece burr above level 12.
    "burr": Kind(size=Option(6, 6, MAX_SIZE), pieces=Option(6, 6, 6), level=Option(1, 1, 12)),
    "cube": Kind(size=Option(3, 5, MAX_SIZE), pieces=Option(3, 4, 8), level=Option(1, 1, 50)),
}


def generate_lock(
    kind: str,
    seed: int = 0,
    *,
    size: int | None = None,
    pieces: int | None = None,
    level: int | None = None,
    holes: int | None = None,
    budget: int = DEFAULT_BUDGET,
) -> Lock:
    """A lock of exactly this level that comes apart completely, and fits a cube of side `size`.

    It has at most `holes` empty cells: by default none at level 1, and any number above it.
    Raises `SearchBudgetError` if `budget` tries of a change to one cell do not reach it.
    """
    options = KINDS[require_choice("kind of lock", kind, KINDS)]
    seed = require_integer("seed", seed, 0, 2**64 - 1)
    budget = require_integer("budget", budget, 1, MAX_BUDGET)
    size = options.size.choose(f"The size of a {kind}", size)
    pieces = options.pieces.choose(f"The number of pieces of a {kind}", pieces)
    level = options.level.choose(f"The level of a {kind}", level)
    holes = Option(0, 0 if level == 1 else size**3, size**3).choose("holes", holes)
    found = cut(Design(kind, size, pieces, level, holes), seed, budget)
    if found is None:
        wanted = f"a level-{level} {kind} of size {size} in {pieces} pieces"
        raise SearchBudgetError(budget, f"tries at {wanted} (there may be none)")
    return Lock(f"{kind}_{seed}", found)
