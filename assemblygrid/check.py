"""`assembly check`: validate a recipe or a cell's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.reading import read_document
from assemblygrid.description.blueprint import describe
from assemblygrid.description.recipe import Recipe
from assemblygrid.description.structure import critical_path

_RECIPE_KEYS = {"id", "raw_tokens", "operations", "final_token"}


def check(
    file: Annotated[Path, typer.Argument(help="A recipe or a cell, as JSON or YAML.")],
    recipe: Annotated[
        list[Path] | None, typer.Option(help="A recipe that the cell uses. Repeatable.")
    ] = None,
) -> None:
    """Validate a file, and say what was read from it."""
    document = read_document(file)
    if isinstance(document, Mapping) and _RECIPE_KEYS & document.keys():
        print(_summary(Recipe.parse(document, str(file))))
        return
    blueprint = describe(config=file, recipes=recipe)
    config = blueprint.config
    print(f"Valid cell: {config.M} x {config.N} robots, up to {config.max_wip} products at once.")
    for key, value in config.model_dump(mode="json", exclude_defaults=True).items():
        print(f"  {key}: {value}")
    for used in blueprint.recipes:
        print(_summary(used))


def _summary(recipe: Recipe) -> str:
    lines = [f"Valid recipe {recipe.id!r}: its critical path takes {critical_path(recipe)} ticks."]
    for step in recipe.operations:
        team = "-".join(map(str, sorted({step.kappa, step.largest_team})))
        flow = f"{' + '.join(step.inputs) or 'nothing'} -> {step.output}"
        lines.append(f"  {step.id}: {flow}, team of {team}, {step.duration} ticks")
    return "\n".join(lines)
