"""What chooses actions, and what judges those who do."""

from baselines.controllers.reference import CONTROLLERS, Controller
from baselines.evaluation import Episode, evaluate
from baselines.intervals import Estimate, estimate_mean

__all__ = ["CONTROLLERS", "Controller", "Episode", "Estimate", "estimate_mean", "evaluate"]
