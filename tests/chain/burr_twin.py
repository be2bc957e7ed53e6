"""A slow, obvious solver of locks, and a replay of plans cell by cell."""

from itertools import combinations, count

from chain_env.polycubes import DIRECTIONS, corner, shifted


def from_layers(layers):
    """Pieces from rows of letters by z and y."""
    cells = {}
    for z, layer in enumerate(layers):
        for y, row in enumerate(layer):
            for x, letter in enumerate(row):
                cells.setdefault(letter, []).append((x, y, z))
    return [cells[letter] for letter in sorted(cells) if letter != "."]


def slid(cells, direction, distance):
    return shifted(cells, [distance * step for step in DIRECTIONS[direction]])


def sides(pieces, among, group):
    moving = [cell for piece in group for cell in pieces[piece]]
    return moving, {cell for piece in among if piece not in group for cell in pieces[piece]}


def way_out(moving, still, direction):
    """The least slide that puts all the moving cells beyond the others."""
    axis, sign = "xyz".index(direction[1]), int(direction[0] + "1")
    rear, front = min(sign * c[axis] for c in moving), max(sign * c[axis] for c in still)
    return max(1, front - rear + 1)


def free_run(moving, still, direction):
    """How many cells a slide can go; None if there is no end to it."""
    for distance in range(1, way_out(moving, still, direction) + 1):
        if not still.isdisjoint(slid(moving, direction, distance)):
            return distance - 1
    return None


def possible_moves(pieces):
    """Every group with a direction in which it can move, and its free run."""
    among = range(len(pieces))
    for size in range(1, len(pieces) // 2 + 1):  # a larger group's move is its complement's
        for group in combinations(among, size):
            for direction in DIRECTIONS:
                run = free_run(*sides(pieces, among, group), direction)
                if run != 0:
                    yield group, direction, run


def after(pieces, group, direction, distance):
    return [slid(p, direction, distance) if i in group else p for i, p in enumerate(pieces)]


def search(pieces):
    """The level or None, and the number of configurations met."""

    def settled(pieces):
        return tuple(shifted(piece, [-least for least in corner(pieces[0])]) for piece in pieces)

    seen = layer = {settled(pieces)}
    for level in count(1):
        reached = set()
        for configuration in layer:
            for group, direction, run in possible_moves(configuration):
                if run is None:
                    return level, len(seen)
                for distance in range(1, run + 1):
                    reached.add(settled(after(configuration, group, direction, distance)))
        layer, seen = reached - seen, seen | reached
        if not layer:
            break
    return None, len(seen)


def replay(pieces, plan):
    """Check each move. Return every part that arose, with its pieces as they then lay."""
    whole = tuple(range(len(pieces)))
    parts, history = {whole}, {whole: list(pieces)}
    for move in plan:
        assert move.among in parts and set() < set(move.pieces) < set(move.among)
        moving, still = sides(pieces, move.among, move.pieces)
        run = free_run(moving, still, move.direction)
        assert move.removal == (run is None)
        pieces = after(pieces, move.pieces, move.direction, move.distance)
        if move.removal:
            assert move.distance == way_out(moving, still, move.direction)
            halves = move.pieces, tuple(i for i in move.among if i not in move.pieces)
            parts = parts - {move.among} | set(halves)
            history |= {half: [pieces[i] for i in half] for half in halves}
        else:
            assert 1 <= move.distance <= run
    return history


def check_plan(pieces, analysis):
    history = replay(pieces, analysis.plan)
    assert analysis.disassemblable == all((piece,) in history for piece in range(len(pieces)))
    ends = [index + 1 for index, move in enumerate(analysis.plan) if move.removal]
    assert analysis.stages == tuple(b - a for a, b in zip([0, *ends], ends, strict=False))
    assert sum(analysis.stages) == len(analysis.plan)
    return history
