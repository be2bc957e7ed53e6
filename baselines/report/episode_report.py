"""A report on the recorded episodes below a folder."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from assembly_suite import __version__
from assembly_suite.errors import InputError, require_choice
from assembly_suite.terminal import counted, tracked
from baselines.policies import import_function
from baselines.report import chain_metrics, world_metrics, world_runs
from baselines.report.episode_tables import chain_tables, world_tables
from baselines.report.episodes import (
    BENCHMARK,
    SPLITS,
    UNKNOWN,
    Episode,
    Figures,
    Price,
    Wishes,
    find_systems,
)
from baselines.report.rendering import as_markdown
from baselines.report.tables import Table

Systems = dict[str, list[Episode]]
R = TypeVar("R", chain_metrics.Run, world_runs.Run)

_AMOUNT = r"\s*(?:\d{1,9}\.?\d*|\.\d+)\s*"
_PRICE = re.compile(rf"(?:(.+)=)?({_AMOUNT}(?:,{_AMOUNT}){{1,3}})")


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
    figures: dict[str, dict[str, Figures]] = {}
    for split, runs in _judge(systems, chain_metrics.judge).items():
        figures[split] = {
            name: chain_metrics.chain_figures(own, prices.get(name), wishes.ks, selector)
            for name, own in runs.items()
        }
        report.tables += chain_tables(_title("CHAIN", split), figures[split])
        for name, own in figures[split].items():
            shown = own["groups"][chain_metrics.EVERYTHING]["at_k"]
            if missing := [str(k) for k in wishes.ks if str(k) not in shown]:
                report.notes.append(
                    f"{name}: some {split} level has too few runs for k = {', '.join(missing)}."
                )
    _add_systems(report, "CHAIN", systems, figures)


def _add_world(report: Report, systems: Systems, prices: dict[str, Price], wishes: Wishes) -> None:
    figures: dict[str, dict[str, Figures]] = {}
    compared: list[Figures] = []
    judge = functools.partial(world_runs.judge, over_time=wishes.over_time)
    for split, runs in _judge(systems, judge).items():
        figures[split] = {
            name: world_metrics.world_figures(own, prices.get(name)) for name, own in runs.items()
        }
        errors = (error for own in figures[split].values() for error in own["unscorable"])
        report.notes += [f"Not scored, so PA and SR are 0: {error}" for error in errors]
        comparisons = world_metrics.comparisons(runs)
        if comparisons is None:
            report.notes.append(
                f"The systems have played different {split} tasks, so they are not compared."
            )
        compared += [each | {"split": split} for each in comparisons or []]
        title = _title("AssemblyWorld", split)
        report.tables += world_tables(title, figures[split], comparisons or [])
    _add_systems(report, "AssemblyWorld", systems, figures)
    report.document["AssemblyWorld"]["comparisons"] = compared or None


def _judge(systems: Systems, judge: Callable[[Episode], R]) -> dict[str, dict[str, list[R]]]:
    """The runs by split and system, the benchmark's first. No figure spans two splits."""
    runs: dict[str, dict[str, list[R]]] = defaultdict(lambda: defaultdict(list))
    for name, episodes in systems.items():
        for run in tracked(map(judge, episodes), name, len(episodes)):
            runs[run.split][name].append(run)
    order = sorted(runs, key=lambda split: SPLITS.index(split) if split in SPLITS else 0.5)
    return {split: runs[split] for split in order}


def _title(environment: str, split: str) -> str:
    return f"{environment} benchmark" if split == BENCHMARK else f"{environment} ({split} tasks)"


def _add_systems(
    report: Report, environment: str, systems: Systems, figures: dict[str, dict[str, Figures]]
) -> None:
    """A system's entry has the figures of its first split, and those of the others below them."""
    entries = {}
    for name, episodes in systems.items():
        splits = {split: own[name] for split, own in figures.items() if name in own}
        report.notes += _caveats(name, episodes[0], splits)
        first = next(iter(splits))
        entries[name] = {"conditions": episodes[0].conditions, "split": first, **splits.pop(first)}
        entries[name]["other_splits"] = splits
    report.document[environment] = {"systems": entries}


def _caveats(name: str, episode: Episode, splits: dict[str, Figures]) -> Iterator[str]:
    for split, figures in splits.items():
        attempted, expected = figures["benchmark"]["attempted"], figures["benchmark"]["expected"]
        if 0 < attempted < expected:
            owner = "the benchmark" if split == BENCHMARK else split
            yield f"{name}: has played only {attempted} of {owner}'s {expected} tasks."
    keywords = episode.conditions["keywords"].items()
    if given := ", ".join(f"{key}={value}" for key, value in keywords if key != "image_size"):
        yield f"{name}: was played with {given}."
    if episode.ending == UNKNOWN:
        yield f"{name}: has no ledgers, so each call is a step, and each miss a wrong answer."


def _read_prices(texts: list[str], systems: Collection[str]) -> dict[str, Price]:
    prices: dict[str, Price] = {}
    for text in sorted(texts, key=lambda text: "=" in text):  # a system's own price wins
        if not (match := _PRICE.fullmatch(text)):
            raise InputError(
                "--price: give IN,OUT or IN,OUT,CACHED, perhaps after SYSTEM=, such as "
                f"1.25,10,0.125, not {text!r}."
            )
        named = [require_choice("system", match[1], systems)] if match[1] else systems
        prices |= dict.fromkeys(named, Price(*map(float, match[2].split(","))))
    return prices
