"""Packed observations: a row for each robot that has a choice, and a row for each of its options.

Most robots can only idle, and the others have about three options among 114 actions, so a network
that scores these rows does a small part of the work of one that reads dense observations. The rows
are made from a `LocalView` and the size of the grid, and have the same width in every cell.
"""

import zlib
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import Array, Float32, Struct, clear, kernel, viewer
from assemblygrid import actions
from assemblygrid.actions import COLUMN_STEP, DIRECTIONS, NONE, ROW_STEP
from assemblygrid.limits import MAX_TEAM
from assemblygrid.observation.local import LocalView, SeenHand

TOKEN_SLOTS = 8  # with more token names than this, some share a slot
IDLING, DELIVERY, PICK, SEND, RECEIVE, VOTE = range(6)


class Surroundings(Struct):
    """What a robot sees of one hand, its own or a neighbour's."""

    holding: Float32
    final: Float32
    busy: Float32
    same_product: Float32


class Context(Struct):
    """The features of a choosing robot."""

    own: Surroundings
    token: Annotated[Array[Float32], TOKEN_SLOTS]
    voting: Float32
    row: Float32
    column: Float32
    edges: Annotated[Array[Float32], 4]  # whether it stands on the north, east, south or west edge
    lane: Float32
    neighbours: Annotated[Array[Surroundings], DIRECTIONS]


class Option(Struct):
    """The features of one legal action."""

    kind: Annotated[Array[Float32], 6]
    # The item that is picked or passed. Both sides of a handoff describe it alike.
    token: Annotated[Array[Float32], TOKEN_SLOTS]
    final: Float32
    heading: Annotated[Array[Float32], DIRECTIONS]
    lane_gain: Float32  # how much nearer to its lane the item comes
    lane_distance: Float32  # afterwards
    mates_before: Float32  # visible items of its product next to it
    mates_after: Float32
    # A pick, or a vote.
    earliness: Float32  # 1 for the first slot, 1/2 for the second, ...
    stock: Float32
    team_size: Annotated[Array[Float32], MAX_TEAM]
    duration: Float32
    support: Float32
    own_vote: Float32


