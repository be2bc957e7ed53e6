"""The local rules. They are given one robot's view and an atlas, and never the world."""

from assembly_suite.jit import kernel
from assemblygrid.actions import (
    COLUMN_STEP,
    DELIVER,
    DIRECTIONS,
    FIRST_PICK,
    FIRST_RECEIVE,
    FIRST_SEND,
    FIRST_VOTE,
    IDLE,
    NONE,
    PICK_SLOTS,
    ROW_STEP,
)
from assemblygrid.observation.local import Choice, LocalView
from baselines.grid.controllers.atlas import Atlas, Place, goal_of, hops


@kernel
def base_rule(atlas: Atlas, view: LocalView, avoid_crowds: bool) -> int:
    """Greedy; with `avoid_crowds`, Parallel-aware."""
    if view.vote != NONE:
        return _review_vote(view)
    if view.choice_count:
        return FIRST_VOTE
    if view.own.token == NONE:
        if may(view, FIRST_PICK):
            return pick_for(view, view.offers[0].item.product)
        return _receive(atlas, view)
    return DELIVER if may(view, DELIVER) else _send(atlas, view, avoid_crowds)


@kernel
def pick_for(view: LocalView, product: int) -> int:
    """Pick the product's raw token that its recipe lists first. The slots go by name instead."""
    best = NONE
    for slot in range(PICK_SLOTS):
        offer = view.offers[slot]
        wanted = may(view, FIRST_PICK + slot) and offer.item.product == product
        if wanted and (best == NONE or offer.rank < view.offers[best].rank):
            best = slot
    return FIRST_PICK + best


@kernel
def quickest_vote(view: LocalView) -> int:
    """Geometry-aware's vote: the best supported, then the quickest, then the easiest to reach."""
    best = NONE
    for slot in range(view.choice_count):
        choice = view.choices[slot]
        if choice.legal and (
            best == NONE or _by_geometry(choice) < _by_geometry(view.choices[best])
        ):
            best = slot
    return best


@kernel
def _by_geometry(choice: Choice) -> tuple[float, int, float, int]:
    return -choice.support, choice.duration, -choice.reach_margin, choice.key


@kernel
def _by_support(choice: Choice) -> tuple[float, int, int]:
    return choice.support, -choice.duration, choice.key


@kernel
def legal_slot(view: LocalView, key: int) -> int:
    for slot in range(view.choice_count):
        if view.choices[slot].key == key and view.choices[slot].legal:
            return slot
    return NONE


@kernel
def _review_vote(view: LocalView) -> int:
    """Stay with the vote, unless there is a choice and another candidate is better supported."""
    own, top, legal_count = legal_slot(view, view.vote), NONE, 0
    for slot in range(view.choice_count):
        choice = view.choices[slot]
        if choice.legal:
            legal_count += 1
            if top == NONE or _by_support(choice) > _by_support(view.choices[top]):
                top = slot
    if legal_count > 1 and (own == NONE or view.choices[top].support > view.choices[own].support):
        return FIRST_VOTE + top
    return IDLE if own == NONE else FIRST_VOTE + own


@kernel
def may(view: LocalView, action: int) -> bool:
    return bool(view.legal >> action & 1)


@kernel
def _towards(view: LocalView, direction: int) -> Place:
    return view.row + ROW_STEP[direction], view.column + COLUMN_STEP[direction]


@kernel
def _receive(atlas: Atlas, view: LocalView) -> int:
    """Offer to take the item that this robot would bring nearest to its goal."""
    action, fewest = IDLE, 0
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        if seen.token == NONE or seen.busy or not may(view, FIRST_RECEIVE + direction):
            continue
        holder = _towards(view, direction)
        goal = goal_of(atlas, seen, holder)
        left = hops(atlas, (view.row, view.column), goal)
        if left < hops(atlas, holder, goal) and (action == IDLE or left < fewest):
            action, fewest = FIRST_RECEIVE + direction, left
    return action


@kernel
def _crowding(atlas: Atlas, view: LocalView, receiver: Place) -> int:
    """How busy and how loaded the neighbours are that this robot shares with the receiver."""
    crowding = 0
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        if seen.present and hops(atlas, _towards(view, direction), receiver) == 1:
            crowding += int(seen.busy) + int(seen.token != NONE)
    return crowding


@kernel
def _send(atlas: Atlas, view: LocalView, avoid_crowds: bool) -> int:
    """Pass the item nearer to its goal. It never steps aside, so items can block each other."""
    here = (view.row, view.column)
    goal = goal_of(atlas, view.own, here)
    action, best = IDLE, (0, 0, 0, 0)
    for direction in range(DIRECTIONS):
        seen, receiver = view.neighbours[direction], _towards(view, direction)
        if seen.token != NONE or seen.busy or not may(view, FIRST_SEND + direction):
            continue
        left = hops(atlas, receiver, goal)
        crowding = _crowding(atlas, view, receiver) if avoid_crowds else 0
        rank = (left, crowding, -COLUMN_STEP[direction], abs(ROW_STEP[direction]))
        if left < hops(atlas, here, goal) and (action == IDLE or rank < best):
            action, best = FIRST_SEND + direction, rank
    return action
