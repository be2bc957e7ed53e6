"""Optional dependencies."""

from importlib.util import find_spec

from assembly_suite.errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the command that installs `extra`, unless all these modules are there."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f'This needs {module}. In the suite\'s folder, run: pip install ".[{extra}]"'
            )