CONTEXT_WIDTH, OPTION_WIDTH = (struct.dtype.itemsize // 4 for struct in (Context, Option))
context_at, _option_at = viewer(Context), viewer(Option)

# Stored weights name this. Its end follows the fields; if their meaning changes, raise the version.
_FIELDS = repr([Context.dtype.descr, Option.dtype.descr])
FEATURE_LAYOUT = f"packed-v1-{zlib.crc32(_FIELDS.encode()):08x}"


@kernel
def _lane_offset(view: LocalView, product: int, row: int) -> float:
    """Rows from `row` to the product's lane, a line between two rows that follows from its id.

    Holders of one product who cannot see each other have nothing else by which to meet.
    """
    return product % max(1, view.rows - 1) + 0.5 - row


@kernel
def _describe(seen: SeenHand, own: SeenHand, out: Surroundings) -> None:
    out.holding, out.final, out.busy = seen.token != NONE, seen.final, seen.busy
    out.same_product = seen.token != NONE and seen.product == own.product


@kernel
def write_context(view: LocalView, out: Context) -> None:
    """Write the features of the robot whose view this is."""
    clear(out)
    _describe(view.own, view.own, out.own)
    if view.own.token != NONE:
        out.token[view.own.token % TOKEN_SLOTS] = 1.0
        out.lane = min(2.0, max(-2.0, _lane_offset(view, view.own.product, view.row))) / 2
    out.voting = view.vote != NONE
    out.row, out.column = view.row / max(1, view.rows - 1), view.column / max(1, view.columns - 1)
    out.edges[0], out.edges[1] = view.row == 0, view.column == view.columns - 1
    out.edges[2], out.edges[3] = view.row == view.rows - 1, view.column == 0
    for direction in range(DIRECTIONS):
        _describe(view.neighbours[direction], view.own, out.neighbours[direction])


@kernel
def _mates_around(view: LocalView, product: int, down: int, right: int, holder: int) -> int:
    """Neighbours, but for `holder`, with an item of `product` and next to the given place."""
    mates = 0
    for direction in range(DIRECTIONS):
        apart = max(abs(ROW_STEP[direction] - down), abs(COLUMN_STEP[direction] - right))
        if view.neighbours[direction].product == product and direction != holder and apart == 1:
            mates += 1
    return mates


@kernel
def _write_item(view: LocalView, item: SeenHand, from_row: int, to_row: int, out: Option) -> None:
    out.token[item.token % TOKEN_SLOTS], out.final = 1.0, item.final
    if not item.final:
        distance = abs(_lane_offset(view, item.product, to_row))
        out.lane_gain = abs(_lane_offset(view, item.product, from_row)) - distance
        out.lane_distance = min(3.0, distance - 0.5) / 3


@kernel
def _write_handoff(view: LocalView, direction: int, sending: bool, out: Option) -> None:
    down, right = ROW_STEP[direction], COLUMN_STEP[direction]
    item = view.own if sending else view.neighbours[direction]
    here = _mates_around(view, item.product, 0, 0, direction)
    there = _mates_around(view, item.product, down, right, direction)
    if sending:
        out.kind[SEND], out.heading[direction] = 1.0, 1.0
        out.mates_before, out.mates_after = here, there
        _write_item(view, item, view.row, view.row + down, out)
    else:
        out.kind[RECEIVE], out.heading[(direction + 4) % DIRECTIONS] = 1.0, 1.0
        out.mates_before, out.mates_after = there, here
        _write_item(view, item, view.row + down, view.row, out)


@kernel
def _write_pick(view: LocalView, slot: int, out: Option) -> None:
    offer = view.offers[slot]
    out.kind[PICK], out.earliness, out.stock = 1.0, 1 / (1 + slot), offer.stock
    out.heading[2 + min(1, max(-1, view.row - offer.shelf))] = 1.0  # north-east to south-east
    out.mates_after = _mates_around(view, offer.item.product, 0, 0, NONE)
    _write_item(view, offer.item, view.row, view.row, out)


@kernel
def _write_vote(view: LocalView, slot: int, out: Option) -> None:
    choice = view.choices[slot]
    out.kind[VOTE], out.earliness, out.team_size[choice.size - 1] = 1.0, 1 / (1 + slot), 1.0
    out.duration, out.support = min(3.0, choice.duration / 10), choice.support
    out.own_vote = choice.key == view.vote


@kernel
def _is_futile(view: LocalView, action: int) -> bool:
    """A handoff with a neighbour who is busy, or whose hand is as full or empty as its own."""
    if not actions.FIRST_SEND <= action < actions.FIRST_VOTE:
        return False
    partner = view.neighbours[(action - actions.FIRST_SEND) % DIRECTIONS]
    return partner.busy or (partner.token == NONE) == (view.own.token == NONE)


@kernel
def list_actions(view: LocalView, prune: bool, listed: NDArray[np.int64], start: int) -> int:
    """Put the legal actions into `listed` from `start` on, idle first. Returns where they end."""
    end = start
    for action in range(actions.FIRST_VOTE):
        if view.legal >> action & 1 and not (prune and _is_futile(view, action)):
            listed[end] = action
            end += 1
    for slot in range(view.choice_count):
        if view.choices[slot].legal:
            listed[end] = actions.FIRST_VOTE + slot
            end += 1
    return end


@kernel
def write_option(view: LocalView, action: int, table: NDArray[np.float32], row: int) -> None:
    """Write the features of one action into a row of `table`."""
    out = _option_at(table, row, 0)
    clear(out)
    if action >= actions.FIRST_VOTE:
        _write_vote(view, action - actions.FIRST_VOTE, out)
    elif action >= actions.FIRST_SEND:
        direction = (action - actions.FIRST_SEND) % DIRECTIONS
        _write_handoff(view, direction, action < actions.FIRST_RECEIVE, out)
    elif action >= actions.FIRST_PICK:
        _write_pick(view, action - actions.FIRST_PICK, out)
    else:
        out.kind[DELIVERY if action == actions.DELIVER else IDLING] = 1.0
