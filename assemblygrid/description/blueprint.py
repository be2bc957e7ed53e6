"""A whole description of a cell: its settings together with the recipes that they name."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assembly_suite.errors import InputError, require_choice
from assembly_suite.reading import read_document
from assembly_suite.validation import Source
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import SKILLS, Recipe
from assemblygrid.description.scenarios import scenario_config

RecipeSources = Source | Recipe | Iterable[Source | Recipe]


@dataclass(frozen=True)
class Blueprint:
    config: Config
    recipes: tuple[Recipe, ...]  # the distinct ones of `recipe_ids`, in order of first mention
    scenario: str | None = None  # the name of an official one


@functools.cache
def built_in_recipes() -> dict[str, Recipe]:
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
    own = {recipe.id: recipe for recipe in map(Recipe.load, _as_list(recipes))}
    if own and "recipe_ids" not in settings.model_fields_set:
        settings = Config.load(settings.as_mapping() | {"recipe_ids": list(own)})
    known = built_in_recipes() | own
    try:
        names = [require_choice("recipe", name, known) for name in settings.recipe_ids]
        chosen = tuple(known[name] for name in dict.fromkeys(names))
        for recipe in chosen:
            _check_fit(recipe, settings)
    except InputError as error:
        origin = config if isinstance(config, str | os.PathLike) else "config"
        raise InputError(f"{origin}: recipe_ids: {error}") from None
    for remark in (*_idle_settings(settings, chosen), *_idle_roles(settings, chosen)):
        warnings.warn(remark, stacklevel=1)
    return Blueprint(_without_false_claim(settings), chosen, scenario)


def _without_false_claim(config: Config) -> Config:
    """Results repeat their settings, so these must not call an extension official."""
    if not (config.official_result and config.extensions):
        return config
    warnings.warn(
        f"official_result is turned off, as {config.extensions[0]} is outside the benchmark.",
        stacklevel=1,
    )
    return config.model_copy(update={"official_result": False, "profile_enforced": True})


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


def _idle_settings(config: Config, recipes: Iterable[Recipe]) -> Iterator[str]:
    """The authors let these pass, as they do the next, but they are most likely mistakes."""
    used = {name for recipe in recipes for step in recipe.operations for name in step.resources}
    for name in config.resource_capacities:
        if name not in used and not name.startswith("shelf:"):
            yield f"resource_capacities has {name!r}, which no operation uses."
    if len(config.robot_models) > 1 and config.robot_model_assignment == "homogeneous":
        yield "robot_models has several models, but a homogeneous cell uses only the first."


def _idle_roles(config: Config, recipes: Iterable[Recipe]) -> Iterator[str]:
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
