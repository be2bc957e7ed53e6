"""The symmetries of a box, by which counting saves up to 47 parts in 48 of its work."""

import itertools
import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from chain_env.polycubes import Cell, Piece, canonical
from chain_env.stacking.bitboards import Placements


def mirror_image(form: Piece) -> Piece:
    return canonical(tuple((-x, y, z) for x, y, z in form))


def _box_symmetries(box: Cell, mirrors: bool) -> NDArray[np.int64]:
    """For each motion that maps the box onto itself, the image of every cell."""
    numbers, images = np.arange(math.prod(box)).reshape(box), []
    for axes in itertools.permutations(range(3)):
        swaps = sum(first > second for first, second in itertools.combinations(axes, 2))
        for x, y, z in itertools.product((1, -1), repeat=3):
            image = numbers.transpose(axes)[::x, ::y, ::z]
            if image.shape == box and (mirrors or x * y * z == (-1) ** swaps):
                images.append(image.ravel())
    return np.array(images)


def orbit_weights(table: Placements, box: Cell, mirrors: bool) -> NDArray[np.int64]:
    """The size of its orbit for each orbit's first placement, and 0 for the others."""
    images = np.sort(_box_symmetries(box, mirrors)[:, table.cells]).swapaxes(0, 1)
    orbits = [min(map(bytes, orbit)) for orbit in np.ascontiguousarray(images)]
    sizes = Counter(orbits)
    return np.array([sizes.pop(orbit, 0) for orbit in orbits])
