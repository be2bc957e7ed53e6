"""Where the camera starts, and how it moves."""

import math

import numpy as np

from assembly_suite.raster import Camera
from assemblyworld.assembly import Floats

_VIEWPOINT = np.array([1.3, -1.8, 1.5]) / math.hypot(1.3, -1.8, 1.5)
_DISTANCE = 3.5  # in radii of what is framed
_SHORTEST = 0.01
_POLE_GAP = 0.02  # radians


def framing(vertices: Floats) -> Camera:
    """The original's first view of these vertices."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    centre, radius = (low + high) / 2, max(math.dist(low, high) / 2, _SHORTEST)
    return Camera(centre + _DISTANCE * radius * _VIEWPOINT, centre)


def orbit(camera: Camera, yaw: float, pitch: float, zoom: float, right: float, up: float) -> Camera:
    """A positive pitch lowers the camera, and a zoom above 1 moves it away."""
    x, y, z = np.subtract(camera.position, camera.target).tolist()
    distance = max(math.hypot(x, y, z) * zoom, _SHORTEST)
    azimuth = math.atan2(y, x) + math.radians(yaw)
    polar = math.atan2(math.hypot(x, y), z) + math.radians(pitch)
    polar = min(max(polar, _POLE_GAP), math.pi - _POLE_GAP)
    level = distance * math.sin(polar)
    offset = level * math.cos(azimuth), level * math.sin(azimuth), distance * math.cos(polar)
    target = np.array((right, up, 0.0)) @ camera.axes() + camera.target
    return Camera(target + offset, target)
