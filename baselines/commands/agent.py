"""`assembly agent`: evaluate a language model, through Inspect."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

from assembly_suite.errors import InputError
from assembly_suite.extras import require_extra
from assembly_suite.writing import check_destination
from baselines.agents.folders import finished_runs, new_recording_path, usual_folder
from baselines.agents.play import rehearse
from baselines.agents.settings import Settings, parse_keywords
from baselines.commands.serve import EnvId, Keywords, MaxSteps, Minutes, OwnFile
from baselines.suites import for_models

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog
    from inspect_ai.model import Model

MAX_EPOCHS = 1000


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
    require_extra("agents", "inspect_ai")
    given = {"mode": mode, "text_actions": text_actions, "images": images, "minutes": minutes}
    budgets = {"max_steps": max_steps, "token_budget": token_budget}
    keywords = {"keywords": parse_keywords(keyword)}
    settings = Settings.parse({**given, **budgets, **keywords}, "assembly agent")
    chosen = for_models(env_id, instances, file, suite)

    import inspect_ai

    from baselines.agents.tasks import build_task, conditions_of

    folder = out or usual_folder(model)
    # Whatever is wrong with the request should show before any model is paid.
    rehearse(chosen, settings)
    check_destination(new_recording_path(folder, "trial"), overwrite=False)
    config: dict[str, Any] = {"temperature": temperature, "max_connections": max_connections}
    config |= {"max_retries": max_retries, "attempt_timeout": attempt_timeout}
    reached = _reach(model, config)
    finished_runs(folder, conditions_of(reached, settings))
    logs = inspect_ai.eval(
        build_task(chosen, settings, folder),
        reached,
        epochs=epochs,
        log_dir=str(folder / "logs"),
        display="rich" if sys.stdout.isatty() else "none",
        ctl_server=False,
        **config,
    )
    if not (logs and _summarise(logs[0], folder)):
        raise typer.Exit(1)


def _reach(name: str, config: dict[str, Any]) -> "Model":
    from inspect_ai.model import GenerateConfig, get_model

    # Strict schemas cannot have optional arguments, which many of the tools do.
    options: dict[str, Any] = {"strict_tools": False} if name.startswith("openai-api/") else {}
    try:
        return get_model(name, config=GenerateConfig(**config), memoize=False, **options)
    except Exception as error:  # each provider has its own for a missing key or package
        words = Text.from_markup(str(getattr(error, "message", error))).plain.split()
        raise InputError(f"--model {name}: {' '.join(words).removeprefix('ERROR: ')}") from None


def _summarise(log: "EvalLog", folder: Path) -> bool:
    """Say how it went, and return whether every episode came to an end of its own."""
    from inspect_ai.log import read_eval_log_sample_summaries

    samples = read_eval_log_sample_summaries(log.location)
    scores = (score for sample in samples for score in (sample.scores or {}).values())
    endings = Counter(str(score.explanation).replace("_", " ") for score in scores)
    resumed = sum("resumed" in sample.metadata for sample in samples)
    tally = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
    print(f"Episodes: {len(samples)} ({tally}). Kept from an earlier run: {resumed}.")
    for score in log.results.scores if log.results else ():
        print(f"Mean {score.name}: {score.metrics['mean'].value:.3f}")
    print(f"For the papers' metrics, run: assembly report {folder}")
    is_whole = log.status == "success" and not any(sample.error for sample in samples)
    if not is_whole:
        print(
            f"Some episodes failed or were cut short. {log.location} says why. "
            "The same command plays those again.",
            file=sys.stderr,
        )
    return is_whole
