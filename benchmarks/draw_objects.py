"""Draw the 80 objects of the built-in benchmark, assembled, for docs/assemblyworld/objects.md."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from assembly_suite.raster import Camera, Look, Mesh, Placed, part_colour, render
from assembly_suite.writing import atomic_file
from assemblyworld.geometry import transform
from assemblyworld.objects import benchmark
from assemblyworld.task import Task

LOOK = Look(
    background=(1, 1, 1),
    ground=(0.6, 0.6, 0.6),
    sun_direction=(1, -3, 4),
    outlines=True,
    antialias=True,
)
SIDE, COLUMNS = 140, 10


def portrait(task: Task) -> np.ndarray:
    posed = list(map(transform, (part.vertices for part in task.parts), task.gt_poses))
    points = np.vstack(posed)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = np.linalg.norm(points - centre, axis=1).max()
    placed = [
        Placed(Mesh(vertices, part.faces), part_colour(index), index)
        for index, (part, vertices) in enumerate(zip(task.parts, posed, strict=True))
    ]
    camera = Camera(centre + radius * np.array([1.45, -2.5, 1.45]), centre)
    return render(placed, camera, (SIDE, SIDE), LOOK).colour


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="where to write the .png")
    parser.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    tiles = [portrait(task) for task in {t.name: t for t in benchmark().values()}.values()]
    rows = [np.hstack(tiles[first : first + COLUMNS]) for first in range(0, len(tiles), COLUMNS)]
    with atomic_file(arguments.file, arguments.overwrite) as file:
        Image.fromarray(np.vstack(rows)).save(file, "PNG", optimize=True)


if __name__ == "__main__":
    main()
