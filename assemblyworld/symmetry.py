"""Which parts are congruent, and which rotations lay a part on itself.

Moments and outermost vertices only suggest rotations. Each is then tried on the surface itself.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from assemblyworld.assembly import Floats
from assemblyworld.registration import best_rotation
from assemblyworld.surfaces import EXACT, Surface

_IDENTICAL = 5 * EXACT
_ALIKE = 0.15  # of a part's tolerance: a gap that leaves it well in place
_HANDS_ALIKE = 0.35  # the same for mirror images, which may have shallow sockets on other sides
_TIED = 0.01  # the relative difference of two spreads under which their axes are unreliable
_OUTERMOST = 0.999  # of the greatest distance
_MOST_DIRECTIONS, _MOST_FIRST_DIRECTIONS = 2048, 24
# No number of teeth or facets has all of these angles among its multiples.
_SPINS = Rotation.from_rotvec(np.sqrt([[2], [3], [5], [7], [11], [13], [17], [19]]) * (1, 0, 0))
_USUAL_TURNS = Rotation.from_rotvec(np.outer(range(0, 360, 6), (1, 0, 0)), degrees=True).as_matrix()
_FLIP = np.diag([-1.0, -1.0, 1.0])
_ROUND_RIM = 30  # frames


class Symmetry(NamedTuple):
    """The rotations that leave a shape as it was."""

    frame: Floats  # (3, 3): the axes that the turns refer to, in the surface's principal frame
    turns: Floats  # (turns, 3, 3), the identity first
    fixed_axes: int  # 2; or 1 if it may also spin about its first axis, or 0 for a ball


class Kind(NamedTuple):
    """Parts of one shape. The first stands for them all."""

    members: list[int]
    rotations: list[Floats]  # each lays the first member on one, between their principal frames


def true_groups(surfaces: Sequence[Surface]) -> list[list[int]]:
    """The sets of identical parts. So are a left and a right hand that all but fit each other."""
    return [kind.members for kind in _sort(surfaces, 0.0)]


def kinds_of(surfaces: Sequence[Surface]) -> list[Kind]:
    """The true groups, joined where parts are so alike that each is in place on the other."""
    return _sort(surfaces, _ALIKE)


def symmetry_of(surface: Surface) -> Symmetry:
    """A rotation counts if it leaves the part well in place, as a spin does a faceted rod."""
    limit = _ALIKE * surface.tolerance

    def keeps(frame: Floats, turn: Floats) -> bool:
        return surface.gap_to(surface, frame @ turn @ frame.T, limit) < limit

    principal = (np.roll(np.eye(3), -axis, axis=1) for axis in range(3))
    spun = [frame for frame in principal if all(keeps(frame, spin) for spin in _SPINS.as_matrix())]
    if len(spun) > 1:
        return Symmetry(np.eye(3), np.eye(3)[None], 0)
    if spun:
        turns = (spun[0].T @ turn @ spun[0] for turn in _turnings(surface, surface, 1))
        flips = (turn for turn in turns if turn[0, 0] < -_OUTERMOST and keeps(spun[0], turn))
        flip = [] if next(flips, None) is None else [_FLIP]
        return Symmetry(spun[0], np.array([np.eye(3), *flip]), 1)
    first, *others = _frames(surface)
    tried = np.array([np.eye(3), *(first.T @ other for other in others)])
    if len(tried) > _ROUND_RIM:  # whose facets need not match the holes within it
        tried = _distinct(np.vstack([tried, _USUAL_TURNS, _USUAL_TURNS @ _FLIP]))
    return Symmetry(first, np.array([np.eye(3), *(t for t in tried[1:] if keeps(first, t))]), 2)


def _sort(surfaces: Sequence[Surface], share: float) -> list[Kind]:
    kinds: list[Kind] = []
    for index, surface in enumerate(surfaces):
        limit = max(share * surface.tolerance, _IDENTICAL)
        for kind in kinds:
            rotation = _congruence(surfaces[kind.members[0]], surface, limit)
            if rotation is not None:
                kind.members.append(index)
                kind.rotations.append(rotation)
                break
        else:
            kinds.append(Kind([index], [np.eye(3)]))
    return kinds


def _congruence(surface: Surface, other: Surface, limit: float) -> Floats | None:
    """The rotation that best lays one surface on the other, if any leaves a gap under `limit`."""
    if np.abs(surface.spreads - other.spreads).max() > limit / 2:
        return None
    copied = _best(surface, other, _copying(surface, other, 1), _IDENTICAL)
    if copied is not None:
        return copied
    mirrorings = _copying(surface, other, -1) + _turnings(surface, other, -1)
    if _best(surface, other, mirrorings, _IDENTICAL) is not None:
        limit = _HANDS_ALIKE * surface.tolerance
    return _best(surface, other, _turnings(surface, other, 1), limit)


def _best(surface: Surface, other: Surface, turns: list[Floats], limit: float) -> Floats | None:
    best = None
    for turn in turns:
        gap = surface.gap_to(other, turn, limit)
        if gap < limit and (gap := max(gap, other.gap_to(surface, turn.T, limit))) < limit:
            best, limit = turn, 0.9 * gap  # another must be clearly better
            if gap < _IDENTICAL:
                break
    return best


def _copying(surface: Surface, other: Surface, determinant: int) -> list[Floats]:
    """Copies of one mesh mostly keep the order of its vertices."""
    if len(surface.vertices) != len(other.vertices):
        return []
    return [determinant * best_rotation(determinant * other.vertices.T @ surface.vertices)]


def _turnings(surface: Surface, other: Surface, determinant: int) -> list[Floats]:
    first = next(_frames(surface))
    return [frame * (1, 1, determinant) @ first.T for frame in _frames(other)]


def _frames(surface: Surface) -> Iterator[Floats]:
    """Axes that the shape itself singles out, so that its symmetries carry one to another."""
    x, y, z = np.eye(3)
    long, middle, thin = surface.spreads
    is_long, is_flat = middle < (1 - _TIED) * long, thin < (1 - _TIED) * middle
    vertices, most = surface.vertices, _MOST_DIRECTIONS
    if is_long or is_flat:
        firsts = np.array([x, -x] if is_long else [z, -z])
    else:
        firsts = _outermost(vertices, _MOST_FIRST_DIRECTIONS)
        most = math.ceil(most / len(firsts))
    for first in firsts:
        across = vertices - np.outer(vertices @ first, first)
        seconds = np.array([y, -y]) if is_long and is_flat else _outermost(across, most)
        yield from np.stack(np.broadcast_arrays(first, seconds, np.cross(first, seconds)), axis=2)


def _outermost(vectors: Floats, most: int) -> Floats:
    """The distinct directions of the longest vectors, from the very longest down."""
    lengths = np.linalg.norm(vectors, axis=1)
    longest = np.flatnonzero(lengths >= _OUTERMOST * lengths.max())
    longest = longest[np.argsort(-lengths[longest])]
    return _distinct(vectors[longest] / lengths[longest, None])[:most]


def _distinct(items: Floats) -> Floats:
    _, firsts = np.unique(items.round(3), axis=0, return_index=True)
    return items[np.sort(firsts)]
