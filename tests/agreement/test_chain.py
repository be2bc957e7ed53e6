"""Stacking against the original's verdicts, levels and generated puzzles."""

import copy

import pytest

from chain_env import count_packings
from chain_env.polycubes import signature
from chain_env.stacking.levels import StackingFile, benchmark_puzzles
from chain_env.stacking.puzzle import assembly_order, order_is_clear
from tests.agreement.digests import checksum, load
from tests.chain.helpers import custom

pytestmark = pytest.mark.agreement

DIGEST = load("chain")


@pytest.mark.parametrize("name", DIGEST["episodes"])
def test_every_verdict(name):
    episode = copy.deepcopy(DIGEST["episodes"][name])
    env = custom("Stacking", episode["puzzle"])
    for tool, arguments, verdict in episode["calls"]:
        if name == "numbers are coerced to integers":  # the original drops a fraction; we refuse it
            assert "fractional" in env.call(tool, arguments)["message"]
            arguments["cells"][0][0] = 1
        reply = env.call(tool, arguments)
        assert (reply["status"] == "success") == verdict["ok"]
        assert reply.get("error") == verdict["error"]
        assert reply.get("transform", {}).get("position") == verdict.get("position")
        assert reply.get("state") == verdict.get("state", reply.get("state"))
    state = env.call("state")["state"]
    assert {
        "solved": state["is_complete"],
        "occupied": state["occupied"],
        "placed": sorted(state["placed_pieces"], key=int),
    } == episode["final"]


def test_levels_are_the_reconstructed_ones():
    ours = [
        [puzzle.name, signature(puzzle.pieces), checksum([puzzle.box, puzzle.pieces])]
        for puzzle in benchmark_puzzles().values()
    ]
    assert ours[:67] == DIGEST["levels"]


def test_the_levels_have_the_recorded_numbers_of_packings():
    """The three largest are checked by benchmarks/chain_speed.py."""
    for name, count in DIGEST["packings"].items():
        puzzle = benchmark_puzzles()[name]
        if count < 100_000:
            assert count_packings(puzzle.box, puzzle.pieces) == count, name


def test_the_originals_puzzles_keep_their_signatures_and_their_bad_orders_are_noticed():
    for sample in DIGEST["generated"]:
        file = StackingFile.load(sample["puzzle"])
        assert signature(file.puzzle().pieces) == sample["puzzle"]["signature"]
        assert file.order_is_clear() == sample["order_is_clear"]
        order = assembly_order(file.puzzle().solution)
        assert order is None or order_is_clear(file.puzzle().solution, order)
