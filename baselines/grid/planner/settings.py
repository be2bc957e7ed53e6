"""The planner's constants, chosen on instances 200 to 207."""

from dataclasses import dataclass
from typing import Self

from assemblygrid.tables.cell import Cell


@dataclass(frozen=True)
class Settings:
    trials: int  # itineraries to try, for each item of a product that waits for another
    shelf_price: float  # of a tick of a robot in the first column, which all products must pass
    price_decay: float = 0.2  # from each column to the next
    lead_ticks: int = 4  # that a later product needs to come one column east
    turn_ticks: float = 3.0  # what arms are expected to add to a handoff
    fresh_share: float = 0.3  # of the trials, which start anew instead of altering the best
    revision_share: float = 0.15  # of as many trials, for a product that has a plan already
    overtakes: int = 3  # products that a new one tries to get ahead of

    @classmethod
    def of(cls, cell: Cell) -> Self:
        """The more products there are at once, the dearer a robot, and the shorter a search."""
        crowd = min(int(cell.max_wip), 10)
        return cls(trials=250 // max(2, crowd), shelf_price=(crowd - 1) / 9)
