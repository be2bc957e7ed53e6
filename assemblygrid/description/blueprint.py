"""A whole description of a cell: its settings together with the recipes that they name."""

import functools
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assembly_suite.errors import InputError, suggest
from assembly_suite.reading import read_document
from assembly_suite.validation import Source
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import SKILLS, Recipe
from assemblygrid.description.scenarios import scenario_config

RecipeSources = Source | Recipe | Iterable[Source | Recipe]


@dataclass(frozen=True)
class Blueprint:
    """A validated cell: its settings and its recipes."""

    config: Config
    recipes: tuple[Recipe, ...]  # the distinct ones of `recipe_ids`, in order of first mention
    scenario: str | None = None  # the name of an official one

    @property
    def is_official(self) -> bool:
        """Whether this is one of the paper's nine scenarios."""
        return self.scenario is not None

    @property
    def caveat(self) -> str | None:
        """What must be said wherever a result is shown, unless it is official."""
        if self.is_official:
            return None
        keys = ", ".join(self.config.extensions)
        return f"Not official: a custom cell{keys and f', with the extensions {keys}'}."

    @property
    def shelves(self) -> dict[str, range]:
        """The shelves of each raw token, dealt in turn until each shelf and token has one."""
        raw = dict.fromkeys(token for recipe in self.recipes for token in recipe.raw_tokens)
        rows = self.config.M
        return {token: range(turn % rows, rows, len(raw)) for turn, token in enumerate(raw)}


@functools.cache
def built_in_recipes() -> dict[str, Recipe]:
    """The authors' recipes, by id."""
    documents = read_document(Path(__file__).parents[1] / "data" / "recipes.yaml")
    return {document["id"]: Recipe.load(document) for document in documents}


def describe(
    scenario: str | None = None,
    config: Source | Config | None = None,
    recipes: RecipeSources | None = None,
) -> Blueprint:
    """Validate an official scenario's name, or else a user's settings and recipes."""
    if scenario is not None:
        if config is not None or recipes is not None:
            raise InputError("Official ids are fixed. For config or recipes use the Custom id.")
        config = scenario_config(scenario) | {"profile_enforced": True, "official_result": True}
    settings = Config.load({} if config is None else config)
    own = _load_recipes(recipes)
    if own and "recipe_ids" not in settings.model_fields_set:
        settings = Config.load(settings.as_mapping() | {"recipe_ids": list(own)})
    try:
        chosen = tuple(_find_recipe(name, own) for name in dict.fromkeys(settings.recipe_ids))
        for recipe in chosen:
            _check_fit(recipe, settings)
    except InputError as error:
        raise InputError(f"{_origin(config, 'config')}: recipe_ids: {error}") from None
    for remark in _unused_parts(settings, chosen, own):
        warnings.warn(remark, stacklevel=1)
    return Blueprint(settings if scenario else _without_false_claim(settings), chosen, scenario)


def _without_false_claim(config: Config) -> Config:
    """Results repeat their settings, so these must not call a custom cell official."""
    if not config.official_result:
        return config
    if config.extensions:
        warnings.warn(
            f"official_result is turned off, as {config.extensions[0]} is outside the benchmark.",
            stacklevel=1,
        )
    return config.model_copy(update={"official_result": False, "profile_enforced": True})


def _load_recipes(sources: RecipeSources | None) -> dict[str, Recipe]:
    own: dict[str, Recipe] = {}
    for source in _as_list(sources):
        recipe = Recipe.load(source)
        if own.setdefault(recipe.id, recipe).as_mapping() != recipe.as_mapping():
            raise InputError(
                f"{_origin(source, 'recipes')}: id: another recipe is {recipe.id!r} too. "
                "Give each its own id."
            )
    return own


def _find_recipe(name: str, own: dict[str, Recipe]) -> Recipe:
    known = built_in_recipes() | own
    if name not in known:
        raise InputError(
            f"Unknown recipe {name!r}. {suggest(name, known)} "
            "Give one of your own with --recipe, or as recipes."
        )
    return known[name]


def _origin(source: object, keyword: str) -> object:
    """How a message names a file or a mapping."""
    return source if isinstance(source, str | os.PathLike) else keyword


def _as_list(recipes: RecipeSources | None) -> list[Source | Recipe]:
    if recipes is None:
        return []
    if isinstance(recipes, Mapping | Recipe | str) or not isinstance(recipes, Iterable):
        return [recipes]
    return list(recipes)


def _check_fit(recipe: Recipe, config: Config) -> None:
    for operation in recipe.operations:
        name = f"operation {operation.id!r} of {recipe.id!r}"
        if operation.kappa > 2 and config.topology != "moore":
            raise InputError(
                f"{name} needs {operation.kappa} robots, but a {config.topology} cell has teams "
                "of at most 2. Use the topology moore."
            )
        if operation.predecessor_any_inclusive and not config.allow_inclusive_or_extension:
            raise InputError(
                f"{name} has predecessor_any_inclusive, which is outside the benchmark. "
                "Set allow_inclusive_or_extension to true."
            )


def _unused_parts(
    config: Config, recipes: Collection[Recipe], own: Collection[str]
) -> Iterator[str]:
    """A sentence for each. `own` has the ids of the recipes that the user gave."""
    if own and set(own).isdisjoint(config.recipe_ids):
        yield f"recipe_ids names none of your recipes, so {next(iter(own))!r} is never made."
    yield from _unused_settings(config, recipes)
    yield from _unused_roles(config, recipes)


def _unused_settings(config: Config, recipes: Iterable[Recipe]) -> Iterator[str]:
    used = {name for recipe in recipes for step in recipe.operations for name in step.resources}
    for name in config.resource_capacities:
        if name not in used and not name.startswith("shelf:"):
            yield f"resource_capacities has {name!r}, which no operation uses."
    if len(config.robot_models) > 1 and config.robot_model_assignment == "homogeneous":
        yield "robot_models has several models, but a homogeneous cell uses only the first."


def _unused_roles(config: Config, recipes: Iterable[Recipe]) -> Iterator[str]:
    needs_skills = config.skill_mode != "disabled" and config.skill_threshold > 0
    for step in (step for recipe in recipes for step in recipe.operations):
        for field in ("role_tools", "role_skills"):
            for role in getattr(step, field):
                if role not in step.all_roles:
                    yield f"{field} of {step.id!r} has {role!r}, which is not one of its roles."
        for role in step.all_roles if needs_skills else ():
            if step.skill_of(role) not in SKILLS:
                yield (
                    f"No robot has the skill {step.skill_of(role)!r}, which {role!r} of "
                    f"{step.id!r} needs. Give it one of {', '.join(SKILLS)} in role_skills."
                )
