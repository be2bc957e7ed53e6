"""Whether products can be finished. An obstacle is certain; the lack of one is no promise."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from assemblygrid.analysis import schedule
from assemblygrid.analysis.floor import Floor, Zones, bears
from assemblygrid.analysis.routes import MOST_STATES, Bans, Routes, TooManyRoutesError
from assemblygrid.analysis.slips import slips
from assemblygrid.analysis.staffing import Staffing, why_never_staffed
from assemblygrid.analysis.transport import Transport
from assemblygrid.description.blueprint import Blueprint
from assemblygrid.description.recipe import Recipe
from assemblygrid.limits import MAX_TEAM

MOST_CAUSES = 3


@dataclass
class Verdict:
    obstacles: list[str] = field(default_factory=list)  # to every product of a recipe, or a batch
    warnings: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)

    def add_obstacles(self, recipe: Recipe, causes: list[str]) -> None:
        self.obstacles += [f"{recipe.id!r} cannot be finished. {c}" for c in causes[:MOST_CAUSES]]

    def add_warnings(self, recipe: Recipe, remarks: Iterator[str]) -> None:
        for remark in remarks:
            self.warnings.append(f"In {recipe.id!r}: {remark}")

    def give_up(self, recipe: Recipe) -> None:
        self.undecided.append(f"the routes through {recipe.id!r} beyond {MOST_STATES:,} states")


def judge_recipe(recipe: Recipe) -> Verdict:
    """What holds in every cell."""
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
    config = blueprint.config
    verdict = Verdict(list(schedule.obstacles(config)), undecided=list(_open_questions(blueprint)))
    light, heavy = Floor(config, config.product_mass_min), None
    if not all(bears(model, config.product_mass_max) for model in light.models):
        heavy = Floor(config, config.product_mass_max)
    for recipe in blueprint.recipes:
        try:
            _judge_in_cell(verdict, _Trial(light, recipe, blueprint.shelves), heavy)
        except TooManyRoutesError:
            verdict.give_up(recipe)
    return verdict


def _judge_in_cell(verdict: Verdict, trial: "_Trial", heavy: Floor | None) -> None:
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
    yield from slips(routes.recipe)
    yield from (f"One operation never runs. {why}" for why in routes.bans.operations.values())
    for done in routes.endings():
        if not routes.finishes(done):
            yield f"Some choices lead to a dead end. {routes.why_stuck(done)[0]}"
            return


class _Trial:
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
            or schedule.why_too_late(self.recipe, self.floor.config)
            or self._why_short_handed(routes)
        )
        return [cause] if cause else []

    def unlucky_products(self, heavy: Floor | None) -> Iterator[str]:
        """A product draws its mass and its shelves, and one that is stuck keeps its place."""
        if heavy:
            trial = _Trial(heavy, self.recipe, self.shelves)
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
