import pickle

import pytest

from assembly_suite import InputError
from assembly_suite.pools import TaskGenerator, open_pool
from assemblyworld.objects import task_generator as objects
from chain_env.interlock.levels import GENERATORS as LOCKS
from chain_env.stacking.levels import GENERATORS as PUZZLES

RESIDUES = TaskGenerator("residues", lambda seed: seed % 200, str, lambda: {"7", "8"}, repeats=True)


def test_a_task_depends_neither_on_the_size_nor_on_the_order_of_use():
    small, large = (open_pool(RESIDUES, size, 0, "train") for size in (20, 100))
    assert [small[index] for index in reversed(range(20))] == list(large)[19::-1]


def test_splits_are_disjoint_whatever_their_seeds_and_hold_no_benchmark_task():
    train = list(open_pool(RESIDUES, 150, 1, "train"))
    held_out = list(open_pool(RESIDUES, 15, 2, "validation"))
    assert len({*train, *held_out, 7, 8}) == 150 + 15 + 2


def test_a_generator_that_is_used_up_says_so():
    with pytest.raises(InputError, match=r"gave only 1\d\d distinct tasks.*Lower pool_size"):
        open_pool(RESIDUES, 200, 0, "train")[199]


@pytest.mark.parametrize("generator", [objects("fracture", "easy"), LOCKS["easy"], PUZZLES["easy"]])
def test_a_copy_shares_the_pool(generator):
    pool = open_pool(generator, None, 0, "train")
    assert pickle.loads(pickle.dumps(pool)) is pool
