"""Values as people and models type them."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any


def read_literal(text: str) -> Any:
    """JSON, Python's way of writing it, or else the text itself. YAML would take 010 for eight."""
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(text)
    return text
