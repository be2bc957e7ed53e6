"""What `assembly run` does alike for every environment."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from rich.table import Table
from rich.text import Text

from assembly_suite.animation import require_gif
from assembly_suite.errors import InputError
from assembly_suite.recording import safe_name
from assembly_suite.terminal import tracked, wide_console
from assembly_suite.writing import check_destination
from baselines.intervals import Estimate
from baselines.results import Scored, summarize

T = TypeVar("T")
Columns = Mapping[str, tuple[str, int]]  # metric: heading, decimals


@dataclass(frozen=True)
class Request:
    policies: list[str]
    instances: str
    seed: int
    json_file: Path | None
    records: Path | None
    video: Path | None
    overwrite: bool

    def check_outputs(self) -> None:
        paths = [path for path in (self.json_file, self.records, self.video) if path]
        for path in paths:
            check_destination(path, self.overwrite)
        if len({path.resolve() for path in paths}) < len(paths):
            raise InputError("--json, --records and --video each need a file of their own.")
        if self.video:
            require_gif(self.video)


def recording_paths(
    folder: Path, policies: Sequence[str], labels: Sequence[str | int], overwrite: bool
) -> dict[tuple[str, str | int], Path]:
    """Where each policy's episode on each instance goes, if all of them can be written."""
    paths = {
        (policy, label): folder / safe_name(policy) / f"{safe_name(str(label))}.jsonl"
        for policy in policies
        for label in labels
    }
    for place, count in Counter(str(path).casefold() for path in paths.values()).items():
        if count > 1:
            raise InputError(f"--recordings: {count} episodes would share {place}. Run them apart.")
    for path in paths.values():
        check_destination(path, overwrite)
    return paths


def with_progress(episodes: Iterable[T], name: str, total: int) -> list[T]:
    return list(tracked(episodes, name, total))


def print_table(title: str, columns: Columns, played: Mapping[str, Sequence[Scored]]) -> None:
    table = Table(box=None, pad_edge=False)
    table.add_column("policy", overflow="fold")
    for heading, _ in columns.values():
        table.add_column(heading, justify="right", overflow="fold")
    for name, episodes in played.items():
        summary = summarize(episodes)
        figures = (_format(summary[key], decimals) for key, (_, decimals) in columns.items())
        table.add_row(Text(name), *figures)
    print(f"{title}: means with 95% intervals")
    wide_console().print(table)


def _format(estimate: Estimate, decimals: int) -> str:
    figures = (value for value in (estimate.mean, estimate.half_width) if value is not None)
    return " ± ".join(f"{value:.{decimals}f}" for value in figures) or "-"
