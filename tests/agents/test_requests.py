"""What a provider is sent, what comes of its troubles, and what the viewer shows of both."""

import base64
import io
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from assembly_suite.recording import read_recording
from tests.agents.endpoint import KEY, says
from tests.agents.helpers import AGENT, MODEL, WORLD, figures, ledgers, recordings, slab
from tests.viewer.episodes import replay_of
from tests.world.shapes import BRACKET, write_parts

pytest.importorskip("inspect_ai")

FINISH = says(None, ("finish", {}))


def blocks(request, kind):
    for message in request["messages"]:
        content = message["content"] or []
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == kind and message["role"] != "assistant":
                yield block[kind]


def refusal(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


def test_roles_alternate_and_the_history_changes_only_when_the_window_is_full(assembly, endpoint):
    endpoint.script = [says('<action>{"tool": "state"}</action>'), says("Hm.")] * 4
    assert assembly(f"{AGENT} --text-actions --max-steps 7")[0] == 0
    for turn, request in enumerate(endpoint.requests):
        roles = [message["role"] for message in request["messages"]]
        assert roles == ["user", *["assistant", "user"] * turn]
    shown = [len(list(blocks(request, "image_url"))) for request in endpoint.requests]
    assert shown == [1, 2, 3, 1, 2, 3, 1]
    histories = itertools.pairwise(request["messages"] for request in endpoint.requests)
    assert [new[: len(old)] == old for old, new in histories] == [True, True, False] * 2


@pytest.mark.parametrize("provider", ["openai-api/local", "ollama", "openrouter"])
def test_no_schema_is_strict(assembly, endpoint, monkeypatch, provider):
    for name in ("OLLAMA", "OPENROUTER"):
        monkeypatch.setenv(f"{name}_BASE_URL", f"http://127.0.0.1:{endpoint.server_port}/v1")
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    endpoint.script = [FINISH]
    assert assembly(AGENT.replace("openai-api/local", provider))[0] == 0
    assert [bool(tool["function"].get("strict")) for tool in endpoint.requests[0]["tools"]] == [
        False
    ] * 4


def test_a_users_manual_is_sent_within_the_providers_limits(assembly, endpoint, tmp_path):
    folder = write_parts(tmp_path / "bracket", BRACKET)
    noise = np.random.default_rng(0).integers(256, size=(1500, 2600, 3), dtype=np.uint8)
    Image.fromarray(noise).save(folder / "large.png", compress_level=0)
    Image.new("RGB", (40, 30), "red").save(folder / "small.webp")
    parts = [{"id": part.id, "file": f"{part.id}.obj"} for part in BRACKET.parts]
    pages = ["large.png", *["small.webp"] * 120]
    (folder / "assembly.json").write_text(json.dumps({"parts": parts, "pages": pages}))
    endpoint.script = [says(None, ("read_manual_page", {"page": 1})), FINISH]
    status, _, errors = assembly(
        f"agent {WORLD} --task bracket {MODEL} --keyword reference=manualbook"
    )
    assert status == 0, errors
    addresses = [image["url"] for image in blocks(endpoint.requests[-1], "image_url")]
    assert len(addresses) == 60 + 1 and max(map(len, addresses)) < 10**6
    for address in addresses:
        image = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
        assert max(image.size) <= 2000 and image.format == "JPEG"
    assert "read_manual_page for the others" in next(blocks(endpoint.requests[0], "text"))


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (refusal(400, f"The key {KEY} takes no images."), "$LOCAL_API_KEY takes no images"),
        (refusal(503, "The model is loading."), "The model is loading"),
        (refusal(400, "It was flagged.", code="invalid_prompt"), "content filter"),
        (says("I can") | {"finish_reason": "content_filter"}, "content filter"),
    ],
)
def test_a_providers_failure_is_named_and_is_not_the_models(assembly, endpoint, trouble, words):
    endpoint.script = [trouble] * 3
    status, output, errors = assembly(f"{AGENT} --max-retries 0")
    assert status == 1 and words in errors and KEY not in errors and "Mean" not in output
    assert len(endpoint.requests) == (3 if "loading" in words else 1)  # its client tries again
    execution = figures(assembly, "run", "CHAIN")["systems"]["run"]["execution"]
    assert (execution["failed"], execution["wrong"]) == (1, 0)


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens.",
        "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
        "request (4476 tokens) exceeds the available context size (4096 tokens)",
    ],
)
def test_a_local_servers_overflow_ends_the_episode_for_good(assembly, endpoint, message):
    endpoint.script = [says(None, slab(0, 1)), refusal(400, message)]
    assert [assembly(AGENT)[0] for _ in range(2)] == [0, 0] and len(endpoint.requests) == 2
    assert [ledger.ending for ledger in ledgers("run")] == ["out_of_tokens"]


def test_cached_tokens_are_counted(assembly, endpoint):
    endpoint.script = [FINISH | {"usage": {"prompt_tokens_details": {"cached_tokens": 90}}}]
    assembly(AGENT)
    (ledger,) = ledgers("run")
    assert (ledger.input_tokens, ledger.cached_tokens, ledger.output_tokens) == (100, 90, 10)


def test_the_page_shows_what_the_model_sent_and_what_it_read(assembly, endpoint):
    cut_off = '{"piece_id": "0", "cells": [[1, 1'
    endpoint.script = [
        says("I wonder."),
        says(None, ("place", cut_off)),
        says("Two.", ("fly", {"to": 1}), ("state", {})),
        says("<action>place 0</action>"),
        says("Both.", slab(0, 1), slab(1, 2), ("state", {})),
    ]
    assert assembly(AGENT)[0] == 0
    (path,) = recordings("run")
    assert assembly("view --out page.html", str(path))[0] == 0
    story = replay_of(Path("page.html"))
    steps = story["steps"][1:]

    received = [text for text in blocks(endpoint.requests[-1], "text") if "earlier pic" not in text]
    assert [story["task"], *(step["reply"] for step in steps)] == [*received, "", ""]
    calls = [(step["action"]["name"], step["action"]["arguments"]) for step in steps]
    assert calls[1:3] == [("place", cut_off), ("fly", '{"to": 1}')]
    assert read_recording(path).calls[1].arguments == cut_off
    said = ["I wonder.", None, "Two.", None, "<action>place 0</action>", "Both.", None]
    assert [step["text"] for step in steps] == said
    assert [row["text"] for row in steps[-1]["action"]["rows"]] == ["state {}"]


def test_a_last_turn_without_a_move_is_kept(assembly, endpoint):
    endpoint.script = [says("I will try this.", slab(0, 1))]
    assembly(f"{AGENT} --token-budget 5")
    assert ledgers("run")[0].last_words == f"I will try this.\nplace {json.dumps(slab(0, 1)[1])}"
