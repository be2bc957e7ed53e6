"""Calls written as text, for models without tool calls: <action>{"tool": ...}</action>."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from assembly_suite.tools import Tool
from baselines.agents.session import MAX_CHARACTERS, Request
from baselines.agents.settings import read_literal

UNREADABLE = "(unreadable)"

_NAME_KEYS = ("tool", "function", "action", "name")  # last, since a group has a `name` of its own
_ARGUMENT_KEYS = ("parameters", "arguments", "args", "params")
_ACTION = re.compile(r"<action>((?:(?!<action>).)*?)</action>", re.DOTALL)
_FENCE = re.compile(r"^```\w*|```$")
_FORM = '<action>{"tool": "NAME", "arguments": {...}}</action>'


def explain(tools: Sequence[Tool]) -> str:
    """The words that tell a model its tools, and how to write a call."""
    lines = (
        f"- {tool['name']}: {tool['description']} Arguments: {json.dumps(tool['input_schema'])}"
        for tool in tools
    )
    return "\n".join([f"Write a call as {_FORM}. The tools are:", *lines])


def read_actions(text: str) -> list[Request]:
    """The calls that a message holds, in their order."""
    return [_request(_FENCE.sub("", body.strip()).strip()) for body in _ACTION.findall(text)]


def read_closing(text: str) -> dict[str, Any] | None:
    """The last JSON object with a `status` near the end of a message."""
    text, decoder, closing, end = text[-MAX_CHARACTERS:], json.JSONDecoder(), None, 0
    while (start := text.find("{", end)) >= 0:
        end = start + 1
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(text, start)
            closing = found if "status" in found else closing
    return closing


def _request(body: str) -> Request:
    fields = _object(body)
    key = next((key for key in _NAME_KEYS if isinstance(fields.get(key), str)), None)
    if key is None:
        return Request(UNREADABLE, body, f"The action cannot be read. Write it as {_FORM}.")
    name = fields.pop(key)
    return Request(name, next((fields[key] for key in _ARGUMENT_KEYS if key in fields), fields))


def _object(body: str) -> dict[str, Any]:
    found = read_literal(body) if len(body) <= MAX_CHARACTERS else None
    return found if isinstance(found, dict) else {}
