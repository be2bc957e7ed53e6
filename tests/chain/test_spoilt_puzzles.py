"""Whatever happens to a puzzle's file, it gives a puzzle that can be played or an `InputError`."""

import json
import math
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assembly_suite import InputError
from chain_env.catalogue import check_puzzle_file, find_puzzle
from chain_env.interlock.lock import Lock
from tests.chain.helpers import cells, custom
from tests.faults import altered, damaged

CONFIGS = Path(__file__).parents[2] / "configs" / "puzzles"
BOX = {
    "format": "chain-stacking",
    "version": 1,
    "box": [2, 2, 1],
    "pieces": [cells("000 100"), cells("000 010")],
    "solution": {"0": cells("000 100"), "1": cells("010 110")},
    "assembly_order": [[0, "+z"], [1, "+z"]],
}
LOCK = {"name": "bars", "pieces": [cells("000 100"), cells("010 110")]}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("spoilt") / "puzzle.yaml"


def assert_playable_or_refused(path):
    try:
        check_puzzle_file(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        return
    puzzle = find_puzzle(str(path))
    filled = [cell for piece in puzzle.pieces for cell in piece]
    is_lock = isinstance(puzzle, Lock)
    assert len(filled) == (len(set(filled)) if is_lock else math.prod(puzzle.box))
    assert custom("Interlock" if is_lock else "Stacking", path).puzzle == puzzle


@settings(max_examples=150)
@given(altered(BOX) | altered(LOCK))
def test_an_altered_puzzle(path, document):
    path.write_text(json.dumps(document))
    assert_playable_or_refused(path)


@given(st.one_of(damaged(file.read_bytes()) for file in sorted(CONFIGS.glob("*.yaml"))))
def test_a_damaged_puzzle(path, content):
    path.write_bytes(content)
    assert_playable_or_refused(path)


@given(st.sampled_from(["1", "01", "+1", "1.0", "1e0", "1.", "'1'", "1,0", "0x1", "true"]))
def test_another_spelling_of_one_is_one_or_refused(path, one):
    path.write_text(f"pieces: [[[0, 0, 0]], [[{one}, 0, 0]]]")
    with suppress(InputError):
        assert find_puzzle(str(path)).pieces == (((0, 0, 0),), ((1, 0, 0),))
