"""Scores as tables for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from assembly_suite.terminal import printable
from baselines.world.statistics import Comparison

Row = dict[str, Any]

_FIGURES = {"SCD": ".3f", "PA": ".3f", "SR": ".3g", "SRa": ".3g"}
_FIGURES |= {"robust_pa": ".3f", "robust_sr": ".3g"}
_ANCHOR = {"PA": ".3f", "RE": ".2f", "TE": ".2f", "CD": ".3f"}


def describe_report(report: Row) -> str:
    rows = report["results"]
    names = [{"task": f"{row['block']}/{row['sample_id']}"} for row in rows]
    sections = [_table(name | _figures(row) for name, row in zip(names, rows, strict=True))]
    if len(rows) > 1:
        sections += [*_summaries(report), *_notes(report)]
    elif rows[0]["status"] == "scored":
        sections.append(_table(_part(part, rows[0].get("robust")) for part in rows[0]["parts"]))
    sections += [
        f"Not scored, so PA and SR are 0: {printable(row['error'])}"
        for row in rows
        if "error" in row
    ]
    return "\n\n".join(sections)


def describe_comparisons(comparisons: Sequence[Comparison]) -> str:
    return _table(
        {
            "systems": f"{each.first} minus {each.second}",
            "metric": _heading(each.metric),
            "difference": _interval(*each.difference),
            "p": f"{each.p_value:.4g}",
            "Holm p": f"{each.holm_p_value:.4g}",
        }
        for each in comparisons
    )


def _heading(figure: str) -> str:
    """A key as a table shows it: robust_pa is robust PA."""
    kind, _, name = figure.rpartition("_")
    return f"{kind} {name.upper() if name.islower() else name}".strip()


def _figures(row: Row) -> dict[str, str]:
    cells = {
        _heading(k): format(row[k], form) for k, form in _FIGURES.items() if row[k] is not None
    }
    if "anchor" in row:
        cells |= {f"anchor {k}": format(row["anchor"][k], form) for k, form in _ANCHOR.items()}
    return cells


def _summaries(report: Row) -> Iterator[str]:
    """A table for each benchmark, and one for the tasks that belong to none."""
    blocks = {block["block"]: block for block in report["blocks"]}
    for benchmark in report["benchmarks"]:
        own = [blocks.pop(name) for name in benchmark["blocks"] if name in blocks]
        yield _table(
            {"block": b["block"], "attempted": f"{b['attempted']} of {b['expected']}"} | _figures(b)
            for b in own
        )
        yield _overall(benchmark)
    if blocks:
        yield _table(
            {"in no benchmark": name, "tasks": str(block["attempted"])} | _figures(block)
            for name, block in blocks.items()
        )


def _part(part: Row, robust: Row | None) -> dict[str, str]:
    name = part["part_id"]
    cells = {"part": name, "target": part["target_part_id"], "chamfer": f"{part['chamfer']:.5f}"}
    cells["class"] = part["failure_class"]
    if robust is not None:
        faults = [fault for fault in ("interpenetrating", "floating") if name in robust[fault]]
        cells["robust"] = ", ".join(
            ["placed" if name in robust["placed"] else "misplaced", *faults]
        )
    return cells


def _overall(benchmark: Row) -> str:
    played = f"Played {benchmark['attempted']} of {benchmark['expected']} tasks"
    if benchmark["unfinished"]:
        played += f", {benchmark['unfinished']} of them unfinished"
    if benchmark["overall"] is None:
        return f"{played}. An overall score needs a finished attempt at each."
    figures = (f"{_heading(k)} {_interval(**each)}" for k, each in benchmark["overall"].items())
    return f"{played}. Overall, with 95% intervals: {', '.join(figures)}"


def _notes(report: Row) -> Iterator[str]:
    counted = sum(row["counts"] for row in report["results"])
    if replaced := len(report["results"]) - counted:
        yield f"In each run only a task's last attempt counts, which leaves out {replaced}."
    if counted > sum(block["attempted"] for block in report["blocks"]):
        yield "Several runs of one task are averaged first."


def _interval(mean: float, low: float, high: float) -> str:
    return f"{mean:.3f} [{low:.3f}, {high:.3f}]"


def _table(records: Iterable[dict[str, str]]) -> str:
    """Plain text, which is never wrapped or cut to fit. Names lose their control characters."""
    rows = list(records)
    headings = list(
        dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    )
    lines = [headings, *([printable(row.get(key, "-")) for key in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
