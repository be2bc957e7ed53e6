"""Decide whether products can be finished. An obstacle is certain; its absence is no promise."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import networkx as nx

from assemblygrid.analysis.reachability import (
    Floor,
    Staffing,
    Transport,
    Zones,
    bears,
    why_never_staffed,
)
from assemblygrid.analysis.routes import MOST_STATES, Bans, Routes, TooManyRoutesError
from assemblygrid.description.blueprint import Blueprint
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from assemblygrid.limits import MAX_TEAM

MOST_CAUSES = 3


@dataclass
class Verdict:
    """What a check found: certain obstacles, likely mistakes, and what it could not decide."""

    obstacles: list[str] = field(default_factory=list)  # to every product of a recipe, or a batch
    warnings: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)

    def add_obstacles(self, recipe: Recipe, causes: list[str]) -> None:
        """Add the first few reasons why a recipe cannot be finished."""
        self.obstacles += [f"{recipe.id!r} cannot be finished. {c}" for c in causes[:MOST_CAUSES]]

    def add_warnings(self, recipe: Recipe, remarks: Iterator[str]) -> None:
        """Add remarks on a recipe that can be finished."""
        for remark in remarks:
            self.warnings.append(f"In {recipe.id!r}: {remark}")

    def give_up(self, recipe: Recipe) -> None:
        """Note that a recipe has too many routes to search."""
        self.undecided.append(f"the routes through {recipe.id!r} beyond {MOST_STATES:,} states")


def judge_recipe(recipe: Recipe) -> Verdict:
    """Judge a recipe by what holds in every cell."""
    verdict = Verdict(undecided=["all that depends on the cell, so check the cell's file too"])
    reasons = {step.id: why_never_staffed(step) for step in recipe.operations}
    routes = Routes(recipe, Bans({name: why for name, why in reasons.items() if why}))
    try:
        if causes := _why_no_route(routes):
            verdict.add_obstacles(recipe, causes)
        else:
            verdict.add_warnings(recipe, _hazards(routes))
    except TooManyRoutesError:
        verdict.give_up(recipe)
    return verdict


def judge_cell(blueprint: Blueprint) -> Verdict:
    """Judge whether a cell can finish each of its recipes."""
    config = blueprint.config
    verdict = Verdict(list(_setting_obstacles(config)), undecided=list(_open_questions(blueprint)))
    light, heavy = Floor(config, config.product_mass_min), None
    if not all(bears(model, config.product_mass_max) for model in light.models):
        heavy = Floor(config, config.product_mass_max)
    for recipe in blueprint.recipes:
        try:
            _judge_in_cell(verdict, _LoneProduct(light, recipe, blueprint.shelves), heavy)
        except TooManyRoutesError:
            verdict.give_up(recipe)
    return verdict


def _judge_in_cell(verdict: Verdict, trial: "_LoneProduct", heavy: Floor | None) -> None:
    recipe = trial.recipe
    if causes := trial.obstacles(trial.starts):
        verdict.add_obstacles(recipe, causes)
    else:
        verdict.add_warnings(recipe, trial.unlucky_products(heavy))
        verdict.add_warnings(recipe, _hazards(Routes(recipe, trial.follow(trial.starts).bans())))


def _open_questions(blueprint: Blueprint) -> Iterator[str]:
    config = blueprint.config
    yield "whether items can get past one another, within the horizon and the stock"
    if config.robot_model_assignment == "random":
        yield "whether an episode draws robots that suit"
    if config.skill_mode == "learning":
        yield "whether failures push skills below the threshold"


def _why_no_route(routes: Routes) -> list[str]:
    dead_ends = []
    for done in routes.endings():
        if routes.finishes(done):
            return []
        dead_ends.append(done)
    return routes.why_stuck(max(dead_ends, key=len))


def _hazards(routes: Routes) -> Iterator[str]:
    yield from _likely_mistakes(routes.recipe)
    yield from (f"One operation never runs. {why}" for why in routes.bans.operations.values())
    for done in routes.endings():
        if not routes.finishes(done):
            yield f"Some choices lead to a dead end. {routes.why_stuck(done)[0]}"
            return


class _LoneProduct:
    """One product of a recipe, alone on the floor."""

    def __init__(self, floor: Floor, recipe: Recipe, shelves: Mapping[str, range]) -> None:
        self.floor, self.recipe = floor, recipe
        self.shelves = {token: shelves[token] for token in recipe.raw_tokens}
        self.teams = [Staffing(floor, step) for step in recipe.operations]
        self.starts = {
            token: Zones().union(*map(floor.pickers, own)) for token, own in self.shelves.items()
        }

    def follow(self, starts: Mapping[str, Zones]) -> Transport:
        return Transport(self.floor, self.recipe, self.teams, starts)

    def obstacles(self, starts: Mapping[str, Zones]) -> list[str]:
        transport = self.follow(starts)
        routes = Routes(self.recipe, transport.bans())
        if causes := _why_no_route(routes):
            return causes
        cause = (
            transport.why_undelivered()
            or _why_too_late(self.recipe, self.floor.config)
            or self._why_short_handed(routes)
        )
        return [cause] if cause else []

    def unlucky_products(self, heavy: Floor | None) -> Iterator[str]:
        """A product draws its mass and its shelves, and one that is stuck keeps its place."""
        if heavy:
            trial = _LoneProduct(heavy, self.recipe, self.shelves)
            for cause in trial.obstacles(trial.starts)[:1]:
                yield f"The heaviest products get stuck. {cause}"
        for token, shelves in self.shelves.items():
            for shelf in shelves:
                starts = self.starts | {token: self.floor.pickers(shelf)}
                if starts != self.starts and (causes := self.obstacles(starts)):
                    yield f"A product whose {token!r} is on shelf {shelf} gets stuck. {causes[0]}"
                    break

    def _why_short_handed(self, routes: Routes) -> str | None:
        robots = self.floor.config.robot_count
        plenty = len(self.recipe.raw_tokens) + len(self.recipe.operations) + MAX_TEAM
        if robots >= plenty or any(map(routes.finishes, routes.endings(robots))):
            return None
        return (
            "In every order, its parts and teams need more hands at once than the cell's "
            f"{robots}, as nothing can be put down. Add robots."
        )


def _setting_obstacles(config: Config) -> Iterator[str]:
    if config.max_wip == 0:
        yield "max_wip is 0, so no product is released. Raise it."
    if config.operation_failure_prob == 1:
        yield "operation_failure_prob is 1, so every pick and operation fails. Lower it."
    if config.robot_failure_prob == 1 and config.repair_duration > 0:
        yield "robot_failure_prob is 1, so a robot is down as soon as it holds an item. Lower it."
    interval = config.spawn_interval
    chances = 1 + (config.horizon_T // interval if interval > 0 else 0)
    if config.episode_mode == "batch" and chances < config.batch_Z:
        yield (
            f"The batch of {config.batch_Z} cannot be completed: spawn_interval {interval} "
            f"releases at most {chances} within horizon_T. Change one of the three."
        )


def _why_too_late(recipe: Recipe, config: Config) -> str | None:
    """Given that the final token can be made."""
    ticks = _earliest_delivery(recipe, config)
    if config.horizon_T < ticks < math.inf:
        return f"It takes at least {ticks} ticks, but horizon_T is {config.horizon_T}. Raise that."
    return None


def _earliest_delivery(recipe: Recipe, config: Config) -> float:
    """Unlike the flow-time bound, this holds when some operations or picks can be left out."""
    pick, deliver = max(1, config.pick_duration), max(1, config.deliver_duration)
    exists = {token: pick if token in recipe.raw_tokens else math.inf for token in recipe.tokens}
    ends = {step.id: math.inf for step in recipe.operations}
    for _ in recipe.operations:  # each pass settles at least one more
        for step in recipe.operations:
            waits = [exists[token] for token in step.inputs]
            waits += [ends[name] for name in step.predecessors]
            waits += [min(ends[name] for name in group) for group in step.groups]
            ends[step.id] = max(waits, default=0) + (1 if config.duration_noise else step.duration)
            exists[step.output] = min(exists[step.output], ends[step.id])
    from_shelves = all(step.inputs for step in recipe.operations)
    crossing = pick + config.N - 1 if from_shelves else 0  # a tick or more for each column
    return max(exists[recipe.final_token], crossing) + deliver


def _likely_mistakes(recipe: Recipe) -> Iterator[str]:
    used = {recipe.final_token, *(token for step in recipe.operations for token in step.inputs)}
    for token in recipe.tokens:
        if token not in used:
            yield f"Nothing consumes {token!r}, so each one made or picked fills a hand for good."
    yield from _unlisted_makers(recipe)


def _unlisted_makers(recipe: Recipe) -> Iterator[str]:
    for step in recipe.operations:
        earlier = nx.ancestors(recipe.precedence, step.id)
        for token in step.distinct_inputs:
            makers = {other.id for other in recipe.operations if other.output == token}
            if token not in recipe.raw_tokens and makers.isdisjoint(earlier):
                yield (
                    f"{step.id!r} lists no maker of {token!r} among its predecessors. It still "
                    "waits for the token, but the bounds and due times do not count that."
                )
