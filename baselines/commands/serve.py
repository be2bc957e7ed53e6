"""`assembly serve`: one episode as an MCP server on stdio."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Annotated

import typer

from assembly_suite.errors import InputError
from assembly_suite.extras import require_extra
from assembly_suite.recording.ledger import Ledger
from assembly_suite.registry import find
from assembly_suite.writing import check_destination
from baselines.agents.guides import guide_for
from baselines.agents.play import Play, make_env, name_of, new_recording_path
from baselines.agents.settings import Settings, parse_keywords
from baselines.suites import Instance, for_models

# Seconds in which a mistake stops the command. Clients wait only ten for their first answer.
_PATIENCE = 1.5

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
    require_extra("agents", "mcp", "filelock")
    given = {"max_steps": max_steps, "minutes": minutes, "keywords": parse_keywords(keyword)}
    settings = Settings.parse(given, "assembly serve")
    folder, entry = out.expanduser().absolute(), find(env_id)
    check_destination(new_recording_path(folder, "trial"), overwrite=False)
    if entry.environment == "AssemblyGrid":
        raise InputError(
            f"{env_id} has no tools for a model. Give an id of AssemblyWorld or CHAIN."
        )

    from baselines.agents.server import serve_on_stdio, tools_of

    door = make_env(Instance(entry.id, 0, {}), settings).unwrapped
    opening = _in_background(lambda: _open(_choose(env_id, instance, file), settings, folder))
    if wait([opening], _PATIENCE).done:
        opening.result()
    serve_on_stdio(tools_of(guide_for(entry.id), door), opening)


def _choose(env_id: str, instance: str | None, file: Path | None) -> Instance:
    if instance is not None and instance.isdecimal():
        instance = f"{instance}:{int(instance) + 1}"
    chosen = for_models(env_id, instance or "test", file)
    if instance and len(chosen) > 1:
        raise InputError("--instance: a server plays one episode. Give one name or number.")
    return chosen[0]


def _open(instance: Instance, settings: Settings, folder: Path) -> Play:
    from baselines.agents.folders import Folder

    earlier = Folder(folder, settings.model_dump(), exclusive=False)  # servers may share one
    ledger = Ledger(task=name_of(instance), conditions=settings.model_dump())
    play = Play(instance, settings, folder, ledger, hears_the_end=True)
    earlier.check_unchanged(play.header)
    return play


def _in_background(open_play: Callable[[], Play]) -> Future[Play]:
    """Unlike an executor's, this thread does not keep the process from ending."""
    opening: Future[Play] = Future()

    def work() -> None:
        try:
            opening.set_result(open_play())
        except Exception as error:
            opening.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return opening
