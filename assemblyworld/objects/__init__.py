"""Objects without end: seeded generators, the built-in benchmark and its variants."""

from assemblyworld.objects.built_in import benchmark
from assemblyworld.objects.catalogue import generate
from assemblyworld.objects.families import FAMILIES
from assemblyworld.objects.variants import VARIANTS, vary

__all__ = ["FAMILIES", "VARIANTS", "benchmark", "generate", "vary"]
