"""`assembly serve` and `assembly agent`: the commands for language models."""

import os
import shlex
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

from assembly_suite.errors import InputError
from assembly_suite.extras import require_extra
from assembly_suite.recording.ledger import Ledger
from assembly_suite.registry import Instance, find
from assembly_suite.terminal import counted
from assembly_suite.writing import check_destination, writing_to
from baselines.agents.prompts import prompt_for
from baselines.agents.session import Session, make_env, name_of, new_recording_path, rehearse
from baselines.agents.settings import AgentSettings, parse_keywords
from baselines.evaluation.instances import for_models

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
    settings = AgentSettings.parse(given, "assembly serve")
    folder, entry = out.expanduser().absolute(), find(env_id)
    check_destination(new_recording_path(folder, "trial"), overwrite=False)

    from baselines.agents.server import serve_on_stdio, tools_of

    env = make_env(Instance(entry.id, "test", 0, {}), settings).unwrapped
    opening = _in_background(lambda: _open(_choose(env_id, instance, file), settings, folder))
    if wait([opening], _PATIENCE).done:
        opening.result()
    serve_on_stdio(tools_of(prompt_for(entry), env), opening)


def _choose(env_id: str, instance: str | None, file: Path | None) -> Instance:
    if instance is not None and instance.isdecimal():
        instance = f"{instance}:{int(instance) + 1}"
    chosen = for_models(env_id, instance or "test", file)
    if instance and len(chosen) > 1:
        raise InputError("--instance: a server plays one episode. Give one name or number.")
    return chosen[0]


def _open(instance: Instance, settings: AgentSettings, folder: Path) -> Session:
    from baselines.agents.folders import EpisodeFolder

    earlier = EpisodeFolder(folder, settings.model_dump(), exclusive=False)  # servers may share one
    ledger = Ledger(task=name_of(instance), conditions=settings.model_dump())
    session = Session(instance, settings, folder, ledger, hears_the_end=True)
    earlier.check_unchanged(session.header)
    return session


def _in_background(open_session: Callable[[], Session]) -> Future[Session]:
    """Unlike an executor's, this thread does not keep the process from ending."""
    opening: Future[Session] = Future()

    def work() -> None:
        try:
            opening.set_result(open_session())
        except Exception as error:
            opening.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return opening


if TYPE_CHECKING:
    from inspect_ai import Task
    from inspect_ai.log import EvalLog
    from inspect_ai.model import Model


MAX_EPOCHS = 1000
MOST_ERRORS_SHOWN = 5


def agent(
    env_id: EnvId,
    model: Annotated[str, typer.Option(help="As Inspect names it: provider/model.")],
    suite: Annotated[
        bool, typer.Option("--suite", help="The whole benchmark. ID may be CHAIN or AssemblyWorld.")
    ] = False,
    instances: Annotated[
        str, typer.Option(help="test, validation, A:B without B, or names with commas.")
    ] = "test",
    file: OwnFile = None,
    out: Annotated[Path | None, typer.Option(help="episodes/MODEL if none. It resumes.")] = None,
    epochs: Annotated[int, typer.Option(min=1, max=MAX_EPOCHS, help="Runs of each task.")] = 1,
    mode: Annotated[str, typer.Option(help="interactive, or CHAIN's one-shot.")] = "interactive",
    text_actions: Annotated[
        bool, typer.Option("--text-actions", help="For a model without tool calls.")
    ] = False,
    images: Annotated[int | None, typer.Option(help="How many recent ones stay shown.")] = None,
    max_steps: MaxSteps = None,
    minutes: Minutes = None,
    token_budget: Annotated[int | None, typer.Option(help="For an episode.")] = None,
    keyword: Keywords = None,
    temperature: Annotated[float | None, typer.Option(min=0, help="CHAIN: 0.6 if none.")] = None,
    max_connections: Annotated[int, typer.Option(min=1, help="Episodes at once.")] = 10,
    max_retries: Annotated[int, typer.Option(min=0, help="Of one request.")] = 6,
    attempt_timeout: Annotated[int, typer.Option(min=1, help="Seconds for one request.")] = 600,
) -> None:
    """Evaluate a vision-language model on AssemblyWorld or CHAIN."""
    require_extra("agents", "inspect_ai", "filelock")
    given = {"mode": mode, "text_actions": text_actions, "images": images, "minutes": minutes}
    budgets = {"max_steps": max_steps, "token_budget": token_budget}
    keywords = {"keywords": parse_keywords(keyword)}
    settings = AgentSettings.parse({**given, **budgets, **keywords}, "assembly agent")
    chosen = for_models(env_id, instances, file, suite)

    from baselines.agents.folders import EpisodeFolder, usual_folder
    from baselines.agents.tasks import build_task, conditions_of

    out = out or usual_folder(model)
    # Whatever is wrong with the request should show before any model is paid.
    headers = rehearse(chosen, settings)
    check_destination(new_recording_path(out, "trial"), overwrite=False)
    config: dict[str, Any] = {"temperature": temperature, "max_connections": max_connections}
    config |= {"max_retries": max_retries, "attempt_timeout": attempt_timeout}
    reached = _reach(model, config)
    with closing(EpisodeFolder(out, conditions_of(reached, settings))) as folder:
        for header in headers:
            folder.check_unchanged(header)
        task = build_task(chosen, settings, lambda _: folder)
        log = _evaluate(task, reached, folder, config | {"epochs": epochs})
    if not (log and _summarise(log, folder, out)):
        raise typer.Exit(1)


