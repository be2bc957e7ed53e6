"""From the keywords of a stacking environment to its puzzles and boards."""

from dataclasses import replace

from assembly_suite.conventions import require_flag
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import open_pool
from assembly_suite.validation import Source
from chain_env.keywords import Supply, check_custom, check_max_steps
from chain_env.pieces import MAX_PIECES
from chain_env.polycubes import Cell
from chain_env.stacking.boards import Boards, Rules
from chain_env.stacking.capacity import Capacity, require_fit
from chain_env.stacking.levels import FAMILIES, SOMA, benchmark_puzzles
from chain_env.stacking.manifest import load_puzzle
from chain_env.stacking.puzzle import Puzzle, check_box

CAPACITIES = {
    "easy": Capacity((3, 4, 5), pieces=13, rotations=3),
    "medium": Capacity((3, 3, 4), pieces=8, rotations=24),
    "hard": Capacity((4, 4, 4), pieces=13, rotations=24),
}


def set_up(
    count: int,
    difficulty: str | None = None,
    *,
    puzzle: Source | None = None,
    pool_size: int | None = None,
    pool_seed: int = 0,
    split: str = "train",
    stable: bool = False,
    clear_path: bool = False,
    first_gap: bool = False,
    max_steps: int | None = None,
    max_box: Cell | None = None,
    max_pieces: int | None = None,
    max_rotations: int | None = None,
) -> tuple[Supply[Puzzle], Boards]:
    check_custom(difficulty is None, puzzle, pool_size, split)
    padding = max_box, max_pieces, max_rotations
    if difficulty is None:
        own = SOMA if puzzle is None else load_puzzle(puzzle)
        supply = Supply((own,), benchmark_puzzles)
        capacity = _padded(CAPACITIES["hard"] if puzzle is None else Capacity.of(own), *padding)
        require_fit(capacity, own)
    else:
        family = FAMILIES[require_choice("difficulty", difficulty, FAMILIES)]
        supply = Supply(open_pool(family, pool_size, pool_seed, split), benchmark_puzzles)
        capacity = _padded(CAPACITIES[difficulty], *padding)
        capacity.require_room(f"The {difficulty} pool", CAPACITIES[difficulty])
    rules = Rules(
        check_max_steps(max_steps),
        require_flag("stable", stable),
        require_flag("clear_path", clear_path),
    )
    if require_flag("first_gap", first_gap) and (stable or clear_path):
        raise InputError(
            "first_gap fixes the order of placing, which can make the stricter rules impossible. "
            "Choose one or the other."
        )
    return supply, Boards(count, replace(capacity, first_gap=bool(first_gap)), rules)


def _padded(
    usual: Capacity, max_box: Cell | None, max_pieces: int | None, max_rotations: int | None
) -> Capacity:
    pieces = usual.pieces if max_pieces is None else max_pieces
    rotations = usual.rotations if max_rotations is None else max_rotations
    return Capacity(
        usual.box if max_box is None else check_box(max_box),
        require_integer("max_pieces", pieces, 1, MAX_PIECES),
        require_integer("max_rotations", rotations, 1, 24),
    )
