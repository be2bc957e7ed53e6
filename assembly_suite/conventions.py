"""The arguments that every environment of the suite takes alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from assembly_suite.errors import InputError, require_choice, require_integer

SMALLEST_IMAGE_SIDE, LARGEST_IMAGE_SIDE = 32, 4096


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else require_choice("render_mode", mode, ["rgb_array"])


def check_seed(seed: int | None) -> int | None:
    return None if seed is None else require_integer("seed", seed, 0)


def check_options(
    options: Mapping[str, Any] | None,
    known: Sequence[str],
    ignore: Callable[[object], bool] = lambda key: False,
) -> Mapping[str, Any]:
    """A misspelt option would silently start the wrong episode, so it is refused."""
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"options must be a mapping, not {type(options).__name__}.")
    for key in options or ():
        if not ignore(key):
            require_choice("reset option", key, known)
    return options or {}


def check_image_size(size: object) -> tuple[int, int]:
    if not isinstance(size, Sequence) or len(size) != 2:
        raise InputError(f"image_size must be (height, width), not {size!r}.")
    height, width = (
        require_integer("Each side of image_size", side, SMALLEST_IMAGE_SIDE, LARGEST_IMAGE_SIDE)
        for side in size
    )
    return height, width
