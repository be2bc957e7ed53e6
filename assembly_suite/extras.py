"""Optional dependencies."""

import json
from importlib.metadata import distributions
from importlib.util import find_spec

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
