"""From an assembled object to a task, by the protocol `assembly-preparation-v1`."""

import hashlib
import json
import math
from collections import Counter

import numpy as np

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.raster.vectors import Doubles
from assemblyworld.assembly import Assembly, Part, farthest_points, sample_surface, triangle_areas
from assemblyworld.geometry import pca_frame, pose_of
from assemblyworld.limits import MAX_COORDINATE, MAX_PARTS, MAX_TRIANGLES
from assemblyworld.task import Task

PROTOCOL = "assembly-preparation-v1"
SURFACE_POINTS, FPS_POINTS = 4096, 1000

MIN_GAP = 0.02
_ROUNDS, _DRAWS, _GROWTH = 5, 128, 1.5


def stream(seed: int, *labels: str) -> np.random.Generator:
    """The protocol's random stream for one purpose."""
    digest = hashlib.sha256(json.dumps([seed, *labels], separators=(",", ":")).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest[:16], "little")))


def prepare(assembly: Assembly, sampling_seed: int = 0, initialization_seed: int = 0) -> Task:
    """Normalise, sample and scatter the parts. The result follows from the arguments alone."""
    sampling_seed = require_integer("sampling_seed", sampling_seed, 0)
    initialization_seed = require_integer("initialization_seed", initialization_seed, 0)
    names = assembly.dataset, assembly.sample
    parts = clean_parts(assembly)
    local, target_rotations, target_positions, scale = _normalise(parts)
    samples = np.stack([_sample(part, sampling_seed, *names) for part in local])
    yaws, offsets = _scatter(local, initialization_seed, *names)

    baked = tuple(
        Part(part.id, part.vertices @ yaw.T + offset, part.faces)
        for part, yaw, offset in zip(local, yaws, offsets, strict=True)
    )
    rotations = target_rotations @ yaws.swapaxes(1, 2)
    positions = target_positions - np.einsum("nij,nj->ni", rotations, offsets)
    index_of = {part.id: index for index, part in enumerate(parts)}
    return Task(
        name=f"{assembly.dataset.rpartition('/')[2]} / {assembly.sample}",
        episode_id=_episode_id(parts, [*names, sampling_seed, initialization_seed]),
        parts=baked,
        points=samples @ yaws.swapaxes(1, 2) + offsets[:, None],
        gt_poses=pose_of(rotations, positions),
        scale_divisor=max(float(np.linalg.norm(np.ptp(part.vertices, axis=0))) for part in local),
        steps=tuple(tuple(index_of[name] for name in step) for step in assembly.steps),
        source_scale=scale,
    )


def clean_parts(assembly: Assembly) -> list[Part]:
    """Check the parts, sort them by id, and drop their triangles without area."""
    require_integer("The number of parts", len(assembly.parts), 1, MAX_PARTS)
    triangles = sum(len(part.faces) for part in assembly.parts)
    require_integer("The number of triangles", triangles, 0, MAX_TRIANGLES)
    ids = Counter(part.id for part in assembly.parts)
    for name, count in ids.items():
        if count > 1:
            raise InputError(f"{count} parts have the id {name!r}. Give each its own.")
    for step in assembly.steps:
        for name in step:
            require_choice("part in steps", name, ids)
    return [_clean(part) for part in sorted(assembly.parts, key=lambda part: part.id)]


def _clean(part: Part) -> Part:
    vertices, faces = np.asarray(part.vertices, dtype=float), np.asarray(part.faces)
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or faces.dtype.kind not in "iu":
        raise InputError(f"Part {part.id!r} needs vertices (V, 3) and whole-number faces (F, 3).")
    if not (np.abs(vertices) <= MAX_COORDINATE).all():
        raise InputError(
            f"Part {part.id!r} has a vertex that is NaN or beyond {MAX_COORDINATE:g}. Repair it."
        )
    if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise InputError(f"Part {part.id!r} has a face with a missing vertex. Repair it.")
    faces = faces[triangle_areas(vertices, faces) > 0].astype(np.int32)
    if not len(faces):
        raise InputError(f"Part {part.id!r} has no triangle with any area. Give it a surface.")
    return Part(part.id, vertices, faces)


