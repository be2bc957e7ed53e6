"""Draw placed meshes as a camera sees them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.conventions import LARGEST_IMAGE_SIDE
from assembly_suite.errors import require_integer
from assembly_suite.raster.camera import Camera
from assembly_suite.raster.filling import Canvas, Queue
from assembly_suite.raster.finish import draw_outlines, halve
from assembly_suite.raster.look import Look
from assembly_suite.raster.mesh import Mesh
from assembly_suite.raster.triangles import draw_mesh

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
        self.colour = canvas.colour.reshape(-1, canvas.width, 3)  # sRGB
        self._nearness = canvas.nearness.reshape(-1, canvas.width)
        self._part = canvas.part.reshape(-1, canvas.width)

    @cached_property
    def depth(self) -> NDArray[np.float32]:
        """The distance along the camera's forward axis, or 0 for the background."""
        depth: NDArray[np.float32] = np.zeros_like(self._nearness)
        np.divide(1, self._nearness, out=depth, where=self._nearness > 0)
        return depth

    @cached_property
    def part(self) -> NDArray[np.int32]:
        """The part that shows, or -1 for the background."""
        return np.where(self._nearness > 0, self._part, np.int32(-1))

    def _outline(self, reach: int) -> None:
        inked = np.zeros(self._part.shape, bool)
        draw_outlines(self.colour, self._nearness, self._part, reach, inked)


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
    picture = Picture(_draw(placed, camera, height, width, look))
    if look.antialias:
        fine = Picture(_draw(placed, camera, 2 * height, 2 * width, look))
        if look.outlines:
            fine._outline(2)
        halve(fine.colour, picture.colour)
    elif look.outlines:
        picture._outline(1)
    return picture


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
    room = width + 200
    queue = Queue(np.empty(room, np.uint32), np.empty((3, room)), np.empty((3, room), np.int32))
    for mesh, colour, part, rotation, translation in placed:
        placing[:3] = _UNTURNED if rotation is None else rotation
        placing[3] = _UNMOVED if translation is None else translation
        placing[4] = colour
        arrays = mesh.vertices, mesh.faces, mesh.normals, mesh.smooth, mesh.winding
        draw_mesh(canvas, view, arrays, placing, int(part), scratch, queue)
    return canvas


def _blank(height: int, width: int, look: Look) -> Canvas:
    colour = np.empty((height, 3 * width), np.uint8)
    colour[:] = np.frombuffer(look.background_levels * width, np.uint8)
    # As two blocks, they would go back to the system after each large picture, and fault in again.
    both = np.empty((2, height * width), np.int32)
    nearness = both[0].view(np.float32)
    nearness.fill(0)
    return Canvas(colour.ravel(), nearness, both[1], width)
