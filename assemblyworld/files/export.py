"""Write episodes in the original's archive format."""

import io
import zipfile
from typing import Any

from assembly_suite.errors import InputError
from assembly_suite.recording import Recording, replay_steps
from assemblyworld.env import WorldEnv
from assemblyworld.files.access import about, compact_json, sha256
from assemblyworld.files.archive import (
    CONTRACT,
    ENGINE,
    FORMAT,
    STATE_SPEC,
    open_archive,
    state_size,
)
from assemblyworld.files.history import PRODUCER, History
from assemblyworld.files.obj import format_obj
from assemblyworld.scene import Scene, replies
from assemblyworld.task import Task, object_id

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
    return _pack(scene, History.starting(scene))


def recorded_archive(recording: Recording) -> bytes:
    """Calls that never reach the original's scene, such as `read_manual_page`, are left out."""
    steps = replay_steps(recording)
    env = world_of(next(steps), recording)
    history = History.starting(env.episode.scene)
    scene_tools = replies.runtime()["enabledTools"]
    for entry, _ in zip(recording.calls, steps, strict=True):
        if entry.name in scene_tools:
            history.add(entry, env)
    with about(recording.origin):
        return _pack(env.episode.scene, history)


def world_of(env: Any, recording: Recording) -> WorldEnv:
    world = env.unwrapped
    if not isinstance(world, WorldEnv):
        raise InputError(
            f"{recording.origin}: records {recording.header.env_id}, not AssemblyWorld."
        )
    return world


def _pack(scene: Scene, history: History) -> bytes:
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
        "objects": replies.infos(scene),
        "producer": PRODUCER,
        "runtime": replies.runtime(),
    }
    return manifest, world | {"world/model.xml": model.encode()}
