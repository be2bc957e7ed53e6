"""A task as small arrays of whole numbers. Unpacking draws no random number and builds no mesh."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from assemblyworld.assembly import Floats, Part
from assemblyworld.geometry import invert, transform
from assemblyworld.task import Task

_GRID = 2**20  # steps in a task unit
_SHARES = 255  # into which a triangle's sides are divided, to say where a sample lies

Arrays = Mapping[str, NDArray[Any]]


def pack(task: Task) -> tuple[dict[str, Any], Arrays]:
    """Facts for JSON, and arrays. Vertices are rounded as assembled, where joints share planes."""
    placed = zip(task.parts, task.gt_poses, strict=True)
    vertices = np.vstack([transform(part.vertices, pose) for part, pose in placed])
    triangles, shares = zip(*map(_locate, task.parts, task.points), strict=True)
    facts = {
        "name": task.name,
        "episode_id": task.episode_id,
        "parts": [[part.id, len(part.vertices), len(part.faces)] for part in task.parts],
        "gt_poses": task.gt_poses.tolist(),
        "scale_divisor": task.scale_divisor,
        "source_scale": task.source_scale,
        "steps": task.steps,
        "groups": task.known_groups,
    }
    return facts, {
        "vertices": np.rint(vertices.T * _GRID).astype("<i4", order="C"),
        "faces": np.vstack([part.faces for part in task.parts]).T.astype("<u2", order="C"),
        "triangles": np.array(triangles, "<u2"),
        "shares": np.array(shares, np.uint8),
    }


def unpack(facts: Mapping[str, Any], arrays: Arrays) -> Task:
    ids, vertex_counts, face_counts = zip(*facts["parts"], strict=True)
    gt_poses = np.array(facts["gt_poses"])
    assembled = np.split(arrays["vertices"].T / _GRID, np.cumsum(vertex_counts)[:-1])
    faces = np.split(arrays["faces"].T.astype(np.int32, order="C"), np.cumsum(face_counts)[:-1])
    parts = tuple(map(Part, ids, map(transform, assembled, invert(gt_poses)), faces))
    return Task(
        name=facts["name"],
        episode_id=facts["episode_id"],
        parts=parts,
        points=np.array(list(map(_samples, parts, arrays["triangles"], arrays["shares"]))),
        gt_poses=gt_poses,
        scale_divisor=facts["scale_divisor"],
        source_scale=facts["source_scale"],
        steps=tuple(map(tuple, facts["steps"])),
        known_groups=facts["groups"] and tuple(map(tuple, facts["groups"])),
    )


def _samples(part: Part, triangles: NDArray[np.uint16], shares: NDArray[np.uint8]) -> Floats:
    a, b, c = part.vertices[part.faces[triangles].T]
    points: Floats = a + shares[:, :1] / _SHARES * (b - a) + shares[:, 1:] / _SHARES * (c - a)
    return points


def _locate(part: Part, points: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The triangle that each sample lies on, and the nearest whole shares of two of its sides."""
    a, b, c = part.vertices[part.faces.T]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    frames = np.linalg.inv(np.stack([b - a, c - a, normals], axis=2))
    u, v, height = np.einsum("fij,pfj->ipf", frames, points[:, None] - a)
    best = (np.abs(height) + np.maximum.reduce([0 * u, -u, -v, u + v - 1])).argmin(axis=1)
    first, second = (np.rint(_SHARES * share[np.arange(len(points)), best]) for share in (u, v))
    return best, np.column_stack([first, np.minimum(second, _SHARES - first)])
