"""Which operations finish a product, and in what order. Robots play no part in this."""

from dataclasses import dataclass, replace
from random import Random
from typing import Self

from assemblygrid.tables.cell import Cell


@dataclass(frozen=True)
class Work:
    """An operation, read once from the cell's tables. Tokens are rows of `Cell.tokens`."""

    row: int
    bit: int
    inputs: tuple[int, ...]
    holder_roles: tuple[int, ...]  # of each input, or NONE
    output: int
    predecessors: int
    groups: tuple[int, ...]
    rivals: int

    @classmethod
    def read(cls, cell: Cell, row: int) -> Self:
        operation = cell.operations[row]
        groups = range(operation.first_group, operation.first_group + operation.group_count)
        return cls(
            row,
            operation.bit,
            tuple(int(operation.inputs[k]) for k in range(operation.input_count)),
            tuple(int(operation.holder_roles[k]) for k in range(operation.input_count)),
            operation.output,
            operation.predecessors,
            tuple(cell.groups[group].members for group in groups),
            operation.rivals,
        )

    def may_follow(self, other: "Work") -> bool:
        return any(other.bit & bits for bits in (self.predecessors, *self.groups))


@dataclass(frozen=True)
class Progress:
    tokens: frozenset[int]  # in a hand, or still to be picked
    complete: int
    closed: int

    def allows(self, work: Work) -> bool:
        return (
            not work.bit & (self.complete | self.closed)
            and not work.predecessors & ~self.complete
            and all(group & self.complete for group in work.groups)
            and self.tokens.issuperset(work.inputs)
            and (work.output in work.inputs or work.output not in self.tokens)  # no second copy
        )

    def after(self, work: Work) -> Self:
        tokens = self.tokens.difference(work.inputs) | {work.output}
        complete, closed = self.complete | work.bit, self.closed | work.rivals
        return replace(self, tokens=tokens, complete=complete, closed=closed)


def draw_sequence(works: list[Work], start: Progress, final: int, rng: Random) -> list[Work] | None:
    """A random way to the final token, or None if this one ran into a dead end."""
    progress, sequence = start, []
    while final not in progress.tokens:
        allowed = [work for work in works if progress.allows(work)]
        if not allowed:
            return None
        sequence.append(rng.choice(allowed))
        progress = progress.after(sequence[-1])
    for work in sequence[::-1]:
        shorter = [other for other in sequence if other is not work]
        if _finishes(shorter, start, final):
            sequence = shorter
    return sequence


def _finishes(sequence: list[Work], progress: Progress, final: int) -> bool:
    for work in sequence:
        if not progress.allows(work):
            return False
        progress = progress.after(work)
    return final in progress.tokens
