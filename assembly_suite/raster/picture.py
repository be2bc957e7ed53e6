"""Draw placed meshes as a camera sees them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.conventions import LARGEST_IMAGE_SIDE
from assembly_suite.errors import require_integer
from assembly_suite.raster.camera import Camera
from assembly_suite.raster.finish import draw_outlines, halve
from assembly_suite.raster.look import Look
from assembly_suite.raster.mesh import Mesh
from assembly_suite.raster.triangles import Canvas, draw_mesh

_ORIGINAL_LOOK = Look()
_UNTURNED, _UNMOVED = np.eye(3), np.zeros(3)


class Placed(NamedTuple):
    """A mesh whose vertex v lies at `rotation @ v + translation`."""

    mesh: Mesh
    colour: ArrayLike  # linear RGB
    part: int = 0  # what `Picture.part` shows for it
    rotation: ArrayLike | None = None  # (3, 3)
    translation: ArrayLike | None = None


class Picture:
    """Its arrays are fresh, and row 0 is the top. Depth and parts are those at pixels' centres."""

    def __init__(self, canvas: Canvas) -> None:
        self.colour = canvas.colour  # sRGB, (height, width, 3)
        self._canvas = canvas

    @cached_property
    def depth(self) -> NDArray[np.float32]:
        """The distance along the camera's forward axis, or 0 for the background."""
        nearness = self._canvas.nearness
        depth: NDArray[np.float32] = np.zeros_like(nearness)
        np.divide(1, nearness, out=depth, where=nearness > 0)
        return depth

    @cached_property
    def part(self) -> NDArray[np.int32]:
        """The part that shows, or -1 for the background."""
        return np.where(self._canvas.nearness > 0, self._canvas.part, np.int32(-1))


def render(
    placed: Sequence[Placed],
    camera: Camera,
    size: tuple[int, int] = (768, 1024),
    look: Look = _ORIGINAL_LOOK,
) -> Picture:
    """`size` is (height, width). Where surfaces coincide exactly, the earlier one shows."""
    height, width = (
        require_integer("Each side of a picture", side, 1, LARGEST_IMAGE_SIDE) for side in size
    )
    canvas = _draw(placed, camera, height, width, look)
    if look.antialias:
        fine = _draw(placed, camera, 2 * height, 2 * width, look)
        if look.outlines:
            draw_outlines(fine, 2, np.zeros(fine.part.shape, bool))
        halve(fine.colour, canvas.colour)
    elif look.outlines:
        draw_outlines(canvas, 1, np.zeros((height, width), bool))
    return Picture(canvas)


def _draw(placed: Sequence[Placed], camera: Camera, height: int, width: int, look: Look) -> Canvas:
    canvas = _blank(height, width, look)
    *lamps, gloss = look.lamps
    view = np.array(
        (
            *camera.projection((height, width)),
            camera.position,
            (camera.near, camera.far, gloss),
            *lamps,
        )
    )
    placing = np.empty((5, 3))
    scratch = np.empty((2, max((len(each.mesh.vertices) for each in placed), default=0), 3))
    queue = np.empty((5, width + 200))
    for mesh, colour, part, rotation, translation in placed:
        placing[:3] = _UNTURNED if rotation is None else rotation
        placing[3] = _UNMOVED if translation is None else translation
        placing[4] = colour
        arrays = mesh.vertices, mesh.faces, mesh.normals, mesh.smooth, mesh.winding
        draw_mesh(canvas, view, arrays, placing, int(part), scratch, queue)
    return canvas


def _blank(height: int, width: int, look: Look) -> Canvas:
    colour = np.empty((height, width, 3), np.uint8)
    colour.reshape(height, -1)[:] = np.frombuffer(look.background_levels * width, np.uint8)
    # As two blocks, they would go back to the system after each large picture, and fault in again.
    both = np.empty((2, height, width), np.int32)
    nearness = both[0].view(np.float32)
    nearness.fill(0)
    return Canvas(colour, nearness, both[1])
