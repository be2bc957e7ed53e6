"""The exact solver of interlocking puzzles: Cutler's method, searched breadth first."""

from chain_env.interlock.solver.analysis import (
    DEFAULT_BUDGET,
    MAX_BUDGET,
    Analysis,
    analyse_burr,
    check_lock,
)

__all__ = ["DEFAULT_BUDGET", "MAX_BUDGET", "Analysis", "analyse_burr", "check_lock"]
