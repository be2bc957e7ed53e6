"""Scores of an assembly, and statistics over many."""

from assemblyworld.scoring.official import Score, score_poses, score_task

__all__ = ["Score", "score_poses", "score_task"]
