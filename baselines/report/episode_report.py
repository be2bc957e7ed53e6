"""A report on the recorded episodes below a folder."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from assembly_suite import __version__
from assembly_suite.errors import InputError, require_choice
from assembly_suite.terminal import counted, tracked
from baselines.policies import import_function
from baselines.report import chain_metrics, world_metrics, world_runs
from baselines.report.episode_tables import chain_tables, world_tables
from baselines.report.episodes import UNKNOWN, Episode, Figures, Price, Wishes, find_systems
from baselines.report.rendering import as_markdown
from baselines.report.tables import Table

Systems = dict[str, list[Episode]]

_AMOUNT = r"\s*(\d{1,9}\.?\d*|\.\d+)\s*"
_PRICE = re.compile(rf"(?:(.+)=)?{_AMOUNT},{_AMOUNT}")


@dataclass
class Report:
    headline: str
    notes: list[str]
    document: Figures
    tables: list[Table] = field(default_factory=list)

    def as_markdown(self) -> str:
        return as_markdown("Episodes", self.headline, self.tables, self.notes)


def build_report(folder: Path, wishes: Wishes) -> Report:
    notes: list[str] = []
    found = find_systems(folder, notes)
    names = {name for systems in found.values() for name in systems}
    count = sum(len(episodes) for systems in found.values() for episodes in systems.values())
    prices = _read_prices(wishes.prices, sorted(names))
    document = {"format": "assembly-episodes-report", "version": 1, "suite_version": __version__}
    headline = f"{counted(count, 'episode')} of {counted(len(names), 'system')}."
    report = Report(headline, notes, document | {"notes": notes})
    if "CHAIN" in found:
        _add_chain(report, found["CHAIN"], prices, wishes)
    if "AssemblyWorld" in found:
        _add_world(report, found["AssemblyWorld"], prices, wishes)
    report.tables = [table for table in report.tables if table.rows]
    return report


def _add_chain(report: Report, systems: Systems, prices: dict[str, Price], wishes: Wishes) -> None:
    selector = (
        cast(chain_metrics.Selector, import_function(wishes.selector)) if wishes.selector else None
    )
    figures = {}
    for name, episodes in systems.items():
        runs = list(tracked(map(chain_metrics.judge, episodes), name, len(episodes)))
        own = chain_metrics.chain_figures(runs, prices.get(name), wishes.ks, selector)
        figures[name] = {"conditions": episodes[0].conditions, **own}
        report.notes += _caveats(name, episodes, own)
        shown = own["groups"][chain_metrics.EVERYTHING]["at_k"]
        if missing := [str(k) for k in wishes.ks if str(k) not in shown]:
            report.notes.append(
                f"{name}: some level has too few runs for k = {', '.join(missing)}."
            )
    report.document["CHAIN"] = {"systems": figures}
    report.tables += chain_tables(figures)


def _add_world(report: Report, systems: Systems, prices: dict[str, Price], wishes: Wishes) -> None:
    runs, figures = {}, {}
    for name, episodes in systems.items():
        judged = (world_runs.judge(episode, wishes.over_time) for episode in episodes)
        runs[name] = list(tracked(judged, name, len(episodes)))
        own = world_metrics.world_figures(runs[name], prices.get(name))
        figures[name] = {"conditions": episodes[0].conditions, **own}
        report.notes += _caveats(name, episodes, own)
        report.notes += [f"Not scored, so PA and SR are 0: {error}" for error in own["unscorable"]]
    comparisons = world_metrics.comparisons(runs)
    if comparisons is None:
        report.notes.append("The systems have played different tasks, so they are not compared.")
    report.document["AssemblyWorld"] = {"systems": figures, "comparisons": comparisons}
    report.tables += world_tables(figures, comparisons or [])


def _caveats(name: str, episodes: list[Episode], figures: Figures) -> Iterator[str]:
    attempted, expected = figures["benchmark"]["attempted"], figures["benchmark"]["expected"]
    if 0 < attempted < expected:
        yield f"{name}: has played only {attempted} of the benchmark's {expected} tasks."
    if episodes[0].ending == UNKNOWN:
        yield f"{name}: has no ledgers, so each call is a step, and each miss a wrong answer."


def _read_prices(texts: list[str], systems: Collection[str]) -> dict[str, Price]:
    prices: dict[str, Price] = {}
    for text in sorted(texts, key=lambda text: "=" in text):  # a system's own price wins
        if not (match := _PRICE.fullmatch(text)):
            raise InputError(
                f"--price: give IN,OUT or SYSTEM=IN,OUT, such as 1.25,10, not {text!r}."
            )
        named = [require_choice("system", match[1], systems)] if match[1] else systems
        prices |= dict.fromkeys(named, Price(float(match[2]), float(match[3])))
    return prices
