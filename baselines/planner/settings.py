"""The planner's constants, chosen on validation instances."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    trials: int = 30  # itineraries for a product with one meeting; more meetings get more
    fresh_share: float = 0.3  # of the trials, which start anew instead of altering the best
    revision_share: float = 0.15  # of as many trials, for a product that has a plan already
    turn_ticks: float = 3.0  # what arms are expected to add to a handoff
    overtakes: int = 3  # products that a new one tries to get ahead of

    # Every product has to pass the robots at the shelves, so their time is dear.
    shelf_price: float = 1.0  # of a tick, in the first column
    price_decay: float = 0.2  # from each column to the next
    lead_ticks: int = 4  # that a later product needs to come one column east

    quant: float = 0
    late: float = 0
    redo: int = 0
    skip: int = 0
