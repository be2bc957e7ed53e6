"""The solver against BurrTools' levels of published puzzles."""

import json
import random

import numpy as np
import pytest

from chain_env.interlock.solver import analyse_burr
from chain_env.polycubes import ROTATIONS
from tests.chain import burr_twin as twin
from tests.recordings import CHAIN_RECORDINGS, needs_recordings

pytestmark = needs_recordings


@pytest.fixture(scope="module")
def burrs():
    lines = (CHAIN_RECORDINGS / "burr_puzzles.jsonl").read_text().splitlines()
    assert len(lines) == 423
    return [json.loads(line) for line in lines]


def test_every_level_and_plan(burrs):
    for burr in burrs:
        pieces = twin.from_layers(burr["grid"])
        analysis = analyse_burr(pieces)
        assert analysis.level == burr["level"], burr["id"]
        to_single_pieces = burr["disassemblable"] and not burr.get("stay_together")
        assert analysis.disassemblable == to_single_pieces, burr["id"]
        twin.check_plan(pieces, analysis)


@pytest.mark.parametrize("seed", range(2))
def test_every_level_when_turned_shifted_and_renumbered(burrs, seed):
    chance = random.Random(seed)
    for burr in burrs:
        rotation, offset = chance.choice(ROTATIONS), chance.choices(range(-50, 50), k=3)
        pieces = [
            (np.array(p) @ rotation + offset).tolist() for p in twin.from_layers(burr["grid"])
        ]
        chance.shuffle(pieces)
        assert analyse_burr(pieces).level == burr["level"], burr["id"]
