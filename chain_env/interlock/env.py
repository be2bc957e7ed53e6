"""Interlocking puzzles as a Gymnasium environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assembly_suite.conventions import require_flag
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import open_pool
from assembly_suite.tools import Arguments, Call, Reply
from assembly_suite.validation import Source
from chain_env.doors import Outcome, PuzzleEnv
from chain_env.drawing.views import Pixels
from chain_env.interlock import tools, turns
from chain_env.interlock.drawing import draw_episode, film
from chain_env.interlock.episode import (
    INFO_KEYS,
    LONGEST_SIDE,
    MOST_PIECES,
    TURNS,
    WAYS,
    Capacity,
    Episode,
)
from chain_env.interlock.levels import FAMILIES, benchmark_locks, step_budget
from chain_env.interlock.lock import Lock, Move, members
from chain_env.interlock.manifest import load_lock
from chain_env.interlock.reference import analysis_of, exploded, reference_plan
from chain_env.interlock.spreading import spread
from chain_env.keywords import IMAGE_SIZE, Sight, Supply, check_custom, check_max_steps

CAPACITY = Capacity(pieces=8, side=8)  # of every level and pool


class InterlockEnv(PuzzleEnv):
    """Slide a lock apart or, with `assemble`, together.

    An action pushes a piece some cells along an axis, with whatever it presses on. A push that
    would take more than half of its part along is blocked, and is a counted no-op. With
    `rotation`, quarter turns follow. `info["action_mask"]` marks the actions of the pieces that are
    still held, and with `collision_mask` only those that are not blocked. The reward is the change
    in `info["progress"]`, and 1 more for finishing.
    """

    _info_keys = INFO_KEYS

    def __init__(
        self,
        difficulty: str | None = None,
        *,
        puzzle: Source | None = None,
        observation: str = "symbolic",
        image_size: tuple[int, int] = IMAGE_SIZE,
        render_mode: str | None = None,
        pool_size: int | None = None,
        pool_seed: int = 0,
        split: str = "train",
        assemble: bool = False,
        rotation: bool = False,
        collision_mask: bool = False,
        max_steps: int | None = None,
        max_pieces: int | None = None,
        max_side: int | None = None,
    ) -> None:
        check_custom(difficulty is None, puzzle, pool_size, split)
        if difficulty is None:
            own = next(iter(benchmark_locks().values())) if puzzle is None else load_lock(puzzle)
            self._supply = Supply((own,), benchmark_locks)
        else:
            family = FAMILIES[require_choice("difficulty", difficulty, FAMILIES)]
            self._supply = Supply(open_pool(family, pool_size, pool_seed, split), benchmark_locks)
        needed = CAPACITY if puzzle is None else Capacity.of(own).playable(own.name)
        capacity = _padded(needed, max_pieces, max_side)
        self._difficulty, self._max_steps = difficulty, check_max_steps(max_steps)
        self.episode = Episode(
            capacity,
            require_flag("assemble", assemble),
            require_flag("collision_mask", collision_mask),
        )
        self._turn_count = capacity.pieces * len(WAYS) * require_flag("rotation", rotation)
        self._pushes, self._toolbox = capacity.pushes, tools.toolbox(rotation)
        sight = Sight(observation, image_size, render_mode)
        symbolic = capacity.symbolic_space(assemble)
        super().__init__(sight, symbolic, self._pushes + self._turn_count)

    def step(self, action: Any) -> Outcome:
        number = self._check_action(action)
        if number < self._pushes:
            turns.play(self.episode.memory, number)
        elif turn := self._allowed_turn(number - self._pushes):
            self.episode.turn(*turn)
        else:
            self._count_refusal()
        return self._outcome()

    def _allowed_turn(self, number: int) -> tuple[int, int, int] | None:
        piece, way = divmod(number, len(WAYS))
        turn, episode = (piece, *TURNS[way]), self.episode
        may_try = self._field("steps") < self.max_steps and episode.turn_mask()[piece, way]
        return turn if may_try and episode.can_turn(*turn) else None

    def _outcome(self) -> Outcome:
        return self._report(self.episode.account, self._mask(), self.episode.shown)

    def _mask(self) -> NDArray[np.int8]:
        pushes: NDArray[np.int8] = self.episode.fields["action_mask"]
        if not self._turn_count:
            return pushes.copy()
        return np.concatenate([pushes, self.episode.turn_mask().ravel()])

    def action_masks(self) -> NDArray[np.bool_]:
        return self._mask().astype(bool)

    @property
    def puzzle(self) -> Lock:
        self._require_start()
        return self.episode.lock

    @property
    def description(self) -> str:
        self._require_start()
        return tools.describe_task(self.episode)

    def metrics(self) -> dict[str, Any]:
        """`level` and `reference_steps` are None for a lock that does not open or come apart."""
        analysis = analysis_of(self.puzzle)
        account = dict(zip(INFO_KEYS, self.episode.account.item(0)[2:], strict=True))
        reference_steps = len(analysis.plan) if analysis.disassemblable else None
        return account | {"level": analysis.level, "reference_steps": reference_steps}

    def call_for(self, action: int) -> Call:
        number = self._check_allowed(action)
        if number >= self._pushes:
            piece, way = divmod(number - self._pushes, len(WAYS))
            axis, sign = TURNS[way]
            return "rotate_piece", {"piece_id": piece, "axis": "xyz"[axis], "angle": 90 * sign}
        group, way, distance = turns.decode(self.episode.memory, number)
        # A blocked push is refused as the slide of its piece alone is.
        pieces = members(group) or (number // (len(WAYS) * self.episode.capacity.side),)
        return tools.call_for(Move((), pieces, WAYS[way], distance, removal=False))

    def reference_calls(self) -> list[Call]:
        return [tools.call_for(move) for move in reference_plan(self.puzzle, self.episode.assemble)]

    def film(self) -> Iterator[Pixels]:
        lock, slides = self.puzzle, self.episode.slides
        if self.episode.rotations:
            raise InputError("Only slides can be filmed, and a piece has been turned.")
        if self.episode.assemble:
            return film(exploded(lock), slides)
        return film(lock.pieces, spread(lock.pieces, slides))

    def _load(self, puzzle: Lock) -> None:
        self.episode.load(puzzle, self._max_steps or step_budget(puzzle, self._difficulty))

    def _field(self, name: str) -> Any:
        return self.episode.fields[name]

    def _carry_out(self, call: Arguments) -> Reply:
        return tools.carry_out(self.episode, call)

    def _count_refusal(self) -> None:
        turns.pass_turn(self.episode.memory, True)

    def _draw(self) -> Pixels:
        return draw_episode(self.episode, self._sight.size)


def _padded(needed: Capacity, max_pieces: int | None, max_side: int | None) -> Capacity:
    pieces = needed.pieces if max_pieces is None else max_pieces
    side = needed.side if max_side is None else max_side
    capacity = Capacity(
        require_integer("max_pieces", pieces, 2, MOST_PIECES),
        require_integer("max_side", side, 1, LONGEST_SIDE),
    )
    capacity.require_room("The lock", needed)
    return capacity
