"""Objects without end: seeded generators, the built-in benchmark and its variants."""

from assemblyworld.objects.catalogue import generate
from assemblyworld.objects.families import FAMILIES

__all__ = ["FAMILIES", "generate"]
