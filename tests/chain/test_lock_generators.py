import hashlib

import numpy as np
import pytest

from assembly_suite.errors import InputError
from chain_env.budget import SearchBudgetError
from chain_env.interlock.generator import generate_lock
from chain_env.interlock.solver import analyse_burr
from chain_env.polycubes import is_connected
from tests.chain import burr_twin as twin

REQUESTS = [  # kind, size, pieces, level, holes
    ("cross", 5, 2, 1, 0),
    ("cross", 6, 3, 1, 0),
    ("cross", 7, 3, 3, 5),
    ("cross", 8, 4, 1, 2),
    ("burr", 6, 6, 1, 0),
    ("burr", 7, 6, 2, 5),
    ("burr", 8, 6, 5, 9),
    ("cube", 3, 3, 1, 0),
    ("cube", 4, 5, 1, 0),
    ("cube", 5, 3, 7, 10),
]


def generate(kind, size, pieces, level, holes, seed=0):
    return generate_lock(kind, seed, size=size, pieces=pieces, level=level, holes=holes).pieces


@pytest.mark.parametrize("request_", REQUESTS, ids=str)
def test_a_lock_is_as_asked(request_):
    kind, size, count, level, holes = request_
    pieces = generate(*request_)
    cells = np.concatenate(pieces)
    assert len(pieces) == count and all(map(is_connected, pieces))
    assert cells.min(axis=0).tolist() == [0, 0, 0] and cells.max() == size - 1
    if kind != "cross":
        volume = size**3 if kind == "cube" else 24 * size - 40
        assert volume - holes <= len(cells) <= volume
    analysis = analyse_burr(pieces)
    assert analysis.disassemblable and analysis.level == level == twin.search(pieces)[0]
    twin.check_plan(pieces, analysis)


@pytest.mark.parametrize("seed", range(4))
def test_a_recursive_cube_offers_one_move_at_a_time(seed):
    pieces = list(generate("cube", 4, 5, 1, 0, seed))
    while len(pieces) > 2:
        (((key,), _, run),) = twin.possible_moves(pieces)
        assert run is None
        del pieces[key]


@pytest.mark.parametrize("seed", range(4))
def test_a_solid_burr_is_held_by_one_uncut_stick(seed):
    pieces = generate("burr", 6, 6, 1, 0, seed)
    ((key,),) = {group for group, _, _ in twin.possible_moves(pieces)}
    assert len(pieces[key]) == 2 * 2 * 6


def test_the_key_has_no_fixed_number_or_direction():
    firsts = [analyse_burr(generate("cube", 3, 3, 1, 0, seed)).plan[0] for seed in range(40)]
    assert len({move.pieces for move in firsts}) == 3
    assert len({move.direction for move in firsts}) == 6


def test_the_generators_are_pinned():
    locks = [generate(*request, seed=1) for request in REQUESTS]
    assert hashlib.sha256(repr(locks).encode()).hexdigest()[:16] == "df5009cef09eb9f8"


def test_a_target_that_is_not_reached_is_an_error():
    with pytest.raises(SearchBudgetError, match="5,000 tries at a level-40 cube of size 3"):
        generate_lock("cube", size=3, level=40, budget=5000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "bur"}, "Did you mean 'burr'"),
        ({"kind": "burr", "pieces": 5}, "pieces of a burr"),
        ({"kind": "burr", "level": 13}, "level of a burr"),
        ({"kind": "cube", "size": 9}, "size of a cube"),
        ({"kind": "cube", "holes": -1}, "holes"),
        ({"kind": "cube", "seed": 0.5}, "seed"),
        ({"kind": "cube", "budget": 0}, "budget"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        generate_lock(**options)
