"""Checks of the keywords that AssemblyWorld and CHAIN take alike."""

import reprlib
from collections.abc import Mapping

import numpy as np

from assembly_suite.errors import InputError


def require_flag(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be True or False, not {reprlib.repr(value)}.")
    return bool(value)


def require_padding(name: str, sizes: Mapping[str, tuple[object, object]]) -> None:
    """`sizes` gives, by keyword, its value and the least value that is no smaller and will do."""
    if raises := [f"{key}={enough}" for key, (given, enough) in sizes.items() if enough != given]:
        raise InputError(f"{name} does not fit the spaces. Pass {', '.join(raises)} to make.")


def check_own_file(keyword: str, is_custom: bool, pool_size: int | None, split: str) -> None:
    """`keyword` names a user's own task. It would be played whatever split was asked for."""
    if not is_custom:
        raise InputError(f"{keyword}= is for the Custom ids only.")
    if pool_size is not None or split != "train":
        raise InputError(f"{keyword}= has no pool to size or split. Leave out pool_size and split.")
