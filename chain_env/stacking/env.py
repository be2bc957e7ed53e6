"""Stacking as a Gymnasium environment."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.conventions import require_flag
from assembly_suite.tools import Arguments, Call, Reply
from chain_env.doors import Outcome, PuzzleEnv
from chain_env.drawing.views import Pixels
from chain_env.keywords import IMAGE_SIZE, Sight
from chain_env.stacking import turns
from chain_env.stacking.board import NOWHERE
from chain_env.stacking.boards import INFO_KEYS
from chain_env.stacking.drawing import draw_position, film
from chain_env.stacking.packing import DEFAULT_BUDGET, Budget
from chain_env.stacking.planning import Step, reference_plan, shortest_plan
from chain_env.stacking.puzzle import Puzzle
from chain_env.stacking.setup import set_up
from chain_env.stacking.tools import Hands, call_for, describe_task, toolbox


class StackingEnv(PuzzleEnv):
    """Fill a box with polycubes. `set_up` lists the other keywords.

    An action places a piece, in one rotation and with its corner on one cell, or picks one up;
    `info["action_mask"]` marks the allowed ones. The reward is the change in the share of the box
    that is filled, and 1 more for filling it. An episode is truncated after `max_steps`.
    """

    _info_keys = INFO_KEYS

    def __init__(
        self,
        difficulty: str | None = None,
        *,
        observation: str = "symbolic",
        image_size: tuple[int, int] = IMAGE_SIZE,
        render_mode: str | None = None,
        piece_info: bool = False,
        **keywords: Any,
    ) -> None:
        sight = Sight(observation, image_size, render_mode)
        self._supply, self.boards = set_up(1, difficulty, **keywords)
        self._toolbox = toolbox(require_flag("piece_info", piece_info))
        capacity = self.boards.capacity
        super().__init__(sight, capacity.symbolic_space(), capacity.actions)

    def step(self, action: Any) -> Outcome:
        boards = self.boards
        boards.actions[0] = self._check_action(action)
        turns.play(boards.memory, boards.actions)
        return self._outcome()

    def continue_turn(self) -> None:
        """Let the next call share the last one's step, as the calls of one turn do in the paper."""
        steps = self.boards.fields["steps"]
        steps[0] = max(steps[0] - 1, 0)

    def _outcome(self) -> Outcome:
        boards = self.boards
        return self._report(boards.account, boards.first_mask.copy(), boards.first_shown)

    def action_masks(self) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self.boards.first_mask.astype(bool)
        return mask

    @property
    def puzzle(self) -> Puzzle:
        self._require_start()
        return self.boards.puzzles[0]

    @property
    def description(self) -> str:
        return describe_task(self.puzzle, self.boards.rules)

    def metrics(self) -> dict[str, Any]:
        puzzle = self.puzzle
        account = dict(zip(INFO_KEYS, self.boards.account.item(0)[2:], strict=True))
        progress = account["occupied"] / math.prod(puzzle.box)
        return account | {"progress": progress, "reference_steps": len(puzzle.pieces)}

    def is_dead_end(self, *, budget: int = DEFAULT_BUDGET) -> bool:
        """Whether the box cannot be filled without picking a piece up."""
        self._require_start()
        return shortest_plan(self.boards, Budget(budget), most_pickups=0) is None

    def optimal_remaining_steps(self, *, budget: int = DEFAULT_BUDGET) -> int | None:
        """Placements and pickups on the shortest way to a full box, or None if there is no way."""
        self._require_start()
        plan = shortest_plan(self.boards, Budget(budget))
        return None if plan is None else len(plan)

    def call_for(self, action: int) -> Call:
        piece, row = turns.meaning(self.boards.memory, 0, self._check_allowed(action))
        return call_for(
            Step(piece, None if row == NOWHERE else self.boards.cells_of(0, piece, row))
        )

    def reference_calls(self) -> list[Call]:
        return [call_for(step) for step in reference_plan(self.boards, Budget())]

    def film(self) -> Iterator[Pixels]:
        return film(self.puzzle, self._moves)

    def _load(self, puzzle: Puzzle) -> None:
        self.boards.load(0, puzzle)
        self._moves: list[Step] = []

    def _field(self, name: str) -> Any:
        return self.boards.fields[name][0]

    def _carry_out(self, call: Arguments) -> Reply:
        hands = Hands(self.boards)
        reply = hands.carry_out(call)
        self._moves += hands.moves
        return reply

    def _count_refusal(self) -> None:
        turns.pass_turn(self.boards.memory, 0, True)

    def _draw(self) -> Pixels:
        return draw_position(self.puzzle, self.boards.position(0), self._sight.size)
