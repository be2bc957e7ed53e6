"""`assembly run`: play policies and report their scores."""

from pathlib import Path
from typing import Annotated

import typer

from assembly_suite import registry
from assembly_suite.errors import InputError
from baselines.commands.run_grid import run_grid
from baselines.commands.running import Request
from baselines.controllers.reference import CONTROLLERS

POLICY_HELP = (
    f"AssemblyGrid: one of {', '.join(CONTROLLERS)}, mappo; a run folder; or module:function. "
    "AssemblyWorld: random, oracle or noisy_oracle. CHAIN: random or solver. Repeatable."
)
_OWN_OPTIONS = {
    "AssemblyGrid": ("records", "config", "recipe", "observation", "pick_order", "mode"),
    "AssemblyWorld": ("task",),
    "CHAIN": ("puzzle",),
}


def run(
    context: typer.Context,
    env_id: Annotated[str, typer.Argument(metavar="ID", help="See `assembly list`.")],
    policy: Annotated[list[str], typer.Option(help=POLICY_HELP)],
    instances: Annotated[str, typer.Option(help="test, validation, or A:B without B.")] = "test",
    json_file: Annotated[Path | None, typer.Option("--json", help="Write all metrics.")] = None,
    video: Annotated[Path | None, typer.Option(help="Write the first episode as a GIF.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    seed: Annotated[int, typer.Option(help="Seed of random and sampled play.")] = 0,
    records: Annotated[Path | None, typer.Option(help="Grid: the authors' records.")] = None,
    config: Annotated[Path | None, typer.Option(help="Grid: the cell, for the Custom id.")] = None,
    recipe: Annotated[list[Path] | None, typer.Option(help="Grid: a recipe. Repeatable.")] = None,
    observation: Annotated[
        str | None, typer.Option(help="Grid: paper if none, or compact.")
    ] = None,
    pick_order: Annotated[str | None, typer.Option(help="Grid: the dispatch rule.")] = None,
    mode: Annotated[str | None, typer.Option(help="Grid: greedy or sampled play.")] = None,
    task: Annotated[Path | None, typer.Option(help="World: for the Custom id.")] = None,
    puzzle: Annotated[Path | None, typer.Option(help="CHAIN: for the Custom ids.")] = None,
    recordings: Annotated[Path | None, typer.Option(help="A folder to record into.")] = None,
) -> None:
    """Play policies on the instances of an environment, and print their scores."""
    entry = registry.find(env_id)
    foreign = set().union(*_OWN_OPTIONS.values()) - set(_OWN_OPTIONS[entry.environment])
    if given := sorted(name for name in foreign if context.params[name]):
        raise InputError(f"--{given[0].replace('_', '-')} is not for {entry.environment}.")
    names = list(dict.fromkeys(policy))
    request = Request(names, instances, seed, json_file, records, video, overwrite)
    request.check_outputs()
    if entry.environment == "AssemblyGrid":
        run_grid(entry, request, config, recipe, observation, pick_order, mode, recordings)
    else:
        from baselines.commands.run_tools import run_with_tools  # meshes take a second to import

        run_with_tools(entry, request, task or puzzle, recordings)
