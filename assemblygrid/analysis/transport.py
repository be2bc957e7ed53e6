"""Follow a product's tokens through the zones of a cell, from the shelves to the exit."""

from collections.abc import Mapping

from assemblygrid.analysis.floor import Floor, Zones
from assemblygrid.analysis.routes import Bans, listed
from assemblygrid.analysis.staffing import Staffing
from assemblygrid.description.recipe import Recipe


class Transport:
    """`starts` has the zones in which each raw token can be picked."""

    def __init__(
        self, floor: Floor, recipe: Recipe, teams: list[Staffing], starts: Mapping[str, Zones]
    ) -> None:
        self.floor, self.recipe, self.teams, self.starts = floor, recipe, teams, starts
        self.zones = {token: set(starts.get(token, ())) for token in recipe.tokens}
        spreading = True
        while spreading:
            spreading = sum(map(self._spread, teams)) > 0

    def bans(self) -> Bans:
        reasons = {staffing.step.id: self._why_idle(staffing) for staffing in self.teams}
        return Bans(
            {name: reason for name, reason in reasons.items() if reason},
            {token: self._why_unpicked(token) for token, at in self.starts.items() if not at},
        )

    def why_undelivered(self) -> str | None:
        """Given that the final token can be made."""
        final, exits = self.recipe.final_token, self.floor.exits()
        if not exits:
            return (
                f"No robot of the last column reaches the exit, {self.floor.config.cell_spacing:g} "
                "from its base. Raise reach_radius, or lower cell_spacing."
            )
        if exits.isdisjoint(self.zones[final]):
            return f"{final!r} cannot be passed to a robot that delivers: {self._divisions()}."
        return None

    def _outputs(self, staffing: Staffing) -> set[int]:
        wanted = [self.zones[token] for token in staffing.inputs]
        return {
            placement.output
            for placement in staffing.placements
            if all(map(set.__contains__, wanted, placement.inputs))
        }

    def _spread(self, staffing: Staffing) -> int:
        """Returns the number of zones that are new to the operation's output."""
        known = self.zones[staffing.step.output]
        fresh = self._outputs(staffing) - known
        known |= fresh
        return len(fresh)

    def _why_idle(self, staffing: Staffing) -> str | None:
        """An input that never exists is left for the routes to trace back."""
        if not staffing.placements:
            return staffing.why_none
        if all(self.zones[token] for token in staffing.inputs) and not self._outputs(staffing):
            return (
                f"{listed(staffing.inputs)} cannot be brought to a team for "
                f"{staffing.step.id!r}: {self._divisions()}."
            )
        return None

    def _why_unpicked(self, token: str) -> str:
        config = self.floor.config
        if config.shelf_cap == 0:
            return f"{token!r} is never in stock, as shelf_cap is 0. Raise it."
        if lack := self.floor.why_unskilled("pick"):
            return f"{token!r} cannot be picked: {lack}. Raise skill_initial_level."
        return (
            f"No robot with access to the shelf of {token!r} reaches it; the nearest stands "
            f"{config.cell_spacing / 2:g} away. Raise reach_radius, or lower cell_spacing."
        )

    def _divisions(self) -> str:
        return f"handoffs are cut off, as {' and '.join(self.floor.why_divided())}"
