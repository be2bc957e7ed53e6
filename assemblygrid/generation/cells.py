"""A generated layout, with a generated recipe."""

from itertools import product
from typing import Any

from assembly_suite.errors import require_choice, require_integer
from assemblygrid.generation.draws import SPLITS, Draws, split_of
from assemblygrid.generation.recipes import RAW_TOKENS, draw_recipe

MAX_NUMBER = 2**63 - 1  # of an index or a seed; both go into the recipe's id
ROWS, COLUMNS = range(3, 9), range(4, 11)
SPACINGS = (0.8, 0.9, 1.0, 1.1)  # from 1.15 on, a diagonal helper cannot reach a lone holder
MOST_WIP = 6  # keeps a robot within its 32 pick slots


def generate_cell(index: int, split: str = "train", seed: int = 0) -> dict[str, Any]:
    """The keywords `config` and `recipes` of `AssemblyGrid-Custom-v1`, for a cell that can finish.

    The splits "train", "validation" and "test" share no grid size and no recipe structure, under
    any seed. Any generated `config` can be combined with any generated `recipes`.
    """
    split = require_choice("split", split, SPLITS)
    index = require_integer("index", index, 0, MAX_NUMBER)
    seed = require_integer("seed", seed, 0, MAX_NUMBER)
    name = f"{split}-{seed}-{index}"
    return {
        "config": _draw_layout(Draws("layout", name), split),
        "recipes": [draw_recipe(Draws("recipe", name), split, name)],
    }


def _draw_layout(draws: Draws, split: str) -> dict[str, Any]:
    # A knight's-move pattern spreads each split over small and large grids alike.
    sizes = [(m, n) for m, n in product(ROWS, COLUMNS) if split_of(m + 2 * n) == split]
    rows, columns = draws.choice(sizes)
    room = rows * columns // (2 * len(RAW_TOKENS))  # half of all hands stay empty
    return {
        "M": rows,
        "N": columns,
        "cell_spacing": draws.choice(SPACINGS),
        "max_wip": draws.between(1, min(room, MOST_WIP)),
        "spawn_interval": draws.between(2, 10),
        "reach_extra_prob": draws.choice((0.0, 0.3, 0.6)),
    }
