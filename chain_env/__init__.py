"""CHAIN: voxel stacking and interlocking puzzles.

Importing this package registers the ids, for `gymnasium.make("CHAIN-Stacking-hard-v1")`.
"""

from assembly_suite.recording import Recorder
from chain_env.budget import SearchBudgetError
from chain_env.catalogue import levels
from chain_env.interlock.solver import analyse_burr
from chain_env.stacking.packing import count_packings

__all__ = ["Recorder", "SearchBudgetError", "analyse_burr", "count_packings", "levels"]
