"""The tables of a report on episodes. Each is read off the figures, which are given by system."""

from collections.abc import Iterable, Mapping

from baselines.report.episodes import Figures
from baselines.report.tables import ABSENT, Table

Systems = Mapping[str, Figures]
Columns = Mapping[str, tuple[str, str]]  # key: heading, format
Rows = Iterable[tuple[list[str], Figures]]  # the names at the left, and the figures

_SCORES = {"scd": ("SCD", ".2f"), "pa": ("PA", ".3f"), "sr": ("SR", ".3f")}
_SCORES |= {"robust_pa": ("robust PA", ".3f"), "robust_sr": ("robust SR", ".3f")}
_CHAIN = {
    "pass_at_1": ("Pass@1", ".1%"),
    "avg_steps": ("steps", ".2f"),
    "distance_to_optimal": ("Dist2Opt", ".2f"),
    "normalised_distance": ("N.Dist", ".2f"),
    "calls": ("calls", ".1f"),
    "refused": ("refused", ".1f"),
    "solved_per_million_tokens": ("solved/Mtok", ".2f"),
    "solved_per_dollar": ("solved/USD", ".2f"),
}
_AT_K = {"pass": ("Pass@k", ".1%"), "avg": ("Avg@k", ".1%"), "best": ("best of k", ".1%")}
_SIGNS = {  # before a figure whose cost is only bounded
    "dollars": {"at most": "≤ ", "at least": "≥ ", "about": "≈ "},
    "solved_per_dollar": {"at most": "≥ ", "at least": "≤ ", "about": "≈ "},
}


def chain_tables(title: str, systems: Systems) -> list[Table]:
    groups = list(_nested(systems, "groups"))
    at_k = (([*names, k], row) for names, group in groups for k, row in group["at_k"].items())
    return [
        _table(
            title,
            "Pass@1 weighs levels equally. Steps and distances are means over solved episodes, "
            "and calls and refusals over all.",
            ["system", "group"],
            _counts("levels", "episodes", "solved") | _CHAIN,
            groups,
        ),
        _table(
            f"{title} with k runs",
            "Pass@k is estimated from all runs. The others take each level's first k.",
            ["system", "group", "k"],
            _AT_K,
            at_k,
        ),
        *_execution(title, systems),
    ]


def world_tables(title: str, systems: Systems, comparisons: list[Figures]) -> list[Table]:
    overall = [
        ([name, "overall"], own["overall"]) for name, own in systems.items() if own["overall"]
    ]
    classes = {name: own["failure_classes"] for name, own in systems.items()}
    scores = _counts("episodes") | _SCORES
    cuts = (
        ("by part count", "parts", "by_part_count", scores),
        ("by threshold", "threshold", "by_threshold", {key: _SCORES[key] for key in ("pa", "sr")}),
        ("by claimed completion", "claim", "by_claim", scores),
        ("over time", "by", "over_time", _SCORES),
    )
    return [
        _table(
            title,
            "Means over tasks, with 95% bootstrap intervals. Overall, the sources weigh the same.",
            ["system", "block"],
            _counts("tasks") | _SCORES,
            [*_nested(systems, "blocks"), *overall],
        ),
        _table(
            f"{title}: paired",
            "The first minus the second, with a sign-flip test and Holm's correction.",
            ["first", "second", "metric"],
            {"difference": ("difference", ".3f"), "p_value": ("p", ".4g")}
            | {"holm_p_value": ("Holm p", ".4g")},
            (
                ([each["first"], each["second"], _SCORES[each["metric"]][0]], each)
                for each in comparisons
            ),
        ),
        *_execution(title, systems),
        _table(
            f"{title}: failure classes",
            "Parts, over all episodes.",
            ["system", "class"],
            _counts("parts") | {"share": ("share", ".1%")},
            (
                ([name, kind], {"parts": count, "share": count / sum(counts.values())})
                for name, counts in classes.items()
                for kind, count in counts.items()
            ),
        ),
        *(
            _table(
                f"{title} {cut}",
                "Means over episodes.",
                ["system", heading],
                columns,
                _nested(systems, key),
            )
            for cut, heading, key, columns in cuts
        ),
        _table(
            f"{title}: calls",
            "Means over episodes. Moving the camera counts as inspecting.",
            ["system"],
            {kind: (kind, ".1f") for kind in ("inspecting", "editing", "refused")},
            (([name], own["calls"]) for name, own in systems.items()),
        ),
    ]


def _execution(title: str, systems: Systems) -> list[Table]:
    rows = [([name], own["execution"]) for name, own in systems.items()]
    failures = _counts("out_of_tokens", "timeout", "failed", "interrupted")
    effort = {"dollars": ("USD", ",.2f"), "mean_seconds": ("seconds each", ".1f")}
    return [
        _table(
            f"{title}: endings",
            "The last four are execution failures. They count in every score, as they stood.",
            ["system"],
            _counts("episodes", "solved", "wrong") | failures,
            rows,
        ),
        _table(
            f"{title}: costs",
            "Totals, but for the time. A cost with ≤ is an upper bound: cached tokens are at the "
            "full price, since their own price or their number is unknown.",
            ["system"],
            _counts("retries", "malformed_calls", "idle_turns", "tokens", "cached_tokens") | effort,
            rows,
        ),
    ]


def _nested(systems: Systems, key: str) -> Rows:
    return (([name, part], row) for name, own in systems.items() for part, row in own[key].items())


def _counts(*keys: str) -> dict[str, tuple[str, str]]:
    return {key: (key.replace("_", " "), ",") for key in keys}


def _table(title: str, caption: str, names: list[str], columns: Columns, rows: Rows) -> Table:
    cells = [
        [*left, *(_cell(figures, key, form) for key, (_, form) in columns.items())]
        for left, figures in rows
    ]
    headings = [*names, *(heading for heading, _ in columns.values())]
    return Table(title, caption, headings, cells, name_columns=len(names))


def _cell(figures: Figures, key: str, form: str) -> str:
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
