"""Write episodes in the original's archive format."""

import base64
import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from assembly_suite.raster.vectors import Doubles
from assembly_suite.recording import Entry
from assembly_suite.tools import Reply
from assemblyworld.meshes.obj import format_obj
from assemblyworld.packages.archive import (
    CONTRACT,
    ENGINE,
    FORMAT,
    STATE_SPEC,
    open_archive,
    state_size,
)
from assemblyworld.reading import compact_json, sha256
from assemblyworld.scene import Scene
from assemblyworld.scene.calls import (
    describe_camera,
    describe_groups,
    describe_objects,
    describe_runtime,
)
from assemblyworld.task import Task, object_id

PRODUCER = {
    "backend": "native",
    "engine": ENGINE,
    "implementation": "assembly-suite",
    "language": "python",
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # a recording knows only the time since its reset


Frame = tuple[dict[str, Any], Doubles]  # its line, and its poses


@dataclass
class History:
    """What an archive tells of an episode: its states, calls and captures."""

    states: list[Frame]
    traces: list[Frame] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    captures: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def starting(cls, scene: Scene) -> "History":
        """The history of an episode before its first call."""
        return cls([_frame(scene, "initial")])

    def add(self, entry: Entry, scene: Scene, call: Callable[[str], Reply]) -> None:
        """Note a call that has just been carried out on `scene`. `call` repeats a capture."""
        name = f"call-{len(self.calls)}"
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
                **self._outcome(entry, call),
            }
        )

    def _outcome(self, entry: Entry, call: Callable[[str], Reply]) -> dict[str, Any]:
        reply = entry.reply
        if "error" in reply:
            return {"status": "error", "error": reply["error"], "error_code": reply["code"]}
        if entry.name == "capture_scene":  # recordings hold no pictures, so it is taken again
            reply = self._keep_capture(call(entry.name))
        return {"status": "completed", "result": reply}

    def _keep_capture(self, reply: Reply) -> Reply:
        (image,) = reply["content"]
        png = base64.b64decode(image.pop("data"))
        image["observation"] = f"{sha256(png)}.png"
        self.captures[f"observations/{image['observation']}"] = png
        return reply

    def members(self) -> dict[str, bytes]:
        """The archive's members that hold the history, by name."""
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
    line = {"kind": kind, "index": scene.index, "camera": describe_camera(scene.camera)}
    return line | {
        "groups": describe_groups(scene),
        "groupCounter": scene.group_counter,
    }, scene.poses


_MODEL = """<mujoco model="assembly-task">
  <compiler angle="radian" autolimits="true" />
  <option timestep="0.002" gravity="0 0 0">
    <flag contact="disable" constraint="disable" autoreset="disable" />
  </option>
  <asset>{meshes}
  </asset>
  <worldbody>{bodies}
  </worldbody>
</mujoco>
"""
_MESH = """
    <mesh name="{0}" file="meshes/{0}.obj" inertia="shell" />"""
_BODY = """
    <body name="{0}" pos="0 0 0" quat="1 0 0 0">
      <freejoint />
      <inertial pos="0 0 0" mass="1" diaginertia="0.1 0.1 0.1" />
      <geom type="mesh" mesh="{0}" contype="0" conaffinity="0" rgba="0.70 0.73 0.79 1" />
    </body>"""


def initial_archive(task: Task) -> bytes:
    """The episode before any call, as a package holds it."""
    scene = Scene(task)
    return pack_episode(scene, History.starting(scene))


def pack_episode(scene: Scene, history: History) -> bytes:
    """The bytes of an episode's archive."""
    manifest, world = _setting(scene)
    members = world | history.members()
    manifest["hashes"] = {name: sha256(data) for name, data in members.items()}
    if history.calls:
        manifest["lifecycle"], first = "active", history.calls[0]
        if (
            first["name"] == "start_episode"
            and "result" in first
            and first["arguments"].get("task")
        ):
            manifest["task"] = first["arguments"]["task"]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in sorted((members | {"manifest.json": compact_json(manifest)}).items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # undated
    return content.getvalue()


def _setting(scene: Scene) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest and the world files. The original's scorer wants a package's own back."""
    task = scene.task
    if task.archive is not None:
        initial = open_archive(task.archive, str(task.archive))
        return initial.manifest, {name: initial.member(name) for name in initial.world}
    ids = [object_id(index) for index in range(len(task.parts))]
    model = _MODEL.format(
        meshes="".join(map(_MESH.format, ids)), bodies="".join(map(_BODY.format, ids))
    )
    world = {f"world/meshes/{i}.obj": format_obj(p) for i, p in zip(ids, task.parts, strict=True)}
    manifest = {
        "format": FORMAT,
        "version": 1,
        "contract": CONTRACT,
        "engine": ENGINE,
        "id": task.episode_id,
        "name": task.name,
        "units": "normalized",
        "lifecycle": "setup",
        "originTime": 0,
        "requiredCapabilities": ["state"],
        "stateSpec": STATE_SPEC,
        "stateSize": state_size(len(ids)),
        "objects": describe_objects(scene),
        "producer": PRODUCER,
        "runtime": describe_runtime(),
    }
    return manifest, world | {"world/model.xml": model.encode()}
