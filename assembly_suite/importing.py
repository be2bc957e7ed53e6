"""Import what may be absent: optional dependencies, and users' `module:function`."""

import importlib
import json
import sys
from collections.abc import Callable
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from assembly_suite.errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the command that installs `extra`, unless all these modules are there."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f"This needs {module}. {_how_to_install(extra)}")


def _how_to_install(extra: str) -> str:
    """From where this copy came. The suite is not on PyPI, so its bare name is no remedy."""
    records = (each.read_text("direct_url.json") for each in distributions(name="assembly-suite"))
    origin = json.loads(next(records, None) or "{}")
    if checkout := origin.get("vcs_info"):
        place = origin["url"].replace("file:///", "file://localhost/")  # an old pip needs a host
        url = f"{checkout['vcs']}+{place}@{checkout['commit_id']}"
    elif "archive_info" in origin:
        url = origin["url"]
    else:
        return f'In the suite\'s folder, run: pip install ".[{extra}]"'
    return f'Run: pip install "assembly-suite[{extra}] @ {url}"'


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
