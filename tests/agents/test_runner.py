import json
from pathlib import Path

import anyio
import pytest

from assembly_suite.recording import read_recording
from baselines.agents.folders import EpisodeFolder
from baselines.agents.settings import AgentSettings
from baselines.evaluation.instances import for_models
from tests.agents.endpoint import KEY, SILENCE, says
from tests.agents.helpers import (
    AGENT,
    SLABS,
    SMALL,
    STACKING,
    WORLD,
    assembling,
    figures,
    ledgers,
    recordings,
    slab,
)

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.log import read_eval_log  # noqa: E402
from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402

from baselines.agents import tasks  # noqa: E402


def action(name, arguments):
    return f"<action>{json.dumps({'tool': name, 'arguments': arguments})}</action>"


def scripted(folder, instances, turns, **settings):
    """Returns the log, and the messages of each request. A turn is text, a call or a pause."""
    seen = []

    async def respond(messages, tools, choice, config):
        turn = turns[len(seen)]
        seen.append(messages)
        if isinstance(turn, float):
            await anyio.sleep(turn)
        make = ModelOutput.from_content if isinstance(turn, str) else ModelOutput.for_tool_call
        output = make("script", *([turn] if isinstance(turn, str) else turn))
        output.usage = ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)  # no tokenizer
        return output

    model = get_model("mockllm/model", custom_outputs=respond, memoize=False)
    episodes = EpisodeFolder(folder, {}, exclusive=False)
    task = tasks.build_task(instances, AgentSettings(**settings), lambda _: episodes)
    options = {"log_dir": str(folder / "logs"), "display": "none", "ctl_server": False}
    return inspect_ai.eval(task, model, **options)[0], seen


def pictures(messages):
    return sum(block.type == "image" for message in messages for block in message.content_list)


def test_a_scripted_model_assembles_an_object(tmp_path, bracket):
    looks = [("capture_scene", {})] * 3
    turns = [*looks, "Hm.", *assembling(bracket), 'Done. {"status": "completed"}']
    log, seen = scripted(tmp_path, for_models(WORLD, "test", bracket), turns, images=2)
    assert log.samples[0].scores["judge"].value == {
        "sr": 1,
        "pa": 1,
        "robust_sr": 1,
        "robust_pa": 1,
    }
    assert [pictures(messages) for messages in seen[:5]] == [1, 2, 3, 2, 2]  # one is the reference
    (ledger,) = ledgers(tmp_path)
    assert (ledger.ending, ledger.claim, ledger.idle_turns) == ("finished", "completed", 1)
    assert (ledger.input_tokens, ledger.output_tokens) == (9 * len(turns), len(turns))


@pytest.mark.parametrize(
    ("turns", "settings", "ending", "steps"),
    [
        (
            [action(*slab(0, 2)) + action(*slab(0, 1)), "<action>?</action>", action(*slab(1, 2))],
            {"text_actions": True},
            "solved",
            3,
        ),
        (
            [action(*slab(0, 2)) + action(*slab(0, 1)) + action(*slab(1, 2))],
            {"mode": "one-shot"},
            "solved",
            3,
        ),
        ([action(*slab(0, 1))], {"mode": "one-shot"}, "finished", 1),
        ([slab(0, 1), slab(1, 2)], {"token_budget": 15}, "out_of_tokens", 1),
        ([600.0], {"minutes": 0.005}, "timeout", 0),
    ],
)
def test_modes_and_budgets(tmp_path, turns, settings, ending, steps):
    log, seen = scripted(tmp_path, for_models(STACKING, SLABS), turns, keywords=SMALL, **settings)
    (ledger,) = ledgers(tmp_path)
    assert (ledger.ending, ledger.steps) == (ending, steps) and len(seen) <= len(turns)
    assert log.results.scores[0].metrics["mean"].value == (ending == "solved")


