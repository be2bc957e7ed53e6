"""Arguments and replies as a recording holds them, and what counts as the same reply."""

import math
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.tools import Reply

MAX_DEPTH = 32  # of nested arguments
TOLERANCE = 1e-6  # platforms differ in the last digits


def plain(value: Any, strict: bool = False, depth: int = 0) -> Any:
    """A copy made of JSON's types. What JSON cannot hold becomes text, unless `strict`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return str(Path(value).absolute())
    if isinstance(value, Mapping) and depth < MAX_DEPTH:
        return {str(key): plain(entry, strict, depth + 1) for key, entry in value.items()}
    if isinstance(value, list | tuple) and depth < MAX_DEPTH:
        return [plain(entry, strict, depth + 1) for entry in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if strict:
        raise InputError(f"{reprlib.repr(value)} cannot be recorded. Give a path or plain data.")
    return reprlib.repr(value)


def without_images(reply: Reply) -> Reply:
    """A copy of a reply, in which the image blocks of `content` have lost their `data`."""
    copy: Reply = plain(reply)
    for block in copy.get("content", ()):
        if isinstance(block, dict) and block.get("type") == "image":
            block.pop("data", None)
    return copy


def difference(old: Any, new: Any, where: str) -> str | None:
    """The first place where two replies differ, in words."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        # Wording may improve, and codes may not change. Beside a `code`, `error` is wording.
        wording = ("message", "error") if "code" in old else ("message",)
        pairs = [(old[key], new[key], f"{where}.{key}") for key in old if key not in wording]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(old[k], new[k], f"{where}[{k}]") for k in range(len(old))]
    elif old == new or (
        isinstance(old, float)
        and isinstance(new, float)
        and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    ):
        return None
    else:
        return f"{where} was {reprlib.repr(old)} and is now {reprlib.repr(new)}"
    return next(filter(None, (difference(*pair) for pair in pairs)), None)
