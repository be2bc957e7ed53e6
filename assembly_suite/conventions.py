"""The arguments that the suite's environments take alike, and their checks."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from assembly_suite.errors import InputError, require_choice, require_integer

SMALLEST_IMAGE_SIDE, LARGEST_IMAGE_SIDE = 32, 4096

StepResult = tuple[Any, Any, bool, bool, dict[str, Any]]  # as `step` returns it


def check_render_mode(mode: str | None) -> str | None:
    """Return `mode` if it is None or "rgb_array"."""
    return None if mode is None else require_choice("render_mode", mode, ["rgb_array"])


def check_seed(seed: int | None) -> int | None:
    """Return `seed` if it is None or a whole number of at least 0."""
    return None if seed is None else require_integer("seed", seed, 0)


def check_options(
    options: Mapping[str, Any] | None,
    known: Sequence[str],
    ignore: Callable[[object], bool] = lambda key: False,
) -> Mapping[str, Any]:
    """Return the options of `reset`. A misspelt one would start the wrong episode, so it raises."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"options must be a mapping, not {type(options).__name__}.")
    for key in options or ():
        if not ignore(key):
            require_choice("reset option", key, known)
    return options or {}


def check_image_size(size: object) -> tuple[int, int]:
    """Return `size` as (height, width) if both are within the limits."""
    if not isinstance(size, Sequence) or len(size) != 2:
        raise InputError(f"image_size must be (height, width), not {size!r}.")
    height, width = (
        require_integer("Each side of image_size", side, SMALLEST_IMAGE_SIDE, LARGEST_IMAGE_SIDE)
        for side in size
    )
    return height, width


def require_flag(what: str, value: object) -> bool:
    """Return `value` as a bool if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be True or False, not {reprlib.repr(value)}.")
    return bool(value)


def require_padding(name: str, sizes: Mapping[str, tuple[object, object]]) -> None:
    """Refuse a task that does not fit the spaces, and name the keywords to raise.

    `sizes` gives, by keyword, its value and the least value that is no smaller and will do.
    """
    if raises := [f"{key}={enough}" for key, (given, enough) in sizes.items() if enough != given]:
        raise InputError(f"{name} does not fit the spaces. Pass {', '.join(raises)} to make.")


def check_own_file(keyword: str, is_custom: bool, pool_size: int | None, split: str) -> None:
    """Refuse a user's own task, given as `keyword`, unless the id is Custom and has no pool.

    The task would otherwise be played whatever split was asked for.
    """
    if not is_custom:
        raise InputError(f"{keyword}= is for the Custom ids only.")
    if pool_size is not None or split != "train":
        raise InputError(f"{keyword}= has no pool to size or split. Leave out pool_size and split.")
