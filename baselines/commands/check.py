"""`assembly check`: validate any file that people write."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.terminal import printable
from assembly_suite.validation import Description
from assemblygrid.analysis.verdict import judge_cell, judge_recipe
from assemblygrid.description.blueprint import describe
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from assemblyworld.files.sources import check_object
from baselines.campaign.plan import Campaign, check_campaign
from baselines.commands.grid_check import pronounce, show_cell, show_recipe, write_graph
from baselines.studies.pictures import check_picture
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
    graph: Annotated[Path | None, typer.Option(help="Draw the recipe: .png, .svg or .pdf.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the picture.")] = False,
) -> None:
    """Validate a file, and say what was read from it. Find out if a cell cannot be finished."""
    if graph:
        check_picture(graph, overwrite)
    document = read_document(file)
    keys = document.keys() if isinstance(document, Mapping) else set()
    is_puzzle, is_object = "pieces" in keys or "box" in keys, "parts" in keys
    kind = None if is_puzzle or is_object else _nearest_kind(keys)
    if graph and kind not in (Config, Recipe):
        raise InputError(f"{file}: is not a recipe or a cell, so it has no graph. Drop --graph.")
    if recipe and kind is not Config:
        raise InputError(f"{file}: is not a cell, so it uses no other recipe. Drop --recipe.")
    if kind is None:
        print(check_puzzle_file(file) if is_puzzle else check_object(file))
    elif kind is Recipe:
        _check_recipe(file, Recipe.parse(document, str(file)), graph, overwrite)
    elif kind is Config:
        _check_cell(file, recipe, graph, overwrite)
    elif kind is Campaign:
        print(check_campaign(file))
    else:
        _check_training(file, "qmix" if kind is QMIXSettings else "mappo", kind)


def _nearest_kind(keys: Set[str]) -> type[Description]:
    return max(_KINDS, key=lambda kind: len(keys & kind.model_fields.keys()))


def _check_recipe(file: Path, recipe: Recipe, graph: Path | None, overwrite: bool) -> None:
    show_recipe(recipe)
    if graph:
        write_graph(recipe, graph, overwrite)
    pronounce(judge_recipe(recipe), file)


def _check_cell(
    file: Path, recipes: list[Path] | None, graph: Path | None, overwrite: bool
) -> None:
    blueprint = describe(config=file, recipes=recipes)
    if graph and len(blueprint.recipes) > 1:
        raise InputError(f"{file}: has several recipes, and --graph draws one. Check its own file.")
    _show("cell", blueprint.config)
    show_cell(blueprint.config, blueprint.recipes)
    if graph:
        write_graph(blueprint.recipes[0], graph, overwrite)
    if blueprint.config.extensions:
        print(f"\n{blueprint.caveat}")
    pronounce(judge_cell(blueprint), file)


def _check_training(file: Path, algorithm: str, kind: type[Description]) -> None:
    job = describe_job(algorithm, "AssemblyGrid-Custom-v1", steps=1, seed=0, config=file)
    settings = kind.load(file)
    _show("training settings", settings)
    if settings.model_fields_set & {"cell", "recipes"}:
        pronounce(judge_cell(job.blueprint), file)


def _show(what: str, description: Description) -> None:
    print(f"Valid {what}. Apart from the defaults:")
    for key, value in description.model_dump(mode="json", exclude_defaults=True).items():
        print(printable(f"  {key}: {value}"))
