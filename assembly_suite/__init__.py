"""What the suite's environments share. Importing it registers every environment id."""

from assembly_suite.errors import InputError
from assembly_suite.registry import environment_ids, register_all

__version__ = "0.1.0"
__all__ = ["InputError", "environment_ids"]

register_all()
