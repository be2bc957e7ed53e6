"""Generate cells and recipes, in splits that share no layout and no recipe structure.

A recipe is a random assembly tree. Every token is made once and used once, so it can be finished.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any, TypeVar

from assembly_suite.errors import require_choice, require_integer
from assembly_suite.pools import derive_seed

T = TypeVar("T")

SPLITS = ("train", "validation", "test")
_SHARES = ("test", "validation", "train", "train", "train")

MAX_NUMBER = 2**63 - 1  # of an index or a seed; both go into the recipe's id
ROWS, COLUMNS = range(3, 9), range(4, 11)
SPACINGS = (0.8, 0.9, 1.0, 1.1)  # from 1.15 on, a diagonal helper cannot reach a lone holder
MOST_WIP = 6  # keeps a robot within its 32 pick slots

RAW_TOKENS = "ABCD"
STAGES = range(2, 7)  # single stages have too few structures to share out
RESOURCES = ("jig", "oven")

TeamRange = tuple[int, int]  # kappa and kappa_max


def split_of(number: int) -> str:
    """Deal numbers to the splits, three in five to training."""
    return _SHARES[number % len(_SHARES)]


class HashRandom:
    """Random choices made from hashes of labels, so that no library upgrade can change them."""

    def __init__(self, *labels: str | int) -> None:
        self._numbers = (derive_seed(*labels, turn) for turn in count())

    def choice(self, options: Sequence[T]) -> T:
        """Draw one of the options."""
        return options[next(self._numbers) % len(options)]

    def between(self, low: int, high: int) -> int:
        """Draw a whole number from `low` to `high`, both included."""
        return self.choice(range(low, high + 1))

    def one_in(self, cases: int) -> bool:
        """Draw an event whose chance is one in `cases`."""
        return self.between(1, cases) == 1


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
        "config": _draw_layout(HashRandom("layout", name), split),
        "recipes": [draw_recipe(HashRandom("recipe", name), split, name)],
    }


def cell_files(index: int, split: str, seed: int) -> dict[str, dict[str, Any]]:
    """A generated cell and its recipe as two documents, by file name."""
    cell = generate_cell(index, split, seed)
    (recipe,) = cell["recipes"]
    # The cell names its recipe, or else it would quietly make the default one without it.
    config = cell["config"] | {"recipe_ids": [recipe["id"]]}
    return {f"{recipe['id']}.cell.json": config, f"{recipe['id']}.recipe.json": recipe}


def _draw_layout(draws: HashRandom, split: str) -> dict[str, Any]:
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


@dataclass(frozen=True)
class Tree:
    """How one token comes about: from `parts`, by any one of `routes`. A raw one has neither."""

    parts: tuple["Tree", ...] = ()
    routes: tuple[TeamRange, ...] = ()

    @property
    def stages(self) -> int:
        """The number of tokens that operations make in this tree."""
        return bool(self.parts) + sum(part.stages for part in self.parts)

    @property
    def structure(self) -> str:
        """A text that is equal for trees that differ only in the order of their branches."""
        teams = "|".join(f"{least}-{most}" for least, most in sorted(self.routes))
        return f"{teams}({','.join(sorted(part.structure for part in self.parts))})"


def draw_recipe(draws: HashRandom, split: str, name: str) -> dict[str, Any]:
    """Draw a recipe whose structure belongs to `split`."""
    while True:
        tree = _draw_tree(draws, draws.between(1, len(RAW_TOKENS)))
        # Rivals are declared by the operation that follows them, so the last stage has none.
        is_sound = len(tree.routes) == 1 and tree.stages in STAGES
        if is_sound and split_of(derive_seed(tree.structure)) == split:
            return _Writer(draws).recipe(name, tree)


def _draw_tree(draws: HashRandom, raw_count: int) -> Tree:
    tree = Tree()
    if raw_count > 1:
        shares = [1] * draws.choice((2, 2, min(3, raw_count)))
        for _ in range(raw_count - len(shares)):
            shares[draws.between(0, len(shares) - 1)] += 1
        tree = _stage(draws, [_draw_tree(draws, share) for share in shares])
    while draws.one_in(3):
        tree = _stage(draws, [tree])
    return tree


def _stage(draws: HashRandom, parts: Sequence[Tree]) -> Tree:
    """Narrow ranges of team size keep every robot within its 64 operation slots."""
    kappa = min(4, len(parts) + draws.choice((0, 0, 0, 0, 0, 1, 1, 2)))
    routes = [(kappa, min(4, kappa + draws.one_in(5)))]
    if kappa < 4 and draws.one_in(6):
        routes.append((kappa + 1, kappa + 1))
    return Tree(tuple(parts), tuple(routes))


class _Writer:
    """Gives a tree its names, durations and resources."""

    def __init__(self, draws: HashRandom) -> None:
        self.draws = draws
        self.raw_tokens: list[str] = []
        self.operations: list[dict[str, Any]] = []
        self.makers: dict[str, list[str]] = {}

    def recipe(self, name: str, tree: Tree) -> dict[str, Any]:
        final = self._token(tree, is_final=True)
        return {
            "schema": "assemblygrid-recipe-v1",
            "id": name,
            "raw_tokens": self.raw_tokens,
            "operations": self.operations,
            "final_token": final,
        }

    def _token(self, tree: Tree, is_final: bool = False) -> str:
        if not tree.parts:
            self.raw_tokens.append(RAW_TOKENS[len(self.raw_tokens)])
            return self.raw_tokens[-1]
        inputs = [self._token(part) for part in tree.parts]
        stage = len(self.makers) + 1
        output = "FINAL" if is_final else f"P{stage}"
        verb = "join" if len(inputs) > 1 else "work"
        self.makers[output] = [f"{verb}_{stage}", f"{verb}_{stage}_fast"][: len(tree.routes)]
        duration = self.draws.between(2, 6)
        for name, team in zip(self.makers[output], tree.routes, strict=True):
            self.operations.append(self._operation(name, inputs, output, team, duration))
            duration //= 2  # the second route has a larger team
        return output

    def _operation(
        self, name: str, inputs: list[str], output: str, team: TeamRange, duration: int
    ) -> dict[str, Any]:
        holders = {f"holder_{token}": token for token in inputs}
        earlier = [list(self.makers[token]) for token in inputs if token in self.makers]
        return {
            "id": name,
            "kind": "assemble" if len(inputs) > 1 else self.draws.choice(("align", "inspect")),
            "inputs": list(inputs),
            "output": output,
            "kappa": team[0],
            "kappa_max": team[1],
            "duration": duration,
            "predecessors": [names[0] for names in earlier if len(names) == 1],
            "predecessor_any": [names for names in earlier if len(names) > 1],
            "roles": [*holders, *(f"support_{k + 1}" for k in range(team[1] - len(inputs)))],
            "role_inputs": holders,
            "resources": [self.draws.choice(RESOURCES)] if self.draws.one_in(6) else [],
        }
