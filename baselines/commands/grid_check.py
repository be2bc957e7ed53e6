"""`assembly check` for AssemblyGrid's recipes and cells."""

from collections.abc import Mapping
from pathlib import Path

from assembly_suite.errors import InputError
from assembly_suite.terminal import printable
from assemblygrid.analysis.descriptors import LowerBounds, Structure
from assemblygrid.analysis.verdict import Verdict
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from baselines.studies.pictures import save_picture
from baselines.studies.recipe_text import print_recipe


def show_recipe(recipe: Recipe, config: Config | None = None) -> None:
    print(f"Valid recipe {recipe.id!r}:")
    print_recipe(recipe)
    shape = Structure.of(recipe)
    _show_figures(
        "Structure",
        {
            "operations": shape.operations,
            "critical path": shape.critical_path,
            "depth": shape.depth,
            "widest antichain": shape.widest_antichain,
            "joins": shape.joins,
            "alternative groups": shape.alternative_groups,
            "parallel width proxy": shape.parallel_width_proxy,
            "largest kappa": shape.largest_kappa,
            "share with kappa > 1": f"{shape.cooperative_share:.3g}",
        },
    )
    if config:
        _show_bounds(LowerBounds.of(recipe, config), config.batch_Z)


def show_cell(config: Config, recipes: tuple[Recipe, ...]) -> None:
    robots, spacing = config.robot_count, config.cell_spacing
    sizes = sorted({step.kappa for recipe in recipes for step in recipe.operations})
    _show_figures(
        "Cell",
        {
            "robots": robots,
            "WIP per robot": f"{config.max_wip / robots:.3g}",
            "spacing to reach": f"{spacing / config.robot_models[0].reach_radius:.3g}",
            "conflict radius to spacing": f"{config.workspace_conflict_radius / spacing:.3g}",
            **{f"most teams of {size} at once": robots // size for size in sizes},
        },
    )
    for recipe in recipes:
        print()
        show_recipe(recipe, config)


def write_graph(recipe: Recipe, path: Path, overwrite: bool) -> None:
    from baselines.studies.recipe_graph import draw_recipe  # needs matplotlib

    save_picture(draw_recipe(recipe), path, overwrite)


def pronounce(verdict: Verdict, file: Path) -> None:
    print()
    for warning in verdict.warnings:
        print(f"Warning: {warning}")
    if verdict.obstacles:
        raise InputError("\n".join(f"{file}: {obstacle}" for obstacle in verdict.obstacles))
    print(f"No obstacle to finishing was found. Not decided: {'; '.join(verdict.undecided)}.")


def _show_bounds(bounds: LowerBounds, batch: int) -> None:
    by_resource = bounds.batch_by_resource.items()
    _show_figures(
        "Lower bounds, in ticks",
        {
            "flow time": bounds.flow_time,
            "robot time of a product": bounds.robot_time,
            f"batch of {batch}": bounds.batch,
            **{f"batch of {batch}, by {name}": ticks for name, ticks in by_resource},
        },
    )


def _show_figures(title: str, figures: Mapping[str, object]) -> None:
    print(f"{title}:")
    for name, value in figures.items():
        print(f"  {printable(name):28}{value!s:>6}")
