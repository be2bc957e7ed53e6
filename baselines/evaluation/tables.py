"""Tables, for a terminal or as Markdown. Names from users' files stay text in both."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import rich.table
from rich.text import Text

from assembly_suite.terminal import printable, wide_console
from baselines.evaluation.statistics import Estimate

Columns = Mapping[str, tuple[str, str]]  # a figure's key, with its heading and its format
Rows = Iterable[tuple[list[str], Mapping[str, Any]]]  # the names at the left, and the figures

ABSENT = "-"
_SIGNS = {  # before a figure whose cost is only bounded
    "dollars": {"at most": "≤ ", "at least": "≥ ", "about": "≈ "},
    "solved_per_dollar": {"at most": "≥ ", "at least": "≤ ", "about": "≈ "},
}
# An underscore within a word, as in parallel_aware, is not markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Table:
    """A table of text. Its first `name_columns` hold names, and the rest figures."""

    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]
    name_columns: int = 1


def tabulate(title: str, caption: str, names: list[str], columns: Columns, rows: Rows) -> Table:
    """A table that is read off figures. A figure is a number, or a mean with its interval."""
    cells = [
        [*left, *(_cell(figures, key, form) for key, (_, form) in columns.items())]
        for left, figures in rows
    ]
    headings = [*names, *(heading for heading, _ in columns.values())]
    return Table(title, caption, headings, cells, name_columns=len(names))


def _cell(figures: Mapping[str, Any], key: str, form: str) -> str:
    if (value := figures.get(key)) is None:
        return ABSENT
    if key in ("levels", "tasks") and figures.get("expected"):
        return f"{value:,} of {figures['expected']:,}"
    if key == "dollars" and 0 < value < 0.1:
        form = ".2g"
    if not isinstance(value, Mapping):
        return _SIGNS.get(key, {}).get(figures.get("dollars_are", ""), "") + format(value, form)
    interval = "" if value["low"] is None else f" [{value['low']:{form}}, {value['high']:{form}}]"
    return format(value["mean"], form) + interval


def count_columns(*keys: str) -> dict[str, tuple[str, str]]:
    """Columns of whole numbers, headed by their keys."""
    return {key: (key.replace("_", " "), ",") for key in keys}


def format_estimate(estimate: Estimate, decimals: int) -> str:
    """A mean, with the half-width of its interval if it has one."""
    figures = (value for value in (estimate.mean, estimate.half_width) if value is not None)
    return " ± ".join(f"{value:.{decimals}f}" for value in figures) or ABSENT


def print_tables(tables: Sequence[Table], headline: str = "", notes: Sequence[str] = ()) -> None:
    """Print tables between a headline and notes, which come last to stay on the screen."""
    console = wide_console()
    blocks: list[list[Any]] = [[_text(headline)]] if headline else []
    for table in tables:
        title = _text(table.title)
        title.stylize("bold")
        blocks.append([title, _text(table.caption), _for_terminal(table)])
    blocks += [[_text(f"Note: {note}") for note in notes]] if notes else []
    for number, block in enumerate(blocks):
        if number:
            console.print()
        for line in block:
            console.print(line)


def as_markdown(title: str, headline: str, tables: list[Table], notes: list[str]) -> str:
    """A page of Markdown with the notes and then the tables."""
    blocks = [f"# {title}", _escape(headline)]
    blocks += [f"**Note.** {_escape(note)}" for note in notes]
    for table in tables:
        blocks += [f"## {_escape(table.title)}", _escape(table.caption), _for_markdown(table)]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> Text:
    return Text(printable(text))


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _for_terminal(table: Table) -> rich.table.Table:
    shown = rich.table.Table(box=None, pad_edge=False)
    for column, heading in enumerate(table.headings):
        is_name = column < table.name_columns
        shown.add_column(_text(heading), justify="left" if is_name else "right", overflow="fold")
    for row in table.rows:
        shown.add_row(*map(_text, row))
    return shown


def _for_markdown(table: Table) -> str:
    rule = "|---" * table.name_columns + "|---:" * (len(table.headings) - table.name_columns) + "|"
    return "\n".join([_line(table.headings), rule, *map(_line, table.rows)])


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escape, cells))} |"
