"""The memory of a route search: its labels, and a heap of those not yet expanded."""

import math

from assembly_suite.jit import Arena, Array, Struct, kernel, opener
from assemblygrid.actions import DIRECTIONS
from baselines.grid.planner.agenda import Job

POSES = DIRECTIONS + 1  # of a holder's arm: towards whoever passed it the item, or at its work
AT_WORK = DIRECTIONS


class Label(Struct):
    """One way to get the item this far."""

    job: Job  # the latest on that way; none if the label has no parent and the item was held
    has_job: bool
    parent: int
    stage: int  # operations done on the way
    holder: int
    state: int  # stands for the stage, the holder and its pose
    rent: float  # of the whole way
    cost: float


class Entry(Struct):
    priority: float
    label: int


class Outlook(Struct):
    """What lies ahead of an item at one stage of its leg."""

    partner: int  # the robot that waits with an input for the next join, or NONE
    work_before: float  # ticks of operations before that join
    cost_after: float  # from the start of that join, or else of the operations left, to delivery


class Frontier(Arena):
    label_count: int
    heap_size: int
    labels: Array[Label]
    heap: Array[Entry]
    least_costs: Array[float]  # by state; infinite between searches
    outlooks: Array[Outlook]  # by stage
    trail: Array[int]  # the labels of the route found, from its end


open_frontier = opener(Frontier)


@kernel
def _put(frontier: Frontier, place: int, priority: float, label: int) -> None:
    frontier.heap[place].priority, frontier.heap[place].label = priority, label


@kernel
def push(frontier: Frontier, priority: float) -> None:
    """Keep the label that has been written to the first unused row."""
    label, place = frontier.labels[frontier.label_count], frontier.heap_size
    frontier.least_costs[label.state] = label.cost
    while place > 0 and frontier.heap[(place - 1) >> 1].priority >= priority:
        above = frontier.heap[(place - 1) >> 1]
        _put(frontier, place, above.priority, above.label)
        place = (place - 1) >> 1
    _put(frontier, place, priority, frontier.label_count)
    frontier.heap_size += 1
    frontier.label_count += 1


@kernel
def pop(frontier: Frontier) -> int:
    heap, first = frontier.heap, frontier.heap[0].label
    frontier.heap_size -= 1
    size, place, child = frontier.heap_size, 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1].priority < heap[child].priority
        if heap[size].priority <= heap[child].priority:
            break
        _put(frontier, place, heap[child].priority, heap[child].label)
        place, child = child, 2 * child + 1
    _put(frontier, place, heap[size].priority, heap[size].label)
    return first


@kernel
def forget(frontier: Frontier) -> None:
    for row in range(frontier.label_count):
        frontier.least_costs[frontier.labels[row].state] = math.inf
    frontier.label_count = frontier.heap_size = 0
