"""Read the training results below a folder, group them, and play the controllers beside them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, Self, cast

from assembly_suite import registry
from assembly_suite.errors import InputError, require_choice
from assembly_suite.reading import read_document
from assembly_suite.validation import difference
from assembly_suite.writing import DRAFT_SUFFIX
from assemblygrid import TEST_INSTANCES, VALIDATION_INSTANCES
from assemblygrid.description.blueprint import Blueprint, describe
from baselines.evaluation.evaluator import evaluate
from baselines.training.campaign.plan import CELL_KEYS
from baselines.training.result import MAX_RECORD_BYTES, RESULT_FILE, RUN_FILE, Result

YARDSTICK = "parallel_aware"
IN_TABLES = (YARDSTICK, "centralized")
IN_CURVES = ("random", "greedy", *IN_TABLES)


@dataclass(frozen=True)
class Group:
    """The runs of one algorithm on one scenario, in order of seed."""

    results: tuple[Result, ...]

    @property
    def first(self) -> Result:
        """The first run, whose steps, settings and cell are those of all."""
        return self.results[0]

    @property
    def seeds(self) -> list[int]:
        """The seeds of the runs."""
        return [result.seed for result in self.results]

    def scores(self, mode: str) -> list[float]:
        """Each run's mean deliveries on the test instances."""
        return [fmean(getattr(result, mode)) for result in self.results]

    def zero_output_runs(self, mode: str) -> int:
        """How many runs delivered nothing in the whole test."""
        return self.scores(mode).count(0)


@dataclass(frozen=True)
class RunSet:
    """The training runs below one folder, grouped by scenario and algorithm."""

    groups: dict[tuple[str, str], Group]  # by scenario id and algorithm
    unfinished: list[Path]  # run folders without a result
    foreign: list[Path]  # files that have a result's name, but another format

    @property
    def scenarios(self) -> list[str]:
        """The ids that have a run, in the registry's order."""
        present = {env_id for env_id, _ in self.groups}
        return [env_id for env_id in registry.REGISTRY if env_id in present]

    @property
    def algorithms(self) -> list[str]:
        """The algorithms that have a run, sorted."""
        return sorted({algorithm for _, algorithm in self.groups})

    @property
    def results(self) -> list[Result]:
        """The results of all finished runs."""
        return [result for group in self.groups.values() for result in group.results]

    @property
    def seeds(self) -> list[int]:
        """The seeds that any run has, sorted."""
        return sorted({result.seed for result in self.results})

    @property
    def is_official(self) -> bool:
        """Whether every run is on an official scenario."""
        return all(blueprint_of(group.first).is_official for group in self.groups.values())

    def parts(self) -> list[Self]:
        """The official scenarios, then the custom cell, as far as present. No figure spans both."""
        official = {k: g for k, g in self.groups.items() if blueprint_of(g.first).is_official}
        custom = {key: group for key, group in self.groups.items() if key not in official}
        return [replace(self, groups=groups) for groups in (official, custom) if groups]

    def of_scenario(self, env_id: str) -> dict[str, Group]:
        """The groups of one scenario, by algorithm."""
        keys = ((env_id, algorithm) for algorithm in self.algorithms)
        return {key[1]: self.groups[key] for key in keys if key in self.groups}

    def of_algorithm(self, algorithm: str) -> dict[str, Group]:
        """The groups of one algorithm, by scenario id."""
        keys = ((env_id, algorithm) for env_id in self.scenarios)
        return {key[0]: self.groups[key] for key in keys if key in self.groups}


