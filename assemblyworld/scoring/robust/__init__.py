"""A score of our own, which judges each part by its surface and is not misled by the others."""

from assemblyworld.scoring.robust.score import RobustScore, robust_score

__all__ = ["RobustScore", "robust_score"]
