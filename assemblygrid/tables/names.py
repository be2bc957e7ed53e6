"""The names of a cell, and how they become numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from assemblygrid.description.blueprint import Blueprint
from assemblygrid.tables.cell import LOGISTIC_TASKS

HASH_BASE = 131
HASH_MODULUS = 1009


@dataclass(frozen=True)
class Names:
    """What the numbers in a cell's tables stand for."""

    agents: list[str]
    recipes: list[str]
    token_names: list[str]  # distinct and sorted, as are the next two
    operation_names: list[str]
    role_names: list[str]
    tasks: list[str]
    tokens: list[tuple[str, str]]  # (recipe, token) of each row of `Cell.tokens`
    operations: list[tuple[str, str]]  # (recipe, id) of each row of `Cell.operations`

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self:
        """Collect the names of a cell."""
        recipes = blueprint.recipes
        steps = [step for recipe in recipes for step in recipe.operations]
        tokens = [(recipe.id, token) for recipe in recipes for token in recipe.tokens]
        roles = {role for step in steps for role in step.all_roles}
        rows, columns = range(blueprint.config.M), range(blueprint.config.N)
        return cls(
            agents=[f"r{row}_c{column}" for row in rows for column in columns],
            recipes=[recipe.id for recipe in recipes],
            token_names=sorted({token for _, token in tokens}),
            operation_names=sorted({step.id for step in steps}),
            role_names=sorted(roles),
            tasks=[*LOGISTIC_TASKS, *sorted({step.kind for step in steps})],
            tokens=tokens,
            operations=[
                (recipe.id, name) for recipe in recipes for name in sorted(recipe.precedence)
            ],
        )


def text_hash(text: str) -> int:
    """The paper's hash of a name."""
    value = 0
    for character in text:
        value = (value * HASH_BASE + ord(character)) % HASH_MODULUS
    return value


def suffix(text: str) -> dict[str, int]:
    """The `Suffix` that appends a text to a hash."""
    return {"scale": pow(HASH_BASE, len(text), HASH_MODULUS), "offset": text_hash(text)}


def label(text: str, place: int, among: Sequence[object]) -> dict[str, float]:
    """The `Label` of the name at index `place`. Place -1 is the empty name."""
    return {"code": text_hash(text) / (HASH_MODULUS - 1), "ordinal": (place + 1) / len(among)}


def text_ranks(texts: Iterable[str]) -> list[int]:
    """The place of each text in code point order. Keys sort as text, so 10 comes before 9."""
    listed = list(texts)
    rank = {text: place for place, text in enumerate(sorted(listed))}
    return [rank[text] for text in listed]


def team_text(members: Iterable[int], columns: int) -> str:
    """A team as the authors' keys spell it, such as "0,0;0,1"."""
    return ";".join(f"{member // columns},{member % columns}" for member in members)
