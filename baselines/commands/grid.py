"""`assembly grid`."""

import typer

from baselines.commands.grid_gantt import gantt
from baselines.commands.grid_generate import generate
from baselines.commands.grid_study import study

app = typer.Typer(help="Study AssemblyGrid, chart episodes, generate cells.", no_args_is_help=True)
app.command()(study)
app.command()(gantt)
app.command()(generate)
