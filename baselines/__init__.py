"""What chooses actions, and what judges those who do."""

from baselines.controllers.reference import CONTROLLERS, Controller
from baselines.evaluation import Episode, evaluate
from baselines.intervals import Estimate, estimate_mean
from baselines.training.api import train
from baselines.training.result import Result

__all__ = [
    "CONTROLLERS",
    "Controller",
    "Episode",
    "Estimate",
    "Result",
    "estimate_mean",
    "evaluate",
    "train",
]
