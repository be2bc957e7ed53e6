"""What an archive tells of an episode: its states, calls and captures."""

import base64
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from assembly_suite.recording import Entry
from assembly_suite.tools import Reply
from assemblyworld.assembly import Floats
from assemblyworld.env import WorldEnv
from assemblyworld.files.access import compact_json, sha256
from assemblyworld.files.archive import ENGINE, state_size
from assemblyworld.scene import Scene, replies

PRODUCER = {
    "backend": "native",
    "engine": ENGINE,
    "implementation": "assembly-suite",
    "language": "python",
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # a recording knows only the time since its reset


Frame = tuple[dict[str, Any], Floats]  # its line, and its poses


@dataclass
class History:
    states: list[Frame]
    traces: list[Frame] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    captures: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def starting(cls, scene: Scene) -> "History":
        return cls([_frame(scene, "initial")])

    def add(self, entry: Entry, env: WorldEnv) -> None:
        """Note a call that `env` has just carried out."""
        scene, name = env.episode.scene, f"call-{len(self.calls)}"
        before, first_trace = len(self.states) - 1, len(self.traces)
        if scene.index > before:
            self.states.append(_frame(scene, "state"))
            line, poses = self.states[-1]
            for phase in ("input", "final"):  # before and after physics, which is off
                trace = {"kind": "trace", "index": len(self.traces), "call_id": name}
                self.traces.append(
                    (line | trace | {"phase": phase, "step": 0, "sim_time": 0}, poses)
                )
        moment = (_EPOCH + timedelta(seconds=entry.time)).isoformat(timespec="milliseconds")
        self.calls.append(
            {
                "index": len(self.calls),
                "id": name,
                "name": entry.name,
                "arguments": entry.arguments if isinstance(entry.arguments, dict) else {},
                "actor": "agent",
                "producer": PRODUCER,
                "timestamp": moment.replace("+00:00", "Z"),
                "before_index": before,
                "state_index": scene.index,
                "trace_start": first_trace,
                "trace_end": len(self.traces),
                **dict.fromkeys(("sim_start", "sim_end", "steps"), 0),
                **self._outcome(entry, env),
            }
        )

    def _outcome(self, entry: Entry, env: WorldEnv) -> dict[str, Any]:
        reply = entry.reply
        if "error" in reply:
            return {"status": "error", "error": reply["error"], "error_code": reply["code"]}
        if entry.name == "capture_scene":  # recordings hold no pictures, so it is taken again
            reply = self._keep_capture(env.call(entry.name))
        return {"status": "completed", "result": reply}

    def _keep_capture(self, reply: Reply) -> Reply:
        (image,) = reply["content"]
        png = base64.b64decode(image.pop("data"))
        image["observation"] = f"{sha256(png)}.png"
        self.captures[f"observations/{image['observation']}"] = png
        return reply

    def members(self) -> dict[str, bytes]:
        lines, poses = zip(*self.states, *self.traces, strict=True)
        rows = np.zeros((len(poses), state_size(len(poses[0]))), "<f8")
        rows[:, 1 : 1 + poses[0].size] = np.reshape(poses, (len(poses), -1))
        events = (
            {"index": 2 * call["index"] + k, "call_id": call["id"], "kind": kind}
            | {"timestamp": call["timestamp"], "sim_time": 0}
            for call in self.calls
            for k, kind in enumerate(("request", "complete"))
        )
        texts = {"frames.jsonl": lines, "calls.jsonl": self.calls, "events.jsonl": events}
        joined = {
            name: b"".join(compact_json(line) + b"\n" for line in texts[name]) for name in texts
        }
        return joined | self.captures | {"frames.bin": rows.tobytes()}


def _frame(scene: Scene, kind: str) -> Frame:
    line = {"kind": kind, "index": scene.index, "camera": replies.camera(scene.camera)}
    return line | {
        "groups": replies.groups(scene),
        "groupCounter": scene.group_counter,
    }, scene.poses
