"""The training pools' generators."""

from dataclasses import dataclass

from assembly_suite.pools import Family
from assemblyworld.objects.catalogue import DESIGNS, PART_COUNTS, generate
from assemblyworld.preparation import prepare
from assemblyworld.task import Task


@dataclass(frozen=True)
class _Draw:
    """Unlike a partial, it equals its own pickle, so a copied env finds the same pool."""

    domain: str
    difficulty: str

    def __call__(self, seed: int) -> Task:
        return prepare(generate(self.domain, self.difficulty, seed))


FAMILIES = {
    (domain, difficulty): Family(f"{domain}-{difficulty}", _Draw(domain, difficulty))
    for domain in DESIGNS
    for difficulty in PART_COUNTS
}
