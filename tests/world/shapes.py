"""Small objects of our own, and ways to disturb them."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from assemblyworld.assembly import Assembly, Part
from assemblyworld.geometry import compose, pose_of, transform
from assemblyworld.registration import best_rotation


def box(name, size, centre):
    mesh = trimesh.creation.box(size)
    return Part(name, np.array(mesh.vertices) + centre, np.array(mesh.faces, np.int32))


def rod(name, radius, height, centre, sections=24):
    mesh = trimesh.creation.cylinder(radius, height, sections=sections)
    return Part(name, np.array(mesh.vertices) + centre, np.array(mesh.faces, np.int32))


BRACKET = Assembly(
    "tests/shapes",
    "bracket",
    (box("base", (4, 2, 0.4), (0, 0, 0.2)), box("post", (0.5, 0.5, 2), (1.5, 0.5, 1.4))),
)
SHELF = Assembly(
    "tests/shapes",
    "shelf",
    (
        box("board", (3, 2, 0.2), (0, 0, 3.1)),
        box("left", (0.2, 2, 3), (-1.4, 0, 1.5)),
        box("rail", (2.6, 0.2, 0.3), (0, 0.9, 0.6)),
        box("right", (0.2, 2, 3), (1.4, 0, 1.5)),
    ),
)
_CORNERS = [(np.cos(angle), np.sin(angle), 1.5) for angle in np.radians([0, 120, 240])]
STOOL = Assembly(
    "tests/shapes",
    "stool",
    (
        *(rod(f"leg{k}", 0.1, 3, corner) for k, corner in enumerate(_CORNERS)),
        rod("seat", 1.3, 0.2, (0, 0, 3.1)),
    ),
)


def wall(count, size=(4, 2, 1)):
    """Equal bricks in staggered rows."""
    rows, columns = np.divmod(np.arange(count), np.ceil(np.sqrt(count)))
    centres = np.column_stack([columns + rows % 2 / 2, 0 * rows, rows]) * size
    bricks = (box(f"brick{k:03d}", size, centre) for k, centre in enumerate(centres))
    return Assembly("tests/shapes", "wall", tuple(bricks))


def random_poses(count, seed, shift=1.0, turn=np.pi):
    rng = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(rng.uniform(-turn, turn, (count, 3)))
    return pose_of(turns.as_matrix(), rng.uniform(-shift, shift, (count, 3)))


def target_centres(task):
    meshes = map(transform, (part.vertices for part in task.parts), task.gt_poses)
    return np.array([(mesh.min(axis=0) + mesh.max(axis=0)) / 2 for mesh in meshes])


def shifted(poses, part, offset):
    poses = poses.copy()
    poses[part, :3] += offset
    return poses


def turned(task, poses, part, degrees):
    """Turn a part about the middle of its target, by a rotation vector."""
    rotation, centre = Rotation.from_rotvec(degrees, degrees=True), target_centres(task)[part]
    poses = poses.copy()
    poses[part] = compose(
        pose_of(rotation.as_matrix(), centre - rotation.apply(centre)), poses[part]
    )
    return poses


def exchanged(task, poses, first, second):
    offset = target_centres(task)[second] - target_centres(task)[first]
    return shifted(shifted(poses, first, offset), second, -offset)


def copy_motion(task, part, other):
    """The pose that lays a part on its copy, vertex on vertex; None if there is no such pose."""
    ours, theirs = (task.parts[index].vertices for index in (part, other))
    if ours.shape != theirs.shape:
        return None
    centred = theirs - theirs.mean(axis=0)
    turn = best_rotation(centred.T @ ours)
    pose = pose_of(turn, theirs.mean(axis=0) - turn @ ours.mean(axis=0))
    return pose if np.abs(transform(ours, pose) - theirs).max() < 1e-5 else None


def with_copies_exchanged(task, rng):
    """The answer, but the copies of each mesh have changed places at random."""
    poses, left = task.gt_poses.copy(), list(task.scored)
    while left:
        copies = [k for k in left if copy_motion(task, left[0], k) is not None]
        for part, place in zip(
            copies, np.roll(copies, rng.integers(1, max(len(copies), 2))), strict=True
        ):
            poses[part] = compose(task.gt_poses[place], copy_motion(task, part, place))
        left = [k for k in left if k not in copies]
    return poses


def write_parts(folder, assembly, suffix=".obj"):
    folder.mkdir(parents=True, exist_ok=True)
    for part in assembly.parts:
        mesh = trimesh.Trimesh(part.vertices, part.faces, process=False)
        mesh.export(folder / f"{part.id}{suffix}", suffix[1:].lower())
    return folder
