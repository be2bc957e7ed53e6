"""Objects without end: seeded generators, the built-in benchmark and its variants."""

from assemblyworld.objects.built_in import benchmark, id_tests
from assemblyworld.objects.catalogue import generate, task_generator
from assemblyworld.objects.variants import FEWEST_TO_LOSE_ONE, VARIANTS, vary

__all__ = [
    "FEWEST_TO_LOSE_ONE",
    "VARIANTS",
    "benchmark",
    "generate",
    "id_tests",
    "task_generator",
    "vary",
]
