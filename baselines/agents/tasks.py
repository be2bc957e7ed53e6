"""The Inspect task. `assembly agent` runs it, and so does `inspect eval`."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import anyio.to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from assembly_suite.errors import InputError
from assembly_suite.recording import read_recording, replay
from assembly_suite.recording.ledger import Ledger
from assembly_suite.tools import ToolDoor
from baselines.agents.conversation import Conversation
from baselines.agents.folders import finished_runs, usual_folder
from baselines.agents.play import Play
from baselines.agents.settings import Settings
from baselines.suites import Instance, for_models, name_of

CHAIN_TEMPERATURE = 0.6
_SAMPLING = {"temperature", "top_p", "top_k", "max_tokens", "reasoning_effort", "reasoning_tokens"}


@task
def assembly(
    env_id: str,
    instances: str | list[str] = "test",
    suite: bool = False,
    file: str | None = None,
    out: str | None = None,
    **settings: Any,
) -> Task:
    """Play AssemblyWorld or CHAIN. The other arguments are the fields of `Settings`."""
    if not isinstance(instances, str | list):  # Inspect reads 1:30 as YAML does: as ninety
        raise InputError(f"instances must be text, not {instances}. Write -T instances=\"'1:30'\".")
    names = instances if isinstance(instances, str) else ",".join(instances)
    chosen = for_models(env_id, names, Path(file) if file else None, suite)
    return build_task(chosen, Settings.parse(settings, "-T"), Path(out) if out else None)


def build_task(instances: Sequence[Instance], settings: Settings, out: Path | None) -> Task:
    is_chain = instances[0].env_id.startswith("CHAIN")
    by_name = {name_of(instance): instance for instance in instances}
    keys = ("solved",) if is_chain else ("sr", "pa")
    return Task(
        dataset=[Sample(name, id=name) for name in by_name],
        solver=_player(by_name, settings, out),
        scorer=_judge(keys),
        config=GenerateConfig(temperature=CHAIN_TEMPERATURE if is_chain else None),
        fail_on_error=False,
        score_on_error=True,  # so that a failure stays in the denominator
        display_name="CHAIN" if is_chain else "AssemblyWorld",
    )


def conditions_of(model: Model, settings: Settings) -> dict[str, Any]:
    sampling = model.config.model_dump(include=_SAMPLING, exclude_none=True)
    return {"model": str(model), **sampling, **settings.model_dump()}


def _player(instances: dict[str, Instance], settings: Settings, out: Path | None) -> Solver:
    @functools.cache
    def resume(model: Model) -> tuple[Path, dict[tuple[str, int | None], Path]]:
        folder = (out or usual_folder(model)).absolute()
        return folder, finished_runs(folder, conditions_of(model, settings))

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model, name = get_model(), str(state.sample_id)
        folder, finished = resume(model)
        if path := finished.get((name, state.epoch)):
            state.metadata |= {"recording": str(path), "resumed": True}
            return state
        ledger = Ledger(task=name, epoch=state.epoch, conditions=conditions_of(model, settings))
        play = Play(instances[name], settings, folder, ledger)
        conversation = Conversation(model, play, settings)
        state.metadata["recording"] = str(play.path)
        try:
            await conversation.run()
        finally:
            state.messages = conversation.messages
        return state

    @solver
    def player() -> Solver:
        return solve

    return player()


def _judge(keys: tuple[str, ...]) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        path = Path(state.metadata.get("recording", ""))
        ledger = Ledger.beside(path) if path.is_file() else None
        if ledger is None:
            return Score(value=dict.fromkeys(keys, 0), explanation="failed")
        metrics = await anyio.to_thread.run_sync(_replayed_metrics, path)  # it can take seconds
        value = {key: float(metrics[key]) for key in keys}
        return Score(value=value, explanation=ledger.ending, metadata=metrics)

    @scorer(metrics={key: [mean(), stderr()] for key in keys})
    def judge() -> Scorer:
        return score

    return judge()


def _replayed_metrics(path: Path) -> dict[str, Any]:
    return cast(ToolDoor, replay(read_recording(path)).unwrapped).metrics()
