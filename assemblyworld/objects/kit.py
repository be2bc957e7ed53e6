"""What a design is given: random choices, and a kit that joins its parts into an `Assembly`."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np
from manifold3d import Manifold

from assembly_suite.raster.vectors import Doubles, Faces
from assemblyworld.assembly import Assembly, Part
from assemblyworld.objects.modelling import ALONE, Pattern

T = TypeVar("T")

_NEGLIGIBLE = 1e-7  # of a part's size, or of its volume


class Random:
    """The random choices of a design.

    It uses `random.random` alone: the one stream that Python promises never to change.
    """

    def __init__(self, seed: int) -> None:
        self._next = random.Random(seed).random
        self.richness = 0.5  # from 0 to 1: how readily a design takes more parts

    def between(self, low: float, high: float) -> float:
        """A number from `low` to `high`."""
        return low + (high - low) * self._next()

    def chance(self, probability: float = 0.5) -> bool:
        """True with this probability."""
        return self._next() < probability

    def whole(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + int((high - low + 1) * self._next())

    def pick(self, *options: T) -> T:
        """One of the options."""
        return options[self.whole(0, len(options) - 1)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """The items in a random order."""
        return sorted(items, key=lambda _: self._next())

    def noise(self, count: int) -> Doubles:
        """Numbers from -1 to 1."""
        return np.array([2 * self._next() - 1 for _ in range(count)])

    def extra(self) -> bool:
        """Whether to add an optional part."""
        return self.chance(self.richness)

    def several(self, low: int, high: int) -> int:
        """How many of a repeated part to add."""
        return low + sum(self.extra() for _ in range(high - low))


@dataclass
class _Batch:
    """Identical parts, which one page of the manual adds."""

    shape: Manifold
    pattern: Pattern


class Kit:
    """Collects a design's parts, in the order in which a manual would add them.

    Nothing is cut before `assembly`, which is slower.
    """

    def __init__(self) -> None:
        self._batches: list[_Batch] = []
        self._cuts: list[tuple[_Batch, _Batch]] = []  # what is cut, and by what
        self.turn = np.eye(3)  # of the finished whole

    def __len__(self) -> int:
        return sum(len(batch.pattern) for batch in self._batches)

    def add(self, shape: Manifold, pattern: Pattern = ALONE) -> None:
        """Add parts that only touch the earlier ones."""
        self._batches.append(_Batch(shape, pattern))

    def insert(self, shape: Manifold, pattern: Pattern = ALONE) -> None:
        """Add parts that make their own sockets in the earlier ones."""
        self.add(shape, pattern)
        self._cuts += [(earlier, self._batches[-1]) for earlier in self._batches[:-1]]

    def fit(self, shape: Manifold, pattern: Pattern = ALONE) -> None:
        """Add parts that are bored or trimmed to fit the earlier ones."""
        self.add(shape, pattern)
        self._cuts += [(self._batches[-1], earlier) for earlier in self._batches[:-1]]

    def assembly(self, dataset: str, sample: str, rng: Random) -> Assembly | None:
        """Cut the joints and return the object, or None if a joint cuts a part in two.

        Ids are random, so that they give nothing away.
        """
        for work, tool in self._cuts:
            _cut(work, tool)
        ids = iter(rng.shuffled([f"{number:02d}" for number in range(100)]))
        pages = []
        for batch in self._batches:
            pieces = solid_pieces(batch.shape)
            if len(pieces) != 1:
                return None
            mesh = canonical_mesh(pieces[0])
            pages.append([_placed(next(ids), *mesh, self.turn @ at[:3]) for at in batch.pattern])
        parts = sorted((part for page in pages for part in page), key=lambda part: part.id)
        steps = tuple(tuple(part.id for part in page) for page in pages)
        return Assembly(dataset, sample, tuple(parts), steps)


def solid_pieces(shape: Manifold) -> list[Manifold]:
    """A shape's connected pieces, without the films that rounding leaves between faces."""
    least = _NEGLIGIBLE * shape.volume()
    return [piece for piece in shape.decompose() if abs(piece.volume()) > least]


def canonical_mesh(shape: Manifold) -> tuple[Doubles, Faces]:
    """A shape's mesh, sorted so that the order which the library gives does not matter."""
    size = float(np.ptp(_bounds(shape), axis=0).max())
    mesh = shape.as_original().simplify(_NEGLIGIBLE * size).to_mesh64()
    vertices = np.array(mesh.vert_properties)[:, :3]
    order = np.lexsort((vertices / size).round(7).T)
    faces = order.argsort()[np.array(mesh.tri_verts, np.int64)]
    faces = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    return vertices[order], faces[np.lexsort(faces.T[::-1])].astype(np.int32)


def _cut(work: _Batch, tool: _Batch) -> None:
    """Every copy gets the cuts that any copy needs, so that they all stay alike."""
    (low, high), tried = _bounds(work.shape), set()
    margin = _NEGLIGIBLE * (high - low).max()
    corners = np.array(list(product(*_bounds(tool.shape).T, [1.0])))
    motions = (np.linalg.inv(work.pattern)[:, None] @ tool.pattern).reshape(-1, 4, 4)[:, :3]
    reach = motions @ corners.T
    overlap = np.minimum(high, reach.max(axis=2)) - np.maximum(low, reach.min(axis=2))
    for motion in motions[overlap.min(axis=1) > margin]:
        if (key := tuple(motion.round(6).flat)) not in tried:
            tried.add(key)
            rest = work.shape - tool.shape.transform(motion)
            if rest.volume() < (1 - _NEGLIGIBLE) * work.shape.volume():
                work.shape = rest


def _bounds(shape: Manifold) -> Doubles:
    return np.reshape(shape.bounding_box(), (2, 3))


def _placed(name: str, vertices: Doubles, faces: Faces, motion: Doubles) -> Part:
    mirrored = np.linalg.det(motion[:, :3]) < 0
    moved = vertices @ motion[:, :3].T + motion[:, 3]
    return Part(name, moved, faces[:, [0, 2, 1]] if mirrored else faces)
