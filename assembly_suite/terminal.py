"""What commands show on a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

T = TypeVar("T")

PIPE_WIDTH = 1000


def wide_console() -> Console:
    """The standard output, on which nothing is folded or cut where there is no screen to fit."""
    console = Console()
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    return console


def printable(text: str) -> str:
    """Spell out line breaks and terminal controls."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 part" or "1,200 parts"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tracked(work: Iterable[T], name: str, total: int | None = None) -> Iterable[T]:
    """Show a bar while `work` is gone through, and nothing in a pipe."""
    console = Console(stderr=True)
    if not console.is_terminal:
        return work
    return track(work, escape(printable(name)), total, console=console, transient=True)
