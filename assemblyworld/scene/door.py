"""Carry out one call of a tool on a scene."""

import functools
from collections.abc import Sequence

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.tools import Arguments, Reply
from assemblyworld.assembly import Floats
from assemblyworld.geometry import multiply
from assemblyworld.scene import arguments as tool
from assemblyworld.scene import replies
from assemblyworld.scene.drawing import CAPTURE_SIZE, ORIGINAL, Style, as_png, draw
from assemblyworld.scene.state import Scene
from assemblyworld.task import Page

_NEVER_OFFERED = ("end_episode", "apply_force", "advance_simulation")


def call_tool(
    scene: Scene,
    name: object,
    arguments: object = None,
    pages: Sequence[Page] = (),
    style: Style = ORIGINAL,
) -> Reply:
    """The reply in the original's form. A bad call gets an error reply and changes nothing."""
    if isinstance(name, str) and name in _NEVER_OFFERED:
        return {"error": f"{name} is not enabled in this scene.", "code": "disabled"}
    try:
        call = tool.TOOLBOX.parse(name, arguments)
        if isinstance(call, tool.ReadManualPage):
            return _read(pages, call.page)
        return _inspect(scene, call, style) if call.read_only else _change(scene, call)
    except InputError as error:
        reply: Reply = {"error": str(error), "code": "invalid_argument"}
        if isinstance(name, str) and name == "read_manual_page":  # it answers in MCP's own form
            reply |= {"isError": True, "content": [{"type": "text", "text": "No such page."}]}
        return reply


def _read(pages: Sequence[Page], page: int) -> Reply:
    if page > len(pages):
        raise InputError(f"Pages run from 1 to {len(pages)}." if pages else "There are no pages.")
    return replies.image(pages[page - 1])


def _inspect(scene: Scene, call: Arguments, style: Style) -> Reply:
    match call:
        case tool.ListObjects():
            return {"objects": replies.infos(scene), "groups": replies.groups(scene)}
        case tool.GetObject():
            return replies.body(scene, scene.find(call.id))
        case tool.GetScene():
            conventions = {"units": "normalized", "up": "Z", "quaternion": "wxyz"}
            contents = {"runtime": replies.runtime(), "objects": replies.infos(scene)}
            return {"name": scene.name, **conventions, **contents}
        case tool.GetState():
            return {
                "index": scene.index,
                "units": "normalized",
                "objects": [replies.body(scene, part) for part in range(len(scene.poses))],
                "groups": replies.groups(scene),
                "camera": replies.camera(scene.camera),
                "contacts": [],
            }
    return _capture(scene, style)


def _capture(scene: Scene, style: Style) -> Reply:
    camera, (height, width) = scene.camera, CAPTURE_SIZE
    lens = {"fovy": round(camera.fovy), "near": camera.near, "far": round(camera.far)}
    return replies.image(as_png(draw(scene, CAPTURE_SIZE, style).colour)) | {
        "camera": replies.camera(camera),
        "render": {"width": width, "height": height, "pixelRatio": 1, **lens},
    }


def _change(scene: Scene, call: Arguments) -> Reply:
    match call:
        case tool.TranslateObjects():
            scene.translate(scene.select(call.ids), call.delta @ _axes(scene, call.space))
            return replies.edited(scene)
        case tool.RotateObjects():
            turn = _turn(call.angles, _axes(scene, call.space))
            scene.rotate(scene.select(call.ids), turn, call.pivot)
            return replies.edited(scene)
        case tool.SetObjectPose():
            scene.set_pose(scene.select([call.id]), call.position, call.quaternion)
            return replies.edited(scene)
        case tool.GroupObjects():
            key = scene.group(scene.select(call.ids), call.name or "Group")
            return replies.changed(scene) | {"result": replies.group(scene, key)}
        case tool.UngroupObjects():
            scene.ungroup(call.ids)
            return replies.changed(scene)
        case tool.MoveCamera():
            scene.move_camera(call.yaw, call.pitch, call.zoom, call.right, call.up)
            return replies.changed(scene)
    return {"status": "active"}  # start_episode


def _axes(scene: Scene, space: str) -> Floats:
    return scene.camera.axes() if space == "camera" else np.eye(3)


def _turn(degrees: list[float], axes: Floats) -> Floats:
    """The quaternion that turns about each axis in order."""
    halves = np.radians(degrees)[:, None] / 2
    turns = np.hstack([np.cos(halves), np.sin(halves) * axes])
    return functools.reduce(multiply, turns[::-1])
