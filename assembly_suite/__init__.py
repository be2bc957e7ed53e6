"""What the suite's environments share. Importing it registers every environment id."""

from assembly_suite.errors import InputError
from assembly_suite.registry import (
    REGISTRY,
    Family,
    Instance,
    environment_ids,
    register_family,
    register_ids,
)

__version__ = "0.1.0"
__all__ = ["Family", "InputError", "Instance", "environment_ids", "register_family"]

register_ids(REGISTRY.values())
