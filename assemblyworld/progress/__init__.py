"""Progress: a quick, graded measure of how nearly every part lies on a target of its shape.

One rigid motion brings the whole assembly onto the target, and parts are matched to targets one
to one, as in the robust score. Surfaces are compared only once for each task, to find the equal
parts and their symmetries. After that a part is just a centroid and three axes.
"""

from assemblyworld.progress.goal import goal_of
from assemblyworld.progress.measure import measure_progress

__all__ = ["goal_of", "measure_progress"]
