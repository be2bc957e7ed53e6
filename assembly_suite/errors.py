"""Errors that a user can mend, and help in wording them."""

import difflib
import reprlib
from collections.abc import Collection
from numbers import Integral

MOST_CHOICES_LISTED = 12


class InputError(ValueError):
    """A file, setting or action is wrong. The message names the cause and the remedy."""


def suggest(name: object, known: Collection[str]) -> str:
    """Point from an unknown name to the nearest known one, or else list some."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    more = ", ..." if len(known) > MOST_CHOICES_LISTED else "."
    return f"Choose from {', '.join(list(known)[:MOST_CHOICES_LISTED])}{more}"


def require_choice(what: str, name: object, known: Collection[str]) -> str:
    """Return `name` if it is one of `known`."""
    if isinstance(name, str) and name in known:
        return name
    shown = repr(name[:80]) if isinstance(name, str) else reprlib.repr(name)
    raise InputError(f"Unknown {what} {shown}. {suggest(name, known)}")


def require_integer(what: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int if it is a whole number from `low` to `high` inclusive."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{what} must be a whole number {span}, not {reprlib.repr(value)}.")
