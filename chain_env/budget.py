"""The error of a search that runs out of its budget, which says nothing about the puzzle."""

from typing import Any

from assembly_suite.errors import InputError


class SearchBudgetError(InputError):
    """A search stopped before it had an answer."""

    def __init__(self, budget: int, unit: str) -> None:
        super().__init__(
            f"The search used up its budget of {budget:,} {unit} without an answer. "
            "Raise the budget."
        )
        self.budget, self.unit = budget, unit

    def __reduce__(self) -> tuple[Any, ...]:
        return SearchBudgetError, (self.budget, self.unit)
