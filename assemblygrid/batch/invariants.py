"""Check the benchmark's invariants on a live environment."""

from dataclasses import dataclass
from typing import Any, Self

from assemblygrid.batch.readout import Readout, moves
from assemblygrid.batch.soundness import RULES, Faults
from assemblygrid.batch.worlds import batch_of


class InvariantError(AssertionError):
    """A state that the rules cannot reach."""


class InvariantChecker:
    """Call `check` after any reset or step of a Gymnasium, vector or PettingZoo AssemblyGrid.

    It raises `InvariantError`. Checks of consecutive ticks also compare them.
    """

    def __init__(self, env: Any) -> None:
        self._batch = batch_of(env)
        self._previous: dict[int, _Trail] = {}

    def check(self) -> None:
        for index in range(self._batch.size):
            view = Readout(self._batch, index)
            faults = [f"{name}: {fault}" for name, rule in RULES.items() for fault in rule(view)]
            trail = _Trail.of(view)
            previous, self._previous[index] = self._previous.get(index), trail
            if previous is not None and trail.t == previous.t + 1:
                faults += (f"lifetime: {fault}" for fault in previous.changes(trail))
            if faults:
                raise InvariantError(f"Env {index}, tick {trail.t}:\n" + "\n".join(faults))


@dataclass(frozen=True)
class _Trail:
    """What the next tick must be consistent with."""

    t: int
    released: int
    delivered: int
    teams: set[tuple[str, tuple[int, ...], int]]  # key, roles, end

    @classmethod
    def of(cls, view: Readout) -> Self:
        teams = {
            (view.plan_id(team), tuple(move.role for move in moves(team)), team.end)
            for team in view.teams()
        }
        totals = view.world.totals
        return cls(view.world.t, totals.released, totals.events.deliveries, teams)

    def changes(self, later: Self) -> Faults:
        if later.released < self.released or later.delivered < self.delivered:
            yield "a count of products fell"
        for name, _, end in self.teams - later.teams:
            if end > later.t:
                yield f"{name} changed while it ran"
