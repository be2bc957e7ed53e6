import hashlib
import json
import pickle
from collections import Counter
from importlib.resources import files

import numpy as np
import pytest

from assembly_suite.errors import InputError
from assembly_suite.pools import open_pool
from chain_env.interlock.levels import (
    GENERATORS,
    STEP_BUDGETS,
    benchmark_locks,
    difficulty_of,
    lock_signature,
)
from chain_env.interlock.solver import analyse_burr
from chain_env.polycubes import is_connected
from tests.chain import burr_twin as twin

SUITE_FILE = (files("chain_env") / "data" / "locks.json").read_bytes()
LEVELS = {"easy": range(1, 3), "medium": range(1, 5), "hard": range(5, 25)}
POOL_DIGESTS = {
    "easy": "fd7022b3586d95d9",
    "medium": "4c066580a2c35e18",
    "hard": "99b8c05d680cda5f",
}


def check_lock(lock, difficulty):
    cells = np.concatenate(lock.pieces)
    assert cells.min() == 0 and cells.max() < 8 and len(lock.pieces) <= 8
    assert all(map(is_connected, lock.pieces))
    analysis = analyse_burr(lock.pieces)
    assert analysis.disassemblable and len(analysis.plan) <= STEP_BUDGETS[difficulty]
    assert analysis.level in LEVELS[difficulty]
    twin.check_plan(lock.pieces, analysis)
    return analysis.level


def test_the_suite_is_pinned():
    assert hashlib.sha256(SUITE_FILE).hexdigest()[:16] == "22e9ef5ef28dad3f"


def test_the_suite_has_32_different_locks():
    locks = benchmark_locks()
    assert Counter(map(difficulty_of, locks)) == {"easy": 10, "medium": 12, "hard": 10}
    signatures = set(map(lock_signature, locks.values()))
    assert len(signatures) == 32
    assert all(family.benchmark_signatures() == signatures for family in GENERATORS.values())


@pytest.mark.parametrize("name", benchmark_locks())
def test_a_lock_of_the_suite_has_its_stated_level(name):
    lock, stated = benchmark_locks()[name], json.loads(SUITE_FILE)["locks"][name]["level"]
    assert check_lock(lock, difficulty_of(name)) == stated == twin.search(lock.pieces)[0]


def test_an_unknown_level_is_an_error():
    with pytest.raises(InputError, match="Did you mean 'cube_hard_010'"):
        difficulty_of("cube_hard_0100")


@pytest.mark.parametrize("difficulty", GENERATORS)
def test_pools_are_sound_and_pinned(difficulty):
    locks = [
        *open_pool(GENERATORS[difficulty], 24, 0, "train"),
        *open_pool(GENERATORS[difficulty], 2, 0, "validation"),
    ]
    for lock in locks:
        check_lock(lock, difficulty)
    assert len(set(map(lock_signature, locks))) == len(locks)
    assert hashlib.sha256(repr(locks).encode()).hexdigest()[:16] == POOL_DIGESTS[difficulty]


def test_a_pickled_pool_is_the_same_pool():
    pool = open_pool(GENERATORS["easy"], None, 0, "train")
    assert pickle.loads(pickle.dumps(pool)) is pool
