"""Scores of an assembly: the paper's, the anchor protocol's, our robust one, and progress."""

from assemblyworld.scoring.anchor import AnchorScore, anchor_score
from assemblyworld.scoring.official import Score, score_poses, score_task
from assemblyworld.scoring.robust import RobustScore, robust_score

__all__ = [
    "AnchorScore",
    "RobustScore",
    "Score",
    "anchor_score",
    "robust_score",
    "score_poses",
    "score_task",
]
