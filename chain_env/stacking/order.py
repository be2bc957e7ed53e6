"""Linear assembly: bring the pieces in one at a time, each along a straight line."""

from collections.abc import Collection, Sequence

from chain_env.polycubes import DIRECTIONS, Cell, Piece

Order = list[tuple[int, str]]  # first piece in first, each with the way that it comes out


def way_is_clear(piece: Piece, direction: str, obstacles: Collection[Cell]) -> bool:
    """Whether the piece can slide away for ever. The whole path is swept, not its first cell."""
    axis, sign = "xyz".index(direction[1]), sum(DIRECTIONS[direction])
    rear: dict[tuple[int, int], int] = {}
    for cell in piece:
        line, along = (cell[axis - 1], cell[axis - 2]), sign * cell[axis]
        rear[line] = min(along, rear.get(line, along))
    for cell in obstacles:
        along = sign * cell[axis]
        if along > rear.get((cell[axis - 1], cell[axis - 2]), along):
            return False
    return True


def assembly_order(packing: Sequence[Piece], ways: Collection[str] = DIRECTIONS) -> Order | None:
    """An order, if there is one. Greed is enough: taking a piece out never blocks another."""
    inside = sorted(range(len(packing)), key=lambda piece: -min(z for _, _, z in packing[piece]))
    filled = {cell for piece in packing for cell in piece}
    removals: Order = []
    while inside:
        free = (
            (piece, way)
            for piece in inside
            for way in ways
            if way_is_clear(packing[piece], way, filled.difference(packing[piece]))
        )
        if (removal := next(free, None)) is None:
            return None
        removals.append(removal)
        inside.remove(removal[0])
        filled.difference_update(packing[removal[0]])
    return removals[::-1]


def can_be_lowered(packing: Sequence[Piece]) -> bool:
    """If so, each piece comes straight down onto full support, which meets the strictest rules."""
    return assembly_order(packing, ["+z"]) is not None


def order_is_clear(packing: Sequence[Piece], order: Order) -> bool:
    filled: set[Cell] = set()
    for piece, way in order:
        if not way_is_clear(packing[piece], way, filled):
            return False
        filled.update(packing[piece])
    return True
