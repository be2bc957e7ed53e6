"""What the suite's environments share. Importing it registers every environment id."""

from assembly_suite.errors import InputError
from assembly_suite.registry import Family, Instance, environment_ids, register_family
from assembly_suite.tools import Arguments
from assembly_suite.validation import Description

__version__ = "0.1.0"
__all__ = [
    "Arguments",
    "Description",
    "Family",
    "InputError",
    "Instance",
    "environment_ids",
    "register_family",
]