def _evaluate(
    task: "Task", model: "Model", folder: "EpisodeFolder", config: dict[str, Any]
) -> "EvalLog | None":
    import inspect_ai

    display: Any = "rich" if sys.stdout.isatty() else "none"
    place = folder.path / "logs"
    with writing_to(place), _without_trace():
        logs = inspect_ai.eval(
            task, model, log_dir=str(place), display=display, ctl_server=False, **config
        )
    if folder.fault:
        raise folder.fault
    if logs and logs[0].error:  # an episode's own error is never the log's
        raise InputError(
            f"{place}: Inspect's log cannot be written: {logs[0].error.message}. "
            "The same command goes on from the finished episodes."
        )
    return logs[0] if logs else None


@contextmanager
def _without_trace() -> Iterator[None]:
    """Inspect keeps a trace for debugging itself, which on a full disk prints tracebacks."""
    with TemporaryDirectory() as scratch:
        quiet = {"INSPECT_TRACE_LEVEL": "critical", "INSPECT_TRACE_FILE": f"{scratch}/trace.log"}
        added = {name: value for name, value in quiet.items() if name not in os.environ}
        os.environ.update(added)
        try:
            yield
        finally:
            for name in added:
                del os.environ[name]


def _reach(name: str, config: dict[str, Any]) -> "Model":
    from inspect_ai.model import GenerateConfig, get_model

    try:
        return get_model(name, config=GenerateConfig(**config), memoize=False)
    except Exception as error:  # each provider has its own for a missing key or package
        words = Text.from_markup(str(getattr(error, "message", error))).plain.split()
        raise InputError(f"--model {name}: {' '.join(words).removeprefix('ERROR: ')}") from None


def _summarise(log: "EvalLog", folder: "EpisodeFolder", out: Path) -> bool:
    """Say how it went, and return whether every episode came to an end of its own."""
    from inspect_ai.log import read_eval_log_sample_summaries

    samples = read_eval_log_sample_summaries(log.location)
    scores = (score for sample in samples for score in (sample.scores or {}).values())
    endings = Counter(str(score.explanation).replace("_", " ") for score in scores)
    resumed = sum("resumed" in sample.metadata for sample in samples)
    tally = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
    print(f"Episodes: {len(samples)} ({tally}). Kept from an earlier run: {resumed}.")
    is_whole = log.status == "success" and not any(sample.error for sample in samples)
    if log.results and not all(sample.error for sample in samples):
        remark = "" if is_whole else ", with the failed episodes as they stood"
        for score in log.results.scores:
            print(f"Mean {score.name}: {score.metrics['mean'].value:.3f}{remark}")
        print(f"For the papers' metrics, run: assembly report {shlex.quote(str(out))}")
    for cause, count in folder.provider_errors.most_common(MOST_ERRORS_SHOWN):
        print(f"error in {counted(count, 'episode')}: {cause}", file=sys.stderr)
    if not is_whole:
        print(
            f"Some episodes failed or were cut short; see {log.location}. "
            "The same command plays those again.",
            file=sys.stderr,
        )
    return is_whole
