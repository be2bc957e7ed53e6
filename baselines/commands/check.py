"""`assembly check`: validate any file that people write."""

from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import InputError
from assembly_suite.reading import read_document
from assembly_suite.terminal import counted, printable
from assembly_suite.validation import Description
from assemblygrid.analysis.verdict import judge_cell, judge_recipe
from assemblygrid.description.blueprint import describe
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from assemblyworld.files.hub import INDEX
from assemblyworld.files.manifest import ObjectFile
from assemblyworld.files.poses import PoseFile, read_pose_file
from assemblyworld.files.sources import check_object, is_object_source
from baselines.campaign.plan import Campaign, check_campaign
from baselines.commands.file_kinds import Kind, kind_of
from baselines.commands.grid_check import pronounce, show_cell, show_recipe, write_graph
from baselines.studies.pictures import check_picture
from baselines.training.job import describe_job
from baselines.training.settings import PPOSettings, QMIXSettings
from chain_env.catalogue import check_puzzle_file

_TRAINING: dict[Kind, str] = {PPOSettings: "mappo", QMIXSettings: "qmix"}


def check(
    file: Annotated[
        Path,
        typer.Argument(
            help="A recipe, cell, campaign, settings or puzzle; or an object's file or folder."
        ),
    ],
    recipe: Annotated[
        list[Path] | None, typer.Option(help="A recipe that the cell uses. Repeatable.")
    ] = None,
    graph: Annotated[Path | None, typer.Option(help="Draw the recipe: .png, .svg or .pdf.")] = None,
    picture: Annotated[
        Path | None, typer.Option(help="Draw the object, assembled and exploded: .png.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the picture.")] = False,
) -> None:
    """Validate a file, and say what was read from it. Find out if a cell cannot be finished."""
    if graph:
        check_picture(graph, overwrite)
    kind = _kind_of_file(file)
    if graph and kind not in (Config, Recipe):
        raise InputError(f"{file}: is not a recipe or a cell, so it has no graph. Drop --graph.")
    if recipe and kind is not Config:
        raise InputError(f"{file}: is not a cell, so it uses no other recipe. Drop --recipe.")
    if picture and kind is not ObjectFile:
        raise InputError(f"{file}: is not an object, so it has no picture. Drop --picture.")
    if kind is ObjectFile:
        print(check_object(file, picture, overwrite))
    elif kind is Recipe:
        _check_recipe(file, Recipe.load(file), graph, overwrite)
    elif kind is Config:
        _check_cell(file, recipe, graph, overwrite)
    elif kind in _TRAINING:
        _check_training(file, _TRAINING[kind], kind)
    else:
        print(_summary(file, kind))


def _kind_of_file(file: Path) -> Kind:
    if file.name == INDEX or is_object_source(file):
        return ObjectFile
    return kind_of(read_document(file), file)


def _summary(file: Path, kind: Kind) -> str:
    if kind is Campaign:
        return check_campaign(file)
    if kind is PoseFile:
        poses = counted(len(read_pose_file(file).poses), "part")
        return f"Valid pose file, for {poses}. `assembly world score` holds it against a task."
    kind.load(file)  # a misspelt key is then judged by the kind of puzzle that fits best
    return check_puzzle_file(file)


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


def _check_training(file: Path, algorithm: str, kind: Kind) -> None:
    job = describe_job(algorithm, "AssemblyGrid-Custom-v1", steps=1, seed=0, config=file)
    settings = kind.load(file)
    _show("training settings", settings)
    if settings.model_fields_set & {"cell", "recipes"}:
        pronounce(judge_cell(job.blueprint), file)


def _show(what: str, description: Description) -> None:
    print(f"Valid {what}. Apart from the defaults:")
    for key, value in description.model_dump(mode="json", exclude_defaults=True).items():
        print(printable(f"  {key}: {value}"))
