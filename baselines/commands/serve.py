"""`assembly serve`: one episode as an MCP server on stdio."""

from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import InputError
from assembly_suite.extras import require_extra
from assembly_suite.recording.ledger import Ledger
from assembly_suite.writing import check_destination
from baselines.agents.folders import finished_runs
from baselines.agents.play import Play
from baselines.agents.settings import Settings, parse_keywords
from baselines.suites import for_models, name_of

EnvId = Annotated[str, typer.Argument(metavar="ID", help="Of AssemblyWorld or CHAIN.")]
OwnFile = Annotated[
    Path | None,
    typer.Option("--task", "--puzzle", help="An object, package or puzzle, for a Custom id."),
]
MaxSteps = Annotated[int | None, typer.Option(help="The paper's budget if none.")]
Minutes = Annotated[float | None, typer.Option(help="For an episode. AssemblyWorld: 60 if none.")]
Keywords = Annotated[
    list[str] | None, typer.Option(help="KEY=VALUE for the environment. Repeatable.")
]


def serve(
    env_id: EnvId,
    instance: Annotated[
        str | None,
        typer.Option(help="A level's or task's name, or a pool's number. The first test if none."),
    ] = None,
    file: OwnFile = None,
    out: Annotated[Path, typer.Option(help="The folder of recordings.")] = Path("episodes/mcp"),
    max_steps: MaxSteps = None,
    minutes: Minutes = None,
    keyword: Keywords = None,
) -> None:
    """Offer one episode to your own agent, as an MCP server on stdio."""
    require_extra("agents", "mcp")
    given = {"max_steps": max_steps, "minutes": minutes, "keywords": parse_keywords(keyword)}
    settings = Settings.parse(given, "assembly serve")
    if instance is not None and instance.isdecimal():
        instance = f"{instance}:{int(instance) + 1}"
    chosen = for_models(env_id, instance or "test", file)
    if instance and len(chosen) > 1:
        raise InputError("--instance: a server plays one episode. Give one name or number.")
    folder, conditions = out.expanduser().absolute(), settings.model_dump()
    ledger = Ledger(task=name_of(chosen[0]), conditions=conditions)
    play = Play(chosen[0], settings, folder, ledger)
    check_destination(play.path, overwrite=False)
    finished_runs(folder, conditions)  # refuses a folder of other conditions

    from baselines.agents.server import serve_on_stdio

    serve_on_stdio(play)
