"""Lay parts out on the ground, each turned at random and clear of the others."""

import math

import numpy as np

from assemblyworld.assembly import Floats

MIN_GAP = 0.02
_ROUNDS, _DRAWS, _GROWTH = 5, 128, 1.5


def yaw_matrix(angle: float) -> Floats:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def place_boxes(low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """Offsets that set boxes (N, 3) apart on z = 0, with their union centred on the origin."""
    flat_low, flat_high = low[:, :2], high[:, :2]
    order = rng.permutation(len(low))
    offsets = np.empty_like(flat_low)
    offsets[order] = _place_in_order(flat_low[order], flat_high[order], rng)
    offsets -= ((flat_low + offsets).min(axis=0) + (flat_high + offsets).max(axis=0)) / 2
    return np.column_stack([offsets, -low[:, 2]])


def _place_in_order(low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    pitch = (high - low).max() + MIN_GAP
    columns = math.ceil(math.sqrt(len(low)))
    side = pitch * columns
    for _ in range(_ROUNDS):
        offsets = _draw_layout(low, high, side, rng)
        if offsets is not None:
            return offsets
        side *= _GROWTH
    row, column = np.divmod(np.arange(len(low)), columns)
    centres: Floats = np.column_stack([column, row]) * (pitch + 1e-12)
    return centres - (low + high) / 2


def _draw_layout(low: Floats, high: Floats, side: float, rng: np.random.Generator) -> Floats | None:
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
