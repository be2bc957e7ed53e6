"""What a recording of version 1 needs in order to reach the state that it reached then."""

import math
from typing import Any

from assembly_suite.recording.files import Entry, Env, Recording
from assembly_suite.tools import Reply

_NAMING_TOOLS = ("get_scene", "get_state", "get_object", "list_objects")


def keywords_for(recording: Recording, env: Env) -> dict[str, Any]:
    """Version 1's puzzles answered past their budget, and answered `get_piece_info` unlisted.

    `env` has been started as the header says.
    """
    keywords: dict[str, Any] = {}
    if recording.header.version == 1:
        if len(recording.calls) > getattr(env.unwrapped, "max_steps", math.inf):
            keywords["max_steps"] = len(recording.calls)
        replies = (call.reply for call in recording.calls if call.name == "get_piece_info")
        if any("info" in reply or reply.get("error") == "PieceNotFound" for reply in replies):
            keywords["piece_info"] = True
    return keywords


def expected_reply(recording: Recording, entry: Entry, reply: Reply) -> Reply:
    """Version 1's scenes named the object's design and its parts, which leaked the answer."""
    if recording.header.version == 1 and entry.name in _NAMING_TOOLS:
        return dict(_renamed(entry.reply, reply))
    return entry.reply


def _renamed(old: Any, new: Any) -> Any:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_renamed, old, new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old
    name = {"name": new["name"]} if "name" in old and "name" in new else {}
    objects = {"objects": _renamed(old["objects"], new.get("objects"))} if "objects" in old else {}
    return old | name | objects
