"""The training pools' generators."""

import functools

from assembly_suite.pools import Family
from assemblyworld.objects.catalogue import DESIGNS, PART_COUNTS, generate
from assemblyworld.preparation import prepare
from assemblyworld.task import Task


def _draw(domain: str, difficulty: str, seed: int) -> Task:
    return prepare(generate(domain, difficulty, seed))


FAMILIES = {
    (domain, difficulty): Family(
        f"{domain}-{difficulty}", functools.partial(_draw, domain, difficulty)
    )
    for domain in DESIGNS
    for difficulty in PART_COUNTS
}
