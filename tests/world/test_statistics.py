"""Block weights, intervals and paired tests, against values worked out in other ways."""

import numpy as np
import pytest
from scipy.stats import binom

from assembly_suite.errors import InputError
from assemblyworld.task import Block
from baselines.world.statistics import (
    TaskScores,
    bootstrap_interval,
    compare,
    holm,
    sign_flip_p_value,
    summarise,
)

SAMPLES = tuple(map(str, range(20)))
BLOCKS = [Block(name, name[0], SAMPLES) for name in ("p-none", "p-image", "ikea", "bench", "frac")]


def system(*successes):
    """So many of each block's tasks succeed."""
    return [
        TaskScores(block.name, sample, pa=float(k < count), sr=int(k < count), scd=1.0)
        for block, count in zip(BLOCKS, successes, strict=True)
        for k, sample in enumerate(SAMPLES)
    ]


def test_the_papers_leading_row_is_reproduced():
    summary = summarise(BLOCKS, system(3, 8, 13, 11, 18))
    assert [block.sr for block in summary.blocks] == pytest.approx([0.15, 0.4, 0.65, 0.55, 0.9])
    assert summary.overall["sr"].mean == pytest.approx(0.59375)  # published as 59.4


def test_a_published_interval_is_reproduced():
    """GPT-5.6 Terra solved six fractures and nothing else: 7.5 [2.5, 12.5]."""
    assert summarise(BLOCKS, system(0, 0, 0, 0, 6)).overall["sr"] == pytest.approx(
        (0.075, 0.025, 0.125)
    )


def test_the_bootstrap_uses_the_protocols_draws():
    table = np.random.default_rng(1).random((4, 20))
    draws = np.random.default_rng(20260921).integers(0, 20, size=(10000, 4, 20))
    means = sorted(np.take_along_axis(table[None], draws, axis=2).mean(axis=(1, 2)))
    low, high = 0.025 * means[249] + 0.975 * means[250], 0.975 * means[9749] + 0.025 * means[9750]
    assert bootstrap_interval(table) == pytest.approx((low, high), abs=1e-12)


def test_rows_of_different_lengths_weigh_the_same():
    quantiles = binom.ppf([0.025, 0.975], 10, 0.5) / 10
    assert bootstrap_interval([[1.0], [0, 1] * 5]) == pytest.approx((1 + quantiles) / 2)


def test_sign_flips_use_the_protocols_draws_and_approach_the_sign_test():
    table = np.array([1] * 9 + [-1] * 3 + [0] * 68).reshape(4, 20)
    rng = np.random.default_rng(20260921)
    sums = [(2 * rng.integers(0, 2, (5000, 80)) - 1) @ table.ravel() for _ in range(20)]
    p_value = sign_flip_p_value(table)
    assert p_value == (np.count_nonzero(np.abs(sums) >= 6) + 1) / 100_001
    assert p_value == pytest.approx(2 * binom.cdf(3, 12, 0.5), abs=0.004)
    assert sign_flip_p_value([[0, 0]]) == 1


def test_holms_correction():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.7, 0.6]) == [1, 1]


def test_every_pair_is_tested_on_both_metrics_and_corrected_together():
    systems = {"a": system(9, 9, 9, 9, 9), "b": system(9, 9, 9, 9, 1), "c": system(9, 9, 9, 9, 9)}
    tests = {(t.first, t.second, t.metric): t for t in compare(BLOCKS, systems)}
    assert len(tests) == 6
    assert tests["a", "b", "sr"].difference.mean == pytest.approx(0.1)
    assert tests["b", "c", "pa"].difference.mean == pytest.approx(-0.1)
    assert tests["a", "b", "sr"].p_value == pytest.approx(2 / 2**8, rel=0.15)
    assert tests["a", "b", "sr"].holm_p_value == pytest.approx(6 * tests["a", "b", "sr"].p_value)
    assert tests["a", "c", "sr"][3:] == ((0, 0, 0), 1, 1)


def test_runs_are_averaged_first_and_an_unscorable_one_is_zero_without_a_distance():
    blocks = [Block("b", "s", ("x", "y", "z"))]
    results = [TaskScores("b", "x", 1, 1, 1, 2.0), TaskScores("b", "y", 1, 1, 1, 4.0)]
    results += [TaskScores("b", "y"), TaskScores("b", "z")]
    assert summarise(blocks, results).blocks == [("b", 3, 3, 2, 3.0, 0.5, 0.5, 0.5, 0, 0)]


def test_an_incomplete_run_has_no_overall_score_and_no_comparison():
    partial = system(1, 1, 1, 1, 1)[1:]
    assert summarise(BLOCKS, partial).overall is None
    with pytest.raises(InputError, match="short: lacks an attempt"):
        compare(BLOCKS, {"whole": system(1, 1, 1, 1, 1), "short": partial})
    with pytest.raises(InputError, match="ikea/20 has a result"):
        summarise(BLOCKS, [*partial, TaskScores("ikea", "20")])