def test_troubles_with_a_real_provider_are_survived_and_counted(assembly, endpoint):
    endpoint.script = [
        429,
        says("I wonder."),
        SILENCE,
        says(None, ("place", '{"piece_id": ')),
        says(None, ("state", {})),
        says("Both.", slab(0, 1), slab(1, 2)),
    ]
    status, output, _ = assembly(f"{AGENT} --attempt-timeout 4")
    assert status == 0 and "1 solved" in output

    first, last = endpoint.requests[0], endpoint.requests[-1]
    assert first["temperature"] == 0.6
    assert [each["function"]["name"] for each in first["tools"]] == [
        "place",
        "pickup",
        "state",
        "finish",
    ]
    assert [json.dumps(each).count("data:image/png;base64,iVBOR") for each in (first, last)] == [
        1,
        1,
    ]
    assert read_recording(recordings("run")[0]).calls[-2].text == "Both."

    execution = figures(assembly, "run", "CHAIN")["systems"]["run"]["execution"]
    counted = {"retries": 2, "malformed_calls": 1, "idle_turns": 1, "tokens": 440, "solved": 1}
    assert {key: execution[key] for key in counted} == counted

    assert endpoint.keys == {f"Bearer {KEY}"}
    (log,) = Path("run/logs").glob("*.eval")
    assert KEY not in read_eval_log(log, resolve_attachments=True).model_dump_json()
    assert not any(
        KEY.encode() in file.read_bytes() for file in Path().rglob("*.*") if file.is_file()
    )


def test_a_failure_counts_and_only_it_is_paid_for_again(assembly, endpoint):
    line, solving = f"{AGENT} --epochs 3 --max-connections 1", says(None, slab(0, 1), slab(1, 2))
    endpoint.script = [solving, 404, says(None, ("finish", {}))]
    status, output, errors = assembly(line)
    assert status == 1 and "Mean solved: 0.333" in output and "plays those again" in errors
    execution = figures(assembly, "run", "CHAIN")["systems"]["run"]["execution"]
    assert [execution[key] for key in ("episodes", "solved", "wrong", "failed")] == [3, 1, 1, 1]

    endpoint.script = [solving]
    status, output, _ = assembly(line)
    assert status == 0 and "earlier run: 2" in output and len(endpoint.requests) == 4
    everything = figures(assembly, "run", "CHAIN")["systems"]["run"]["groups"]["all"]
    assert (everything["episodes"], everything["solved"]) == (3, 2)

    status, _, errors = assembly(f"{line} --temperature 0")
    assert status == 2 and "temperature" in errors and len(endpoint.requests) == 4


def test_the_task_runs_under_inspect_eval(tmp_path, endpoint, monkeypatch):
    from inspect_ai._cli.main import inspect

    monkeypatch.chdir(tmp_path)
    endpoint.script = [says(action(*slab(0, 1)) + action(*slab(1, 2)))]
    line = f"-T env_id=CHAIN -T suite=true -T mode=one-shot --sample-id {SLABS} --display none"
    line += " --model openai-api/local/model --temperature 0.1 --ctl-server false"
    inspect(["eval", tasks.__file__, *line.split()], standalone_mode=False)
    (ledger,) = ledgers(tmp_path / "episodes" / "openai-api-local-model")
    assert (ledger.ending, ledger.conditions["temperature"]) == ("solved", 0.1)
    assert "tools" not in endpoint.requests[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (f"{STACKING} --model openai-api/keyless/model", "KEYLESS_API_KEY"),
        (f"{STACKING} --model nameless", "--model nameless"),
        (f"{STACKING} --model a/b --mode oneshot", "one-shot"),
        (f"{WORLD} --model a/b --mode one-shot", "is CHAIN's"),
        (
            "AssemblyWorld --suite --model a/b --keyword variant=missing "
            "--instances builtin-flatpack-manual/07,builtin-fracture-none/01",
            "needs 3 or more",
        ),
        (f"{STACKING} --model a/b --keyword pool_seed=010", "not '010'"),
        ("CHAIN --model a/b", "Unknown environment id"),
    ],
)
def test_mistakes(assembly, tmp_path, arguments, words):
    status, _, errors = assembly(f"agent {arguments}")
    assert status == 2 and words in errors and not (tmp_path / "episodes").exists()
