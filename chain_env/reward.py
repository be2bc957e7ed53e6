"""The reward of both environments: the change in one score, so that no loop of moves gains."""

from assembly_suite.jit import kernel

SOLVING_BONUS = 1.0


@kernel
def score(progress: float, solved: bool) -> float:
    """The score of a position: its progress, from 0 to 1, and a bonus if it is solved."""
    return progress + SOLVING_BONUS * solved
