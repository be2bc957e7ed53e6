"""Settings and names without effect. The authors let them pass, but most are mistakes."""

from collections.abc import Collection, Iterable, Iterator

from assemblygrid.description.config import Config
from assemblygrid.description.recipe import SKILLS, Recipe


def idle_parts(config: Config, recipes: Collection[Recipe], own: Collection[str]) -> Iterator[str]:
    """A sentence for each. `own` has the ids of the recipes that the user gave."""
    if own and set(own).isdisjoint(config.recipe_ids):
        yield f"recipe_ids names none of your recipes, so {next(iter(own))!r} is never made."
    yield from _idle_settings(config, recipes)
    yield from _idle_roles(config, recipes)


def _idle_settings(config: Config, recipes: Iterable[Recipe]) -> Iterator[str]:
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
