"""Say how two stored descriptions differ."""

import reprlib
from collections.abc import Mapping
from typing import Any


def difference(first: Mapping[str, Any], second: Mapping[str, Any]) -> str | None:
    """Name the first entry, at any depth, in which two mappings differ."""
    for key in {**first, **second}:
        one, other = first.get(key), second.get(key)
        if isinstance(one, Mapping) and isinstance(other, Mapping):
            if inner := difference(one, other):
                return f"{key}.{inner}"
        elif one != other:
            return f"{key} ({reprlib.repr(one)} against {reprlib.repr(other)})"
    return None
