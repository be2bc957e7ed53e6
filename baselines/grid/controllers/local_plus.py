"""`local_plus`. The rule is given one robot's view, the tick and the lanes, and never the world."""

from assembly_suite.jit import entry_point, kernel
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
from assemblygrid.batch.loops import Integers, Memory
from assemblygrid.observation.local import Choice, LocalView, Sighting, look, view_at
from assemblygrid.state import open_world
from assemblygrid.tables.cell import open_cell
from baselines.grid.controllers.lanes import HANDOFF_TICKS, Errand, Lanes, open_lanes
from baselines.grid.controllers.local import may, pick_for

# Ticks until a neighbour can receive, as tuned on validation instances.
SHORT_WAIT = 3  # it is busy with an item, which it is most likely passing on
LONG_WAIT = 12
ARRIVED = 20  # puts an item that stands on its goal behind those that want to move
SHUFFLE_INTERVAL = 16  # without memory, only the clock can break a stand-off


@entry_point
def act_in_lanes(
    cells: Memory, worlds: Memory, tables: Memory, scratch: Memory, actions: Integers
) -> None:
    cell, lanes, view = open_cell(cells, 0), open_lanes(tables, 0), view_at(scratch, 0, 0)
    for index in range(len(actions)):
        world = open_world(worlds, index)
        for robot in range(actions.shape[1]):
            look(cell, world, robot, view)
            actions[index, robot] = local_plus(lanes, view, world.t)


@kernel
def local_plus(lanes: Lanes, view: LocalView, t: int) -> int:
    slot = _best_vote(view)
    if slot != NONE and not _can_postpone(lanes, view, view.choices[slot]):
        return FIRST_VOTE + slot
    if view.own.busy or view.vote != NONE:
        return IDLE
    if view.own.token == NONE:
        return _pick_oldest(view) if may(view, FIRST_PICK) else _receive(lanes, view, t)
    if may(view, DELIVER):
        return DELIVER
    action = _send(lanes, view, t, slot != NONE)
    return FIRST_VOTE + slot if action == IDLE and slot != NONE else action


@kernel
def _best_vote(view: LocalView) -> int:
    """All members rank teams alike, so they agree within one tick."""
    best = NONE
    for slot in range(view.choice_count):
        choice = view.choices[slot]
        if choice.legal and (best == NONE or _rank(choice) < _rank(view.choices[best])):
            best = slot
    return best


@kernel
def _rank(choice: Choice) -> tuple[float, int, int, int]:
    return -choice.support, choice.duration, choice.size, choice.key


@kernel
def _can_postpone(lanes: Lanes, view: LocalView, choice: Choice) -> bool:
    """Solo work is kept for a wait, unless the arm is in place for it or a partner is near."""
    if lanes.mixed or view.vote != NONE or view.own.token == NONE:
        return False
    for slot in range(view.choice_count):
        if view.choices[slot].size > 1:
            return False
    for direction in range(DIRECTIONS):
        if view.neighbours[direction].product == view.own.product:
            return False
    return choice.duration > _errand(lanes, view.own).solo_ticks


@kernel
def _pick_oldest(view: LocalView) -> int:
    oldest = view.offers[0].item.product
    for slot in range(1, PICK_SLOTS):
        if may(view, FIRST_PICK + slot):
            oldest = min(oldest, view.offers[slot].item.product)
    return pick_for(view, oldest)


@kernel
def _here(view: LocalView) -> int:
    return view.row * view.columns + view.column


@kernel
def _beside(view: LocalView, direction: int) -> int:
    return _here(view) + ROW_STEP[direction] * view.columns + COLUMN_STEP[direction]


@kernel
def _errand_row(lanes: Lanes, item: Sighting) -> int:
    return len(lanes.errands) - 1 if item.final else item.token


@kernel
def _errand(lanes: Lanes, item: Sighting) -> Errand:
    return lanes.errands[_errand_row(lanes, item)]


@kernel
def _goal(lanes: Lanes, item: Sighting) -> int:
    return lanes.goals[item.product % lanes.goals.shape[0], _errand_row(lanes, item)]


