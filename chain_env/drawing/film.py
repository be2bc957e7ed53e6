"""What the two families' animations share."""

import math

import numpy as np
from numpy.typing import NDArray

FILM_SIZE = (400, 400)
FRAMES_PER_SECOND = 20
_FEWEST_FRAMES, _MOST_FRAMES = 6, 14  # of one slide


def glide(start: NDArray[np.int64], end: NDArray[np.int64]) -> NDArray[np.float64]:
    """Points along a straight line, easing in and out, from `start` to `end`."""
    count = min(_MOST_FRAMES, _FEWEST_FRAMES + int(abs(end - start).max()))
    shares = (1 - np.cos(np.linspace(0, math.pi, count))) / 2
    points: NDArray[np.float64] = start + np.multiply.outer(shares, end - start)
    return points
