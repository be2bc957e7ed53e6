"""Both families' rewards are changes in one score, so undoing a move takes back what it paid."""

from assembly_suite.jit import kernel

SOLVING_BONUS = 1.0


@kernel
def score(progress: float, solved: bool) -> float:
    return progress + SOLVING_BONUS * solved