def read_runs(folder: Path) -> RunSet:
    """Read the results below a folder, and refuse those that cannot share a table."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Give one that holds training runs.")
    documents = {path: read_document(path, MAX_RECORD_BYTES) for path in _find(folder, RESULT_FILE)}
    results = {
        path: _parse(document, path) for path, document in documents.items() if _is_ours(document)
    }
    if not results:
        raise InputError(f"{folder}: no training run below it has a {RESULT_FILE} yet.")
    _refuse_mixtures(results)
    grouped = defaultdict(list)
    for result in sorted(results.values(), key=lambda result: result.seed):
        grouped[result.env_id, result.algorithm].append(result)
    begun = {path.parent for path in _find(folder, RUN_FILE)}
    unfinished = begun - {path.parent for path in documents}
    return RunSet(
        {key: Group(tuple(members)) for key, members in sorted(grouped.items())},
        sorted(path.relative_to(folder) for path in unfinished),
        [path.relative_to(folder) for path in documents if path not in results],
    )


def short_name(env_id: str) -> str:
    """An id without its family and version, such as "Flow-easy"."""
    return env_id.removeprefix("AssemblyGrid-").removesuffix("-v1")


def cell_of(result: Result) -> dict[str, Any]:
    """The settings `cell` and `recipes` of a run."""
    return {key: result.config.get(key) for key in CELL_KEYS}


def blueprint_of(result: Result) -> Blueprint:
    """The cell on which a run was trained."""
    entry = registry.find_in(
        "AssemblyGrid", require_choice("environment id", result.env_id, registry.REGISTRY)
    )
    cell = cell_of(result)
    return describe(config=cell["cell"], recipes=cell["recipes"], **entry.keywords)


def method_of(result: Result) -> dict[str, Any]:
    """How a run was trained and played, apart from its cell and seed."""
    settings = {key: value for key, value in result.config.items() if key not in CELL_KEYS}
    return {"steps": result.steps, "usual_mode": result.usual_mode, "config": settings}


def _find(folder: Path, name: str) -> Iterator[Path]:
    for path in sorted(folder.rglob(name)):
        # A campaign that is killed while it unpacks a run leaves such a draft behind.
        if not any(part.endswith(DRAFT_SUFFIX) for part in path.relative_to(folder).parts):
            yield path


def _is_ours(document: object) -> bool:
    ours = Result.model_fields["format"].default
    return isinstance(document, Mapping) and document.get("format") == ours


def _parse(document: object, path: Path) -> Result:
    result = Result.parse(document, str(path))
    try:
        _check_complete(result)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return result


def _check_complete(result: Result) -> None:
    blueprint_of(result)
    tests, validations = len(TEST_INSTANCES), len(VALIDATION_INSTANCES)
    if {len(result.greedy), len(result.sampled)} != {tests}:
        raise InputError(f"greedy and sampled must each have {tests} test instances.")
    if {len(point.delivered) for point in result.curve} != {validations}:
        raise InputError(f"curve must have points of {validations} validation instances.")
    if any(earlier.step >= later.step for earlier, later in pairwise(result.curve)):
        raise InputError("curve must be in order of step.")


def _refuse_mixtures(results: dict[Path, Result]) -> None:
    """Hold each result against the first of its scenario, of its group and of its seed."""
    first_of: dict[tuple[object, ...], Path] = {}
    for path, result in results.items():
        scenario = first_of.setdefault((result.env_id,), path)
        group = first_of.setdefault((result.env_id, result.algorithm), path)
        twin = first_of.setdefault((result.env_id, result.algorithm, result.seed), path)
        for other, aspect in ((scenario, cell_of), (group, method_of)):
            if change := difference(aspect(results[other]), aspect(result)):
                raise InputError(
                    f"{other} and {path} differ in {change}, so they cannot share a table. "
                    "Put them in separate folders, and report each."
                )
        if twin != path:
            raise InputError(
                f"{twin} and {path} are both seed {result.seed} of {result.algorithm!r} on "
                f"{result.env_id}. Move one away, so that it is not counted twice."
            )


@dataclass(frozen=True)
class References:
    """Mean deliveries on one scenario, by controller."""

    test: dict[str, float]
    validation: dict[str, float]


def play_references(run_set: RunSet, env_id: str) -> References:
    """Play the reference controllers on one scenario of a report."""
    run = next(iter(run_set.of_scenario(env_id).values())).first
    return References(
        {name: _mean_deliveries(run, name, TEST_INSTANCES) for name in IN_TABLES},
        {name: _mean_deliveries(run, name, VALIDATION_INSTANCES) for name in IN_CURVES},
    )


def _mean_deliveries(run: Result, controller: str, instances: Iterable[int]) -> float:
    cell = cell_of(run)
    episodes = evaluate(
        run.env_id, controller, instances, config=cell["cell"], recipes=cell["recipes"]
    )
    return fmean(cast(int, episode.metrics["delivered"]) for episode in episodes)