def _normalise(parts: list[Part]) -> tuple[list[Part], Doubles, Doubles, float]:
    """Each part in its PCA frame at the task's scale; that frame in the target; the scale."""
    origins, bases = map(np.array, zip(*map(_frame, parts), strict=True))
    centred = [part.vertices - origin for part, origin in zip(parts, origins, strict=True)]
    scale = 2 * max(np.linalg.norm(vertices, axis=1).max() for vertices in centred)
    local = [
        Part(part.id, vertices @ basis / scale, part.faces)
        for part, vertices, basis in zip(parts, centred, bases, strict=True)
    ]
    low = np.min([part.vertices.min(axis=0) for part in parts], axis=0)
    high = np.max([part.vertices.max(axis=0) for part in parts], axis=0)
    foot = np.append((low[:2] + high[:2]) / 2, low[2])
    return local, bases, (origins - foot) / scale, float(scale)


def _frame(part: Part) -> tuple[Doubles, Doubles]:
    try:
        return pca_frame(part.vertices)
    except InputError as error:
        raise InputError(f"Part {part.id!r}: {error}") from None


def _sample(part: Part, seed: int, *names: str) -> Doubles:
    rng = stream(seed, *names, part.id, "surface")
    surface = sample_surface(part.vertices, part.faces, SURFACE_POINTS, rng)
    first = int(stream(seed, *names, part.id, "fps").integers(SURFACE_POINTS))
    return surface[farthest_points(surface, FPS_POINTS, first)]


def _scatter(parts: list[Part], seed: int, *names: str) -> tuple[Doubles, Doubles]:
    angles = (stream(seed, *names, part.id, "yaw").uniform(-np.pi, np.pi) for part in parts)
    yaws = np.stack([yaw_matrix(angle) for angle in angles])
    turned = [part.vertices @ yaw.T for part, yaw in zip(parts, yaws, strict=True)]
    low = np.array([vertices.min(axis=0) for vertices in turned])
    high = np.array([vertices.max(axis=0) for vertices in turned])
    return yaws, place_boxes(low, high, stream(seed, *names, "placement"))


def _episode_id(parts: list[Part], settings: list[object]) -> str:
    """Names the input rather than the result, whose last bits differ between machines."""
    digest = hashlib.sha256(json.dumps([PROTOCOL, *settings, [p.id for p in parts]]).encode())
    for part in parts:
        size = np.abs(part.vertices).max()
        digest.update(np.rint(part.vertices / size * 2**16).astype("<i4").tobytes())
        digest.update(part.faces.astype("<i4").tobytes())
    return f"awa-{digest.hexdigest()}"


def yaw_matrix(angle: float) -> Doubles:
    """The rotation about Z by an angle in radians."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def place_boxes(low: Doubles, high: Doubles, rng: np.random.Generator) -> Doubles:
    """Offsets that set boxes (N, 3) apart on z = 0, with their union centred on the origin."""
    flat_low, flat_high = low[:, :2], high[:, :2]
    order = rng.permutation(len(low))
    offsets = np.empty_like(flat_low)
    offsets[order] = _place_in_order(flat_low[order], flat_high[order], rng)
    offsets -= ((flat_low + offsets).min(axis=0) + (flat_high + offsets).max(axis=0)) / 2
    return np.column_stack([offsets, -low[:, 2]])


def _place_in_order(low: Doubles, high: Doubles, rng: np.random.Generator) -> Doubles:
    pitch = (high - low).max() + MIN_GAP
    columns = math.ceil(math.sqrt(len(low)))
    side = pitch * columns
    for _ in range(_ROUNDS):
        offsets = _draw_layout(low, high, side, rng)
        if offsets is not None:
            return offsets
        side *= _GROWTH
    row, column = np.divmod(np.arange(len(low)), columns)
    centres: Doubles = np.column_stack([column, row]) * (pitch + 1e-12)
    return centres - (low + high) / 2


def _draw_layout(
    low: Doubles, high: Doubles, side: float, rng: np.random.Generator
) -> Doubles | None:
    offsets = np.zeros_like(low)
    for k in range(len(low)):
        placed_low, placed_high = low[:k] + offsets[:k], high[:k] + offsets[:k]
        for _ in range(_DRAWS):
            offsets[k] = rng.uniform(-side / 2, side / 2, size=2)
            gaps = np.maximum(low[k] + offsets[k] - placed_high, placed_low - high[k] - offsets[k])
            if (gaps >= MIN_GAP).any(axis=1).all():
                break
        else:
            return None
    return offsets
