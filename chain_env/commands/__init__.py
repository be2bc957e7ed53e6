"""`assembly chain`."""

import typer

from chain_env.commands import generate, inspect

app = typer.Typer(help="Generate, solve and analyse CHAIN's puzzles.", no_args_is_help=True)
app.command("levels")(inspect.list_levels)
app.command("solve")(inspect.solve)
app.command("analyse")(inspect.analyse)
app.add_typer(generate.app, name="generate")
