"""The pieces of the original's replies. Physics is off, so much of them is constant."""

import base64

from assembly_suite.raster import Camera
from assembly_suite.tools import Reply
from assemblyworld.scene.shapes import shapes_of
from assemblyworld.scene.state import Scene
from assemblyworld.task import Page, object_id

_MESH_GEOMETRY = 7  # MuJoCo's number for the type
_ENABLED_TOOLS = (
    "list_objects get_object get_scene get_state translate_objects rotate_objects set_object_pose "
    "group_objects ungroup_objects capture_scene move_camera start_episode"
)


def runtime() -> Reply:
    physics = {
        "enabled": False,
        "gravity": [0, 0, -9.81],
        "detection": False,
        "response": False,
        "strategy": "fixed",
        "duration": 0.25,
        "maxDuration": 5,
        "quietDuration": 0.1,
        "linearThreshold": 0.01,
        "angularThreshold": 0.01,
    }
    return {"enabledTools": _ENABLED_TOOLS.split(), "physics": physics}


def infos(scene: Scene) -> list[Reply]:
    return [_info(scene, part) for part in range(len(scene.poses))]


def _info(scene: Scene, part: int) -> Reply:
    name = f"Part {scene.labels[part]}"
    return {"id": object_id(part), "name": name, "type": "rigid", "collisionEnabled": False}


def body(scene: Scene, part: int) -> Reply:
    geometry = {
        "index": part,
        "type": _MESH_GEOMETRY,
        "size": shapes_of(scene.task).extents[part, ::-1].tolist(),
        "friction": [1.0, 0.005, 0.0001],
        "condim": 3,
        "collidable": False,
    }
    return _info(scene, part) | {
        "position": scene.poses[part, :3].tolist(),
        "quaternion": scene.poses[part, 3:].tolist(),
        "velocity": [0.0] * 6,
        "mass": 1.0,
        "movable": True,
        "inertia": [0.1] * 3,
        "centerOfMass": [0.0] * 3,
        "inertiaQuaternion": [1.0, 0.0, 0.0, 0.0],
        "geometries": [geometry],
    }


def groups(scene: Scene) -> list[Reply]:
    return [group(scene, key) for key in scene.groups]


def group(scene: Scene, key: str) -> Reply:
    name, members = scene.groups[key]
    return {"id": key, "name": name, "members": list(map(object_id, members))}


def camera(view: Camera) -> Reply:
    return {"position": list(view.position), "target": list(view.target)}


def image(page: Page) -> Reply:
    data = base64.b64encode(page.data).decode()
    return {"content": [{"type": "image", "mimeType": page.mime_type, "data": data}]}


def edited(scene: Scene) -> Reply:
    return {"status": "completed", "physics": "disabled", "index": scene.index}


def changed(scene: Scene) -> Reply:
    return {"status": "completed", "index": scene.index}
