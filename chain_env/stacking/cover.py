"""Algorithm X on bitboards.

A column is a cell or a shape, and a row is a placement. Each depth keeps its own list of the rows
that are still live, sifted from its parent's, so that going back undoes nothing. Congruent pieces
share their rows: a shape's column opens only when one copy is left.
"""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import Arena, Array, Array2D, Int32, Struct, entry_point, kernel, opener

FOUND, EXHAUSTED, PAUSED = range(3)
_MANY = 16  # the counters stop here


class Frame(Struct):
    """The search's state at one depth."""

    start: int  # the live rows are those from here up to `end` in `CoverSearch.live`
    end: int
    next: int  # the first of them not yet tried
    word: int  # the column that they are tried for
    bit: int
    row: int  # the one being tried


class CoverSearch(Arena):
    """The memory of an exact-cover search, which can be paused and taken up again."""

    depth: int
    nodes: int  # rows tried
    count: int  # covers found, each with the weight of its rows
    cell_count: int
    frames: Array[Frame]  # one more than there are pieces
    open: Array2D[int]  # (depth, word): the columns to be covered exactly once
    copies: Array[int]  # by shape: how many are not yet placed
    shape: Array[Int32]  # by row
    weight: Array[Int32]  # by row
    clashes: Array[int]  # scratch, by row
    kept: Array[Int32]  # scratch, by row


open_search = opener(CoverSearch)
Live = NDArray[np.int64]  # (word, place): the columns of each row, and last the row's number


@entry_point
def advance(memory: NDArray[np.uint8], live: Live, node_limit: int, stop_at_cover: bool) -> int:
    """Go on from where the search stands, until the limit, the end or, if asked, a cover."""
    search = open_search(memory, 0)
    if search.nodes == 0:
        _choose_column(search, live, 0)
    while search.nodes < node_limit:
        place = _next_row(search.frames[search.depth], live)
        if place >= 0:
            _descend(search, live, place)
            if search.depth == len(search.frames) - 1:
                search.count += _weight(search)
                if stop_at_cover:
                    return FOUND
        elif search.depth == 0:
            return EXHAUSTED
        else:
            search.depth -= 1
            search.copies[search.shape[search.frames[search.depth].row]] += 1
    return PAUSED


@kernel
def _next_row(frame: Frame, live: Live) -> int:
    columns = live[frame.word, frame.next : frame.end]
    for offset in range(len(columns)):
        if columns[offset] & frame.bit:
            frame.next += offset + 1
            return frame.next - 1
    return -1


@kernel
def _descend(search: CoverSearch, live: Live, place: int) -> None:
    depth, words = search.depth, len(live) - 1
    search.frames[depth].row = live[words, place]
    search.nodes += 1
    search.depth += 1
    for word in range(words):
        search.open[depth + 1, word] = search.open[depth, word] & ~live[word, place]
    shape = search.shape[live[words, place]]
    search.copies[shape] -= 1
    if search.copies[shape] == 1:
        column = search.cell_count + shape
        search.open[depth + 1, column >> 6] |= np.int64(1) << (column & 63)  # type: ignore[assignment]
    child = search.frames[depth + 1]
    child.next = child.end
    if _mark_clashes(search, live, depth, place):
        _sift(search, live, depth)
        _choose_column(search, live, depth + 1)


@kernel
def _mark_clashes(search: CoverSearch, live: Live, depth: int, place: int) -> bool:
    """Mark the rows that share an open column with the one at `place`.

    Returns whether the others still reach every open column of the first word. Two nodes in three
    end at this test, which runs in vector instructions.
    """
    parent, clashes, reached = search.frames[depth], search.clashes, 0
    for word in range(len(live) - 2, -1, -1):
        taken, reached = live[word, place] & search.open[depth, word], 0
        earlier = 0 if word == len(live) - 2 else -1
        columns = live[word, parent.start : parent.end]
        for row in range(len(columns)):
            clash = clashes[row] & earlier | columns[row] & taken
            clashes[row] = clash
            reached |= 0 if clash else columns[row]
    return search.open[depth + 1, 0] & ~reached == 0


@kernel
def _sift(search: CoverSearch, live: Live, depth: int) -> None:
    """List the unmarked rows for the next depth. No loop here branches."""
    parent, child = search.frames[depth], search.frames[depth + 1]
    clashes, kept, rows = search.clashes, search.kept, parent.end - parent.start
    count = np.uint64(0)  # unsigned indices spare the test for negative ones
    for row in range(rows):
        kept[count] = row  # type: ignore[index]
        count += np.uint64(clashes[row] == 0)
    child.start, child.end = parent.end, parent.end + int(np.int64(count))
    for word in range(len(live)):
        source, target = live[word, parent.start : parent.end], live[word, child.start : child.end]
        for row in range(len(target)):
            target[row] = source[np.uint32(kept[row])]


@kernel
def _choose_column(search: CoverSearch, live: Live, depth: int) -> None:
    """Take the open column with the fewest live rows, and of those the first."""
    frame, fewest = search.frames[depth], _MANY + 1
    frame.next, frame.bit = frame.end, 0
    for word in range(len(live) - 1):
        if search.open[depth, word]:
            rows, columns = _scarcest(live[word, frame.start : frame.end], search.open[depth, word])
            if rows == 0:
                return
            if rows < fewest:
                fewest, frame.word, frame.bit = rows, word, columns & -columns
    frame.next = frame.start


@kernel
def _scarcest(rows: NDArray[np.int64], candidates: int) -> tuple[int, int]:
    """The least count of rows among some columns, and the columns that have it.

    All 64 columns are counted at once: each variable holds one binary digit of every count.
    """
    ones = twos = fours = eights = many = 0
    for row in range(len(rows)):
        carry = rows[row]
        ones, carry = ones ^ carry, ones & carry
        twos, carry = twos ^ carry, twos & carry
        fours, carry = fours ^ carry, fours & carry
        eights, many = eights ^ carry, many | eights & carry
    if not candidates & ~many:
        return _MANY, candidates
    least, candidates = 0, candidates & ~many
    for digits in (eights, fours, twos, ones):
        without = candidates & ~digits
        least, candidates = 2 * least + (without == 0), without or candidates
    return least, candidates


@kernel
def _weight(search: CoverSearch) -> int:
    weight = 1
    for depth in range(search.depth):
        weight *= search.weight[search.frames[depth].row]
    return weight
