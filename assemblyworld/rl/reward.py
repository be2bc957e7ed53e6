"""The measure that the reward is the gain in."""

from assemblyworld.progress import goal_of, measure_progress
from assemblyworld.scene.memo import per_task
from assemblyworld.scene.state import Scene

_goal = per_task(goal_of)


def progress(scene: Scene) -> float:
    """From 0 to 1, which is for a perfect assembly wherever it stands."""
    return measure_progress(_goal(scene.task), scene.rotations, scene.poses[:, :3]).value
