"""AssemblyWorld: assemble rigid parts from rendered views by editing their poses.

Importing this package registers the ids, for `gymnasium.make("AssemblyWorld-Furniture-easy-v1")`.
"""

from assembly_suite.recording import Recorder
from assemblyworld.scoring import score_poses
from assemblyworld.sources import tasks

__all__ = ["Recorder", "score_poses", "tasks"]