@kernel
def _outward_detour(lanes: Lanes, view: LocalView, direction: int) -> int:
    """The ticks that this robot's item loses by going this way rather than the best."""
    goal, handoff = _goal(lanes, view.own), HANDOFF_TICKS[view.column % 2][direction]
    left = lanes.ticks_left
    return handoff + left[goal, _beside(view, direction)] - left[goal, _here(view)]


@kernel
def _inward_detour(lanes: Lanes, view: LocalView, direction: int) -> int:
    """The ticks that a neighbour's item loses by coming here."""
    goal, parity = _goal(lanes, view.neighbours[direction]), view.column + COLUMN_STEP[direction]
    handoff = HANDOFF_TICKS[parity % 2][(direction + DIRECTIONS // 2) % DIRECTIONS]
    left = lanes.ticks_left[goal, _beside(view, direction)]
    return handoff + lanes.ticks_left[goal, _here(view)] - left if left else ARRIVED


@kernel
def _shuffled(t: int, direction: int) -> int:
    """An order of the directions that changes from one shuffle to the next."""
    return (direction + 3 * (t // SHUFFLE_INTERVAL)) % DIRECTIONS


@kernel
def _receive(lanes: Lanes, view: LocalView, t: int) -> int:
    """Offer to take the item that is likeliest to be sent here, and of those the oldest."""
    action, least = IDLE, (0, 0)
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        if seen.token == NONE or seen.busy or not may(view, FIRST_RECEIVE + direction):
            continue
        cost = _inward_detour(lanes, view, direction), seen.product
        if t % SHUFFLE_INTERVAL == 0:
            cost = _shuffled(t, direction), seen.product
        if action == IDLE or cost < least:
            action, least = FIRST_RECEIVE + direction, cost
    return action


@kernel
def _send(lanes: Lanes, view: LocalView, t: int, has_work: bool) -> int:
    """Take the quickest way, or idle if that means waiting for a neighbour."""
    arrived = lanes.ticks_left[_goal(lanes, view.own), _here(view)] == 0
    if arrived and has_work:
        return IDLE
    wanders = t % SHUFFLE_INTERVAL == 0 and (lanes.mixed or (arrived and _is_stranded(lanes, view)))
    must_move = wanders or _is_in_the_way(lanes, view)
    if arrived and not must_move:
        return IDLE
    action, least = IDLE, NONE
    for direction in range(DIRECTIONS):
        wait = _wait_for(view.neighbours[direction])
        if not may(view, FIRST_SEND + direction) or (wait and must_move):
            continue
        cost = _shuffled(t, direction) if wanders else _outward_detour(lanes, view, direction)
        if least == NONE or cost + wait < least:
            action, least = IDLE if wait else FIRST_SEND + direction, cost + wait
    return action


@kernel
def _wait_for(seen: Sighting) -> int:
    if seen.token != NONE:
        return SHORT_WAIT if seen.busy else LONG_WAIT
    return LONG_WAIT if seen.busy else 0


@kernel
def _seniority(lanes: Lanes, item: Sighting) -> tuple[int, int]:
    return -item.product, _errand(lanes, item).joins


@kernel
def _is_in_the_way(lanes: Lanes, view: LocalView) -> bool:
    """Whether the best way of an older product, or of a part needed sooner, leads through here."""
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        if seen.token == NONE or seen.busy or _inward_detour(lanes, view, direction):
            continue
        if _seniority(lanes, seen) > _seniority(lanes, view.own):
            return True
    return False


@kernel
def _is_stranded(lanes: Lanes, view: LocalView) -> bool:
    """Whether no partner is awaited, so that it must be the place that prevents the next step."""
    joins = _errand(lanes, view.own).joins
    for direction in range(DIRECTIONS):
        seen = view.neighbours[direction]
        idle_part = seen.product == view.own.product and not seen.busy
        if idle_part and _errand(lanes, seen).joins == joins:
            return True
    return joins == 0
