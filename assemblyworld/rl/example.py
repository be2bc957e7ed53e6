"""The object that the Custom id plays when it is given none: a stool, scattered anew each time."""

import itertools
from dataclasses import replace

import numpy as np

from assembly_suite.pools import TaskGenerator
from assemblyworld.assembly import Assembly, Part
from assemblyworld.preparation import prepare
from assemblyworld.task import Task

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
_FACES = np.array([face for a, b, c, d in _SIDES for face in ((a, b, c), (a, c, d))], np.int32)


def block(name: str, size: tuple[float, ...], centre: tuple[float, ...]) -> Part:
    return Part(name, _CORNERS * size + centre, _FACES)


STOOL = Assembly(
    "example",
    "stool",
    (
        block("seat", (50, 30, 3), (0, 0, 41.5)),
        block("left", (3, 24, 40), (-19, 0, 20)),
        block("right", (3, 24, 40), (19, 0, 20)),
        block("rail", (35, 3, 7), (0, 0, 14)),
    ),
    steps=(("left",), ("rail",), ("right",), ("seat",)),
)


def _scatter(seed: int) -> Task:
    return replace(prepare(STOOL, initialization_seed=seed), generated=True)


EXAMPLE = TaskGenerator("example", _scatter)
