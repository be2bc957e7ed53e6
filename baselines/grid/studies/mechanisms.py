"""The paper's three mechanism studies, and their tables.

Formation and overlap start from a staged 2×2 cell, with the raw tokens already in hand.
Interference plays Coalition-medium with nothing changed but the conflict radius.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby, product
from typing import Any, NamedTuple

from assembly_suite import __version__
from assemblygrid import TEST_INSTANCES, profile_config, scenario_config
from assemblygrid.actions import FIRST_VOTE, IDLE
from assemblygrid.adapters.single import GridEnv
from assemblygrid.batch.readout import Readout
from assemblygrid.rules.options import list_options, option
from assemblygrid.rules.products import name_item
from baselines.evaluation.evaluator import evaluate, summarize
from baselines.evaluation.statistics import Estimate
from baselines.evaluation.tables import Table
from baselines.grid.controllers.reference import Controller
from baselines.grid.studies.timeline import Span, Timeline

TEAM_SIZES = (2, 3, 4)
SEEDS = range(20)
SCHEDULES = {  # the operations that start together, stage by stage
    "one at a time": (("align_ab",), ("align_cd",), ("join_branches",)),
    "overlapping": (("align_ab", "align_cd"), ("join_branches",)),
}
_CELL = {"M": 2, "N": 2, "spawn_interval": 999}

CONTROLLERS = ("greedy", "parallel_aware", "geometry_aware")
VARIANTS = ("conflict-low", "conflict-medium", "conflict-high")
MEASURES = {  # metric: heading, decimals
    "delivered": ("delivered", 2),
    "geometry_block_count": ("geometry blocks", 1),
    "productive_concurrency_capacity_mean": ("capacity", 3),
    "productive_concurrency_realized_mean": ("realized", 3),
    "productive_concurrency_utilization": ("utilization", 3),
}


@dataclass(frozen=True)
class Formation:
    """One run of the formation study."""

    team_size: int
    support_visible: bool
    seed: int
    steps: int | None  # up to and including the one that starts the team; None if none does
    failures: int
    churn: int
    team: tuple[int, ...]
    end: int | None


@dataclass(frozen=True)
class Overlap:
    """One run of the overlap study."""

    schedule: str
    motion: bool  # arm motion and interference
    operations: list[Span]

    @property
    def completion(self) -> int:
        """The tick at which the last operation ends."""
        return max(span.end for span in self.operations)


def formation_study() -> list[Formation]:
    """Measure how many decisions local robots need to agree on a team around one holder."""
    runs = []
    for size, visible in product(TEAM_SIZES, (True, False)):
        config = _CELL | {"proposal_support_visible": visible}
        env = GridEnv(config=config, recipes=_joint_recipe(size))
        runs += [_form_team(env, size, seed) for seed in SEEDS]
    return runs


def overlap_study() -> list[Overlap]:
    """Measure how much sooner a product ends if its two independent branches run together."""
    return [
        Overlap(schedule, motion, _follow(stages, motion))
        for motion in (False, True)
        for schedule, stages in SCHEDULES.items()
    ]


def _joint_recipe(size: int) -> Mapping[str, Any]:
    joint = {
        "id": f"joint_{size}",
        "kind": "assemble",
        "inputs": ["A"],
        "output": "FINAL",
        "kappa": size,
        "duration": 2,
        "roles": ["holder", *(f"support_{k}" for k in range(1, size))],
        "role_inputs": {"holder": "A"},
    }
    return {
        "id": f"arity_{size}",
        "raw_tokens": ["A"],
        "operations": [joint],
        "final_token": "FINAL",
    }


def _stage(env: GridEnv, seed: int) -> Readout:
    """Start with the k-th raw token in the hand of robot k, and every arm at rest."""
    env.reset(seed=seed)
    view, (recipe,) = Readout(env.batch, 0), env.batch.blueprint.recipes
    for robot, token in enumerate(recipe.raw_tokens):
        row = view.names.tokens.index((recipe.id, token))
        name_item(view.world.robots[robot].item, view.world, 0, row)
        view.world.products[0].claimed |= view.cell.tokens[row].bit
        view.world.products[0].picked |= view.cell.tokens[row].bit
    list_options(view.cell, view.world)
    return view


def _form_team(env: GridEnv, size: int, seed: int) -> Formation:
    view, controller = _stage(env, seed), Controller("parallel_aware", env)
    events = view.world.totals.events
    while not (events.operations_started or env.batch.ended()[0]):
        env.step(controller())
    timeline = Timeline()
    timeline.watch(env.batch)
    team = next((span for span in timeline.spans() if span.is_operation), None)
    return Formation(
        team_size=size,
        support_visible=env.batch.blueprint.config.proposal_support_visible,
        seed=seed,
        steps=int(view.world.t) if team else None,
        failures=int(events.formation_failures),
        churn=int(events.churn),
        team=team.robots if team else (),
        end=team.end if team else None,
    )


def _follow(stages: Sequence[Sequence[str]], motion: bool) -> list[Span]:
    switches = {"motion_planning": motion, "trajectory_conflicts": motion}
    env = GridEnv(config=_CELL | switches | {"recipe_ids": ["parallel_branch"]})
    view, timeline = _stage(env, seed=0), Timeline()
    robots = range(env.batch.robot_count)
    for operations in stages:
        env.step([_vote(view, robot, operations) for robot in robots])
        timeline.watch(env.batch)
        while view.running():
            env.step([IDLE for _ in robots])
            timeline.watch(env.batch)
    return timeline.spans()


def _vote(view: Readout, robot: int, operations: Sequence[str]) -> int:
    for slot in range(view.world.robots[robot].option_count):
        if view.operation(option(view.world, robot, slot).plan.operation) in operations:
            return FIRST_VOTE + slot
    return IDLE


@dataclass(frozen=True)
class Interference:
    """The measures of one controller at one conflict radius."""

    controller: str
    variant: str
    radius: float
    measures: dict[str, Estimate]


def interference_study() -> list[Interference]:
    """Measure each local controller at each conflict radius."""
    return [_measure(*case) for case in product(CONTROLLERS, VARIANTS)]


def _measure(controller: str, variant: str) -> Interference:
    config = scenario_config("coalition-medium") | profile_config("abstract-v1", variant)
    summary = summarize(
        evaluate("AssemblyGrid-Custom-v1", controller, TEST_INSTANCES, config=config)
    )
    measures = {metric: summary[metric] for metric in MEASURES}
    return Interference(controller, variant, config["workspace_conflict_radius"], measures)


def formation_table(runs: Sequence[Formation]) -> Table:
    """The formation study as a table."""
    rows = []
    for (size, visible), members in groupby(runs, lambda run: (run.team_size, run.support_visible)):
        group = list(members)
        rows.append(
            [
                str(size),
                "shown" if visible else "hidden",
                f"{sum(run.steps == 1 for run in group)} of {len(group)}",
                str(sum(run.failures for run in group)),
                str(sum(run.churn for run in group)),
                _distinct(run.end for run in group),
            ]
        )
    at_once = sum(run.steps == 1 for run in runs)
    return Table(
        "Forming a team",
        f"parallel_aware starts the team in the first tick in {at_once} of {len(runs)} runs.",
        ["team", "support", "in one tick", "failures", "churn", "ends at tick"],
        rows,
        name_columns=2,
    )


def overlap_table(runs: Sequence[Overlap]) -> Table:
    """The overlap study as a table."""
    serial, together = (run.completion for run in runs if not run.motion)
    rows = [
        [
            run.schedule,
            "on" if run.motion else "off",
            *(str(span.start) for span in run.operations),
            str(run.completion),
        ]
        for run in runs
    ]
    return Table(
        "Overlapping independent operations",
        f"Starts and completion. Without motion, {serial} ticks become {together}: "
        f"{1 - together / serial:.1%} less.",
        ["schedule", "motion", *(span.name for span in runs[0].operations), "completion"],
        rows,
        name_columns=2,
    )


def interference_table(cases: Sequence[Interference]) -> Table:
    """The interference study as a table."""
    rows = [
        [
            case.controller,
            f"{case.radius:.2f}",
            *(f"{case.measures[key].mean:.{places}f}" for key, (_, places) in MEASURES.items()),
        ]
        for case in cases
    ]
    return Table(
        "Workspace interference",
        f"Coalition-medium by conflict radius: means over {len(TEST_INSTANCES)} test instances.",
        ["controller", "radius", *(heading for heading, _ in MEASURES.values())],
        rows,
    )


def _distinct(values: Iterable[int | None]) -> str:
    return ", ".join("never" if value is None else str(value) for value in dict.fromkeys(values))


class Study(NamedTuple):
    """A mechanism study: how to play it, and how to put its results in a table."""

    play: Callable[[], Sequence[Any]]
    tabulate: Callable[[Sequence[Any]], Table]


STUDIES = {
    "formation": Study(formation_study, formation_table),
    "overlap": Study(overlap_study, overlap_table),
    "interference": Study(interference_study, interference_table),
}


def study_document(name: str, runs: Sequence[Any]) -> dict[str, Any]:
    """The results of a study, as its JSON file holds them."""
    header = {"format": "assembly-study", "version": 1, "suite_version": __version__}
    return header | {"study": name, "results": list(map(asdict, runs))}
