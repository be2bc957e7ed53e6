"""Objects without end: seeded generators, the built-in benchmark and its variants."""

from assemblyworld.objects.built_in import benchmark, id_tests
from assemblyworld.objects.catalogue import generate
from assemblyworld.objects.families import family
from assemblyworld.objects.variants import FEWEST_TO_LOSE_ONE, VARIANTS, vary

__all__ = ["FEWEST_TO_LOSE_ONE", "VARIANTS", "benchmark", "family", "generate", "id_tests", "vary"]
