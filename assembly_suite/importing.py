"""Functions that users name as `module:function`."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from assembly_suite.errors import InputError


def import_function(target: str) -> Callable[..., Any]:
    """The function that `module:function` names. The module may lie in the current folder."""
    module_name, _, attribute = target.partition(":")
    if not all(part.isidentifier() for part in (*module_name.split("."), *attribute.split("."))):
        raise InputError(f"{target!r} is not module:function. For my/rule.py write my.rule:act.")
    if str(Path.cwd()) not in sys.path:  # a console command, unlike python -m, leaves it out
        sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports failed
        raise InputError(f"No module {module_name!r} is installed or in this folder.") from None
    function: Any = module
    for name in attribute.split("."):
        function = getattr(function, name, None)
    if not callable(function):
        raise InputError(f"The module {module_name} has no function {attribute!r}.")
    return cast(Callable[..., Any], function)
