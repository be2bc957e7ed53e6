"""`assembly check`: validate any file that people write."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.reading import read_document
from assembly_suite.validation import Description
from assemblygrid.description.blueprint import describe
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from assemblygrid.description.structure import critical_path
from assemblyworld.files.sources import check_object
from baselines.campaign.plan import Campaign, check_campaign
from baselines.training.job import describe_job
from baselines.training.settings import PPOSettings, QMIXSettings
from chain_env.catalogue import check_puzzle_file

_KINDS: tuple[type[Description], ...] = (Config, Recipe, Campaign, PPOSettings, QMIXSettings)


def check(
    file: Annotated[
        Path, typer.Argument(help="A recipe, cell, campaign, settings, puzzle or object.")
    ],
    recipe: Annotated[
        list[Path] | None, typer.Option(help="A recipe that the cell uses. Repeatable.")
    ] = None,
) -> None:
    """Validate a file, and say what was read from it."""
    document = read_document(file)
    keys = document.keys() if isinstance(document, Mapping) else set()
    if "pieces" in keys or "box" in keys:
        print(check_puzzle_file(file))
    elif "parts" in keys:
        print(check_object(file))
    else:
        _check_grid_file(file, document, keys, recipe)


def _check_grid_file(
    file: Path, document: object, keys: Set[str], recipe: list[Path] | None
) -> None:
    kind = max(_KINDS, key=lambda kind: len(keys & kind.model_fields.keys()))
    if kind is Recipe:
        print(_summary(Recipe.parse(document, str(file))))
    elif kind is Campaign:
        print(check_campaign(file))
    elif kind is Config:
        blueprint = describe(config=file, recipes=recipe)
        _show("cell", blueprint.config)
        print(*map(_summary, blueprint.recipes), sep="\n")
    else:
        algorithm = "qmix" if kind is QMIXSettings else "mappo"
        describe_job(algorithm, "AssemblyGrid-Custom-v1", steps=1, seed=0, config=file)
        _show("training settings", kind.load(file))


def _show(what: str, description: Description) -> None:
    print(f"Valid {what}. Apart from the defaults:")
    for key, value in description.model_dump(mode="json", exclude_defaults=True).items():
        print(f"  {key}: {value}")


def _summary(recipe: Recipe) -> str:
    lines = [f"Valid recipe {recipe.id!r}: its critical path takes {critical_path(recipe)} ticks."]
    for step in recipe.operations:
        team = "-".join(map(str, sorted({step.kappa, step.largest_team})))
        flow = f"{' + '.join(step.inputs) or 'nothing'} -> {step.output}"
        lines.append(f"  {step.id}: {flow}, team of {team}, {step.duration} ticks")
    return "\n".join(lines)
