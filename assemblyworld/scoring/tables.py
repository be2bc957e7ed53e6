"""Scores as tables for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from assembly_suite.terminal import printable
from assemblyworld.scoring.summary import Comparison

Row = dict[str, Any]

_OFFICIAL = {"SCD": ".3f", "PA": ".3f", "SR": ".3g", "SRa": ".3g"}
_OTHERS = {
    "robust": {"PA": ".3f", "SR": ".3g"},
    "anchor": {"PA": ".3f", "RE": ".2f", "TE": ".2f", "CD": ".3f"},
}


def describe_report(report: Row) -> str:
    rows = report["results"]
    names = [{"task": f"{row['block']}/{row['sample_id']}"} for row in rows]
    sections = [_table(name | _figures(row) for name, row in zip(names, rows, strict=True))]
    if len(rows) > 1:
        sections += [_table(map(_block, report["blocks"])), _overall(report)]
    elif rows[0]["status"] == "scored":
        sections.append(_table(_part(part, rows[0].get("robust")) for part in rows[0]["parts"]))
    sections += [
        f"Not scored, so PA and SR are 0: {row['error']}" for row in rows if "error" in row
    ]
    return "\n\n".join(sections)


def describe_comparisons(comparisons: Sequence[Comparison]) -> str:
    return _table(
        {
            "systems": f"{each.first} minus {each.second}",
            "metric": each.metric.upper(),
            "difference": _interval(*each.difference),
            "p": f"{each.p_value:.4g}",
            "Holm p": f"{each.holm_p_value:.4g}",
        }
        for each in comparisons
    )


def _figures(row: Row) -> dict[str, str]:
    cells = {key: format(row[key], form) for key, form in _OFFICIAL.items() if row[key] is not None}
    for name in filter(row.__contains__, _OTHERS):
        cells |= {f"{name} {k}": format(row[name][k], form) for k, form in _OTHERS[name].items()}
    return cells


def _block(block: Row) -> dict[str, str]:
    attempted = f"{block['attempted']} of {block['expected']}"
    return {"block": block["block"], "attempted": attempted} | _figures(block)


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


def _overall(report: Row) -> str:
    if report["overall"] is None:
        text = "An overall score needs an attempt at every task of one benchmark."
    else:
        figures = (f"{name} {_interval(**each)}" for name, each in report["overall"].items())
        text = f"Overall, with 95% intervals: {', '.join(figures)}"
    counted = sum(row["counts"] for row in report["results"])
    if replaced := len(report["results"]) - counted:
        text += f"\nIn each run only a task's last attempt counts, which leaves out {replaced}."
    if counted > sum(block["attempted"] for block in report["blocks"]):
        text += "\nSeveral runs of one task are averaged first."
    return text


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
