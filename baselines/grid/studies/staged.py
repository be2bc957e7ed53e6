"""The two studies that start from a staged 2×2 cell, with the raw tokens already in hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from assemblygrid.actions import FIRST_VOTE, IDLE
from assemblygrid.adapters.single import GridEnv
from assemblygrid.batch.readout import Readout
from assemblygrid.rules.options import list_options, option
from assemblygrid.rules.products import name_item
from baselines.grid.controllers.reference import Controller
from baselines.grid.studies.timeline import Span, Timeline

TEAM_SIZES = (2, 3, 4)
SEEDS = range(20)
SCHEDULES = {  # the operations that start together, stage by stage
    "one at a time": (("align_ab",), ("align_cd",), ("join_branches",)),
    "overlapping": (("align_ab", "align_cd"), ("join_branches",)),
}
_CELL = {"M": 2, "N": 2, "spawn_interval": 999}


@dataclass(frozen=True)
class Formation:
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
    schedule: str
    motion: bool  # arm motion and interference
    operations: list[Span]

    @property
    def completion(self) -> int:
        return max(span.end for span in self.operations)


def formation_study() -> list[Formation]:
    """How many decisions local robots need to agree on a team around one holder."""
    runs = []
    for size, visible in product(TEAM_SIZES, (True, False)):
        config = _CELL | {"proposal_support_visible": visible}
        env = GridEnv(config=config, recipes=_joint_recipe(size))
        runs += [_form_team(env, size, seed) for seed in SEEDS]
    return runs


def overlap_study() -> list[Overlap]:
    """How much sooner a product ends if its two independent branches run together."""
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
