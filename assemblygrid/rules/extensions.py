"""Rules that no official scenario uses: skills, failed activities, lost stock and breakdowns.

All their chance events are drawn from the execution stream.
"""

from assembly_suite.jit import kernel
from assemblygrid.actions import NONE
from assemblygrid.rules.products import is_live
from assemblygrid.rules.stream import draw_event
from assemblygrid.state import HANDOFF, OPERATION, PICK, Activity, World
from assemblygrid.tables.cell import (
    DELIVER_SKILL,
    DOWN,
    FOREIGN_SKILL,
    FREE,
    HANDOFF_SKILL,
    PICK_SKILL,
    Cell,
)


@kernel
def is_skilled(cell: Cell, world: World, robot: int, skill: int) -> bool:
    """Whether a robot is good enough at a skill. It always is in a cell without skills."""
    return not cell.needs_skills or world.skills[robot, skill] >= cell.skill_threshold


@kernel
def learn_from(cell: Cell, world: World, activity: Activity) -> None:
    """Move each member's level towards 1, or after a failure towards 0."""
    goal = 0.0 if activity.will_fail else 1.0
    for k in range(activity.size):
        move, skill = activity.moves[k], DELIVER_SKILL
        if activity.kind == OPERATION:
            skill = cell.roles[move.role].skill
        elif activity.kind == HANDOFF:
            skill = HANDOFF_SKILL
        elif activity.kind == PICK:
            skill = PICK_SKILL
        if skill != FOREIGN_SKILL:  # usable only at a threshold of 0, where no level matters
            level = world.skills[move.robot, skill]
            level += cell.learning_rate * (goal - level)
            world.skills[move.robot, skill] = min(1.0, max(0.0, level))


@kernel
def draw_failure(cell: Cell, world: World, activity: Activity) -> bool:
    """Whether an activity that starts now will fail."""
    passing = activity.kind == HANDOFF
    chance = cell.handoff_failure_chance if passing else cell.operation_failure_chance
    return draw_event(world.execution[0], chance)


@kernel
def undo_claims(cell: Cell, world: World, activity: Activity) -> None:
    """Give back what a failed activity claimed.

    A failed activity leaves every item where it was, and may be tried again.
    """
    world.totals.failures[activity.kind] += 1
    product, live = world.products[activity.item.slot], is_live(world, activity.item)
    if activity.kind == PICK:
        world.stock[activity.bin] = min(cell.shelf_cap, world.stock[activity.bin] + 1)
        if live:
            product.claimed &= ~cell.tokens[activity.item.token].bit
    elif activity.kind == OPERATION and live:  # its rivals stay closed
        product.running &= ~cell.operations[activity.operation].bit


@kernel
def lose_stock(cell: Cell, world: World) -> None:
    """Take a unit from each bin, by chance."""
    for row in cell.bins_by_shelf:
        if world.stock[row] > 0 and draw_event(world.execution[0], cell.stock_loss_chance):
            world.stock[row] -= 1


@kernel
def break_and_repair(cell: Cell, world: World) -> None:
    """Repair the robots that are due, and break others by chance.

    Only a free robot without a vote breaks down, and one may do so as soon as it is repaired.
    """
    world.down_count = 0
    for index in range(len(world.robots)):
        robot, arm = world.robots[index], world.arms[index]
        if robot.task == DOWN and arm.repaired_at == world.t:
            robot.task = FREE
        exposed = robot.task == FREE and robot.vote == NONE
        if exposed and draw_event(world.execution[0], cell.breakdown_chance):
            world.totals.breakdowns += 1
            if cell.repair_duration > 0:
                robot.task, arm.repaired_at = DOWN, world.t + cell.repair_duration
        world.down_count += robot.task == DOWN
