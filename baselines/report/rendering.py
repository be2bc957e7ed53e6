"""Set a report's text for a terminal, or as Markdown. Names from records stay text in both."""

import re
from collections.abc import Iterable

import rich.table
from rich.text import Text

from assembly_suite.terminal import printable, wide_console
from baselines.report.tables import Table

# An underscore within a word, as in parallel_aware, is not markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def print_report(headline: str, tables: list[Table], notes: list[str]) -> None:
    console = wide_console()
    console.print(_text(headline))
    for table in tables:
        console.print()
        console.print(_text(table.title), style="bold")
        console.print(_text(table.caption))
        console.print(_for_terminal(table))
    console.print()
    for note in notes:  # last, where they stay on the screen
        console.print(_text(f"Note: {note}"))


def as_markdown(title: str, headline: str, tables: list[Table], notes: list[str]) -> str:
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
