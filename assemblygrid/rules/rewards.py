"""The authors' three rewards, and ours. None is part of an instance, or changes an episode."""

from assembly_suite.jit import kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.progress import take_progress
from assemblygrid.state import Events, World
from assemblygrid.tables.cell import COALITION_MILESTONE, LEGACY_SHAPED, PROGRESS, Cell


@kernel
def _milestones(events: Events) -> float:
    return (
        0.10 * events.progress
        + 2.0 * events.operations_started
        + 3.0 * events.operations_completed
        + 10.0 * events.deliveries
        - 0.25 * events.formation_failures
        - 0.05 * events.churn
        - 0.001
    )


@kernel
def private_bonus(cell: Cell, world: World, robot: int) -> float:
    """The milestone reward's pay for having had no vote before the tick, and one after it."""
    voting = cell.reward == COALITION_MILESTONE and world.robots[robot].vote != NONE
    return 0.05 if voting and world.arms[robot].first_vote_at == world.t - 1 else 0.0


@kernel
def pay(cell: Cell, world: World) -> None:
    shared, bonuses = world.events.value, 0.0
    if cell.reward == LEGACY_SHAPED:
        shared = shared - 0.1 * world.events.tardiness - 0.01 * world.wip
    elif cell.reward == COALITION_MILESTONE:
        shared += _milestones(world.events)
        for k in range(world.acting_count):
            bonuses += private_bonus(cell, world, world.acting[k])
    elif cell.reward == PROGRESS:
        shared = take_progress(cell, world)
    world.outcome.shared_reward = shared
    world.outcome.reward = shared + bonuses / len(world.robots)
