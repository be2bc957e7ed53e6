"""Skills: what a robot is good enough at, and how it learns from success and failure."""

from assembly_suite.jit import kernel
from assemblygrid.state import HANDOFF, OPERATION, PICK, Activity, World
from assemblygrid.tables.cell import DELIVER_SKILL, FOREIGN_SKILL, HANDOFF_SKILL, PICK_SKILL, Cell


@kernel
def is_skilled(cell: Cell, world: World, robot: int, skill: int) -> bool:
    """Always true in a cell without skills."""
    return not cell.needs_skills or world.skills[robot, skill] >= cell.skill_threshold


@kernel
def learn_from(cell: Cell, world: World, activity: Activity) -> None:
    """Move each member's level towards 1, or after a failure towards 0."""
    goal = 0.0 if activity.doomed else 1.0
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
