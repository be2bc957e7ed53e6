"""A z-buffered, perspective rasteriser that needs no GL. Any number of threads may draw at once."""

from assembly_suite.raster.camera import Camera
from assembly_suite.raster.colours import Colour, linear, part_colour, srgb
from assembly_suite.raster.look import Look
from assembly_suite.raster.mesh import Mesh
from assembly_suite.raster.picture import Picture, Placed, render

__all__ = [
    "Camera",
    "Colour",
    "Look",
    "Mesh",
    "Picture",
    "Placed",
    "linear",
    "part_colour",
    "render",
    "srgb",
]
