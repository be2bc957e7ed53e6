"""The training pools' generators."""

from dataclasses import dataclass, replace

from assembly_suite.pools import TaskGenerator
from assemblyworld.objects.catalogue import PART_COUNTS, generate
from assemblyworld.preparation import prepare
from assemblyworld.task import Task


@dataclass(frozen=True)
class _Draw:
    """Unlike a partial, it equals its own pickle, so a copied env finds the same pool."""

    domain: str
    difficulty: str
    fewest_parts: int

    def __call__(self, seed: int) -> Task | None:
        assembly = generate(self.domain, self.difficulty, seed)
        if len(assembly.parts) < self.fewest_parts:
            return None
        return replace(prepare(assembly), generated=True)


def family(domain: str, difficulty: str, fewest_parts: int = 1) -> TaskGenerator[Task]:
    """An object of too few parts is replaced, and the others keep their numbers in the pool."""
    fewest_parts = max(fewest_parts, PART_COUNTS[difficulty][0])  # so that equal pools are shared
    return TaskGenerator(f"{domain}-{difficulty}", _Draw(domain, difficulty, fewest_parts))
