"""Pictures of posed parts."""

import io
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from assembly_suite.raster import Colour, Look, Mesh, Picture, Placed, part_colour, render
from assemblyworld.scene.memo import per_task
from assemblyworld.scene.state import Scene
from assemblyworld.task import Page, Task

CAPTURE_SIZE = (768, 1024)
PLAIN: Colour = (0.70, 0.73, 0.79)

Pixels = NDArray[np.uint8]
Size = tuple[int, int]  # height, width


class Style(NamedTuple):
    """The defaults are the original's."""

    colours: bool = False  # one for each part
    outlines: bool = False
    smooth: bool = True  # average the normals at shared vertices
    antialias: bool = True

    def colour(self, part: int) -> Colour:
        return part_colour(part) if self.colours else PLAIN


ORIGINAL = Style()
_LOOKS = {
    (outlines, antialias): Look(outlines=outlines, antialias=antialias)
    for outlines in (False, True)
    for antialias in (False, True)
}


@per_task
def meshes_of(task: Task, smooth: bool) -> list[Mesh]:
    return [Mesh(part.vertices, part.faces, smooth) for part in task.parts]


def draw(scene: Scene, size: Size, style: Style) -> Picture:
    placed = [
        Placed(mesh, style.colour(part), part, scene.rotations[part], scene.poses[part, :3])
        for part, mesh in enumerate(meshes_of(scene.task, style.smooth))
    ]
    return render(placed, scene.camera, size, _LOOKS[style.outlines, style.antialias])


def as_png(pixels: Pixels) -> Page:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return Page(file.getvalue(), "image/png")
