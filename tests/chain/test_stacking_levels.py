import hashlib
import itertools
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chain_env
from assembly_suite import InputError
from assembly_suite.pools import open_pool
from assembly_suite.raster import part_colour, srgb
from chain_env.drawing import BENEATH, FRONT
from chain_env.files import read_levels
from chain_env.polycubes import canonical, extent, signature
from chain_env.stacking.drawing import clearest_rotation, shares_shown
from chain_env.stacking.generator import GeneratorOptions, generate, has_slab
from chain_env.stacking.levels import (
    GENERATORS,
    StackingFile,
    benchmark_puzzles,
    level_records,
    manifest_of,
)
from chain_env.stacking.puzzle import assembly_order, order_is_clear, way_is_clear
from tests.chain.helpers import cells, custom, recorded
from tests.recordings import needs_recordings

# Easy and medium puzzles are few, so their whole pools are built. Hard ones are many, and slow.
POOL_SIZES = {"easy": (1000, 100), "medium": (1000, 100), "hard": (150, 15)}
POOL_DIGESTS = {
    "easy": "150a4d90a05147da",
    "medium": "f99ce6010f6ed580",
    "hard": "f9b532d96bc90e4e",
}


def play_reference(env):
    for call in env.reference_calls():
        assert env.call(*call)["status"] == "success"
    return env.metrics()


def test_the_split_of_the_109_levels():
    split = Counter(chain_env.levels().values())
    assert list(split.values()) == [10, 20, 47, 10, 12, 10]
    origins = [record["origin"] for record in level_records().values()]
    assert origins == ["reconstructed"] * 67 + ["generated"] * 10
    assert len({signature(puzzle.pieces) for puzzle in benchmark_puzzles().values()}) == 77


def test_changed_level_data_is_refused():
    with pytest.raises(InputError, match="not the published benchmark"):
        read_levels("stacking.json", "0" * 64)


def test_every_level_can_be_solved_under_the_strictest_rules():
    for difficulty in GENERATORS:
        env = gym.make(f"CHAIN-Stacking-{difficulty}-v1", stable=True, clear_path=True).unwrapped
        resets = [{"level": name} for name in chain_env.levels(env.spec.id)]
        for options in resets + [{"instance": index} for index in range(20)]:
            env.reset(options=options)
            metrics = play_reference(env)
            assert metrics["solved"] and metrics["steps"] == len(env.puzzle.pieces), options


@pytest.mark.parametrize("difficulty", GENERATORS)
def test_pools_are_distinct_pinned_and_apart_from_the_levels(difficulty):
    sizes = dict(zip(("train", "validation"), POOL_SIZES[difficulty], strict=True))
    train, held_out = (list(open_pool(GENERATORS[difficulty], n, 0, s)) for s, n in sizes.items())
    puzzles = [*train, *held_out, *benchmark_puzzles().values()]
    assert len({signature(puzzle.pieces) for puzzle in puzzles}) == sum(sizes.values()) + 77
    digest = hashlib.sha256(repr([(p.box, p.pieces) for p in train + held_out]).encode())
    assert digest.hexdigest()[:16] == POOL_DIGESTS[difficulty]


@settings(max_examples=25)
@given(
    st.sampled_from([(3, 3, 3), (4, 2, 3), (2, 4, 4), (3, 4, 4)]),
    st.sampled_from(["easy", "mid", "hard"]),
    st.integers(0, 999),
)
def test_generated_puzzles_keep_their_mode_and_their_plans_replay(box, mode, seed):
    puzzle, candidate = next(generate(GeneratorOptions(box, mode), seed))
    pieces, manifest = puzzle.pieces, manifest_of(puzzle, mode, candidate)
    assert {
        "easy": all(len(piece) == np.prod(extent(piece)) for piece in pieces),
        "mid": all(1 in extent(piece) and 3 <= len(piece) <= 5 for piece in pieces),
        "hard": len(set(map(canonical, pieces))) == len(pieces),
    }[mode]
    assert (
        manifest["no_2x3_plane"]
        and candidate.visited_nodes >= GeneratorOptions(box, mode).threshold
    )
    assert StackingFile.load(manifest).order_is_clear()
    assert play_reference(custom("Stacking", manifest))["solved"]


@pytest.mark.parametrize("mode", ["easy", "mid", "hard"])
def test_a_box_of_six_a_side(mode):
    puzzle, candidate = next(generate(GeneratorOptions((6, 6, 6), mode), 0))
    assert play_reference(custom("Stacking", manifest_of(puzzle, mode, candidate)))["solved"]


def test_a_size_with_too_few_puzzles_says_so():
    made = generate(GeneratorOptions((2, 2, 2), "mid"), 0)
    with pytest.raises(InputError, match="too few distinct mid puzzles: 1 were found"):
        list(made)


@pytest.mark.parametrize("sides", list(itertools.permutations((1, 2, 3))))
def test_a_slab_is_found_however_it_lies(sides):
    slab = tuple(itertools.product(*map(range, sides)))
    assert has_slab(slab) and not has_slab((*slab[1:], (9, 9, 9)))


def test_the_whole_way_out_is_swept():
    assert not way_is_clear(((0, 0, 0),), "+x", [(2, 0, 0)])
    assert way_is_clear(((0, 0, 0),), "-x", [(2, 0, 0)])
    shell = tuple(cell for cell in itertools.product(range(3), repeat=3) if cell != (1, 1, 1))
    assert assembly_order([shell, ((1, 1, 1),)]) is None


@needs_recordings
def test_the_originals_files_open_and_their_bad_orders_are_noticed():
    for sample in recorded("generator_samples"):
        clear = sample.pop("order_sweeps_clear")
        manifest = StackingFile.load(sample)
        assert manifest.order_is_clear() == clear
        order = assembly_order(manifest.puzzle().solution)
        assert order is None or order_is_clear(manifest.puzzle().solution, order)


def test_no_cube_of_any_level_is_hidden_on_its_card():
    shapes = {
        canonical(piece) for puzzle in benchmark_puzzles().values() for piece in puzzle.pieces
    }
    for shape in map(clearest_rotation, shapes):
        sides = (FRONT,) if 1 in extent(shape) else (FRONT, BENEATH)
        assert np.max([shares_shown(shape, side) for side in sides], axis=0).min() > 0.3


def test_the_image_shows_a_piece_in_the_box_once_it_is_placed():
    env = custom("Stacking", {"box": [2, 1, 1], "pieces": [cells("000")] * 2}, observation="image")

    def blue_pixels(picture):
        return (abs(picture.astype(int) - srgb(part_colour(1))).sum(-1) < 60).sum()

    empty = env.picture()
    image, *_ = env.step(2)
    assert (blue_pixels(empty[:256]), blue_pixels(empty[256:]) > 500) == (0, True)
    assert min(blue_pixels(image[:256, :256]), blue_pixels(image[:256, 256:])) > 500


@pytest.mark.parametrize("size", [(32, 32), (33, 500), (900, 40)])
@pytest.mark.parametrize("level", ["4x4x4_hard_001", "cube_hard_010"])
def test_any_image_size_can_be_drawn(size, level):
    env = gym.make(chain_env.levels()[level], observation="image", image_size=size)
    assert env.reset(options={"level": level})[0] in env.observation_space


@pytest.mark.parametrize(
    ("keywords", "options", "cause"),
    [
        ({}, {"level": "2x2x2_easy_1"}, "Did you mean '2x2x2_easy_001'"),
        ({}, {"level": "4x4x4_hard_001"}, r"max_box=\(4, 4, 5\), max_rotations=24"),
        ({}, {"level": "2x2x2_easy_001", "instance": 0}, "not both"),
        ({}, {"levle": 1}, "Did you mean 'level'"),
        ({"pool_size": 5}, {"instance": 5}, "from 0 to 4"),
        ({"max_pieces": 3}, {}, "max_pieces=13"),
        ({"puzzle": "mine.json"}, {}, "Custom ids only"),
        ({"observation": "pixels"}, {}, "Unknown observation"),
        ({"image_size": 64}, {}, "height, width"),
        ({"stable": "no"}, {}, "True or False"),
        ({"first_gap": True, "stable": True}, {}, "one or the other"),
        ({"split": "test"}, {}, "Unknown split"),
    ],
)
def test_bad_keywords_and_options(keywords, options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("CHAIN-Stacking-easy-v1", **keywords).reset(options=options)


def test_a_batch_takes_a_level_each_and_draws_images():
    names = ["2x2x2_easy_001", "2x3x4_easy_001"]
    batch = gym.make_vec("CHAIN-Stacking-easy-v1", 2, observation="image", image_size=(96, 128))
    single = gym.make("CHAIN-Stacking-easy-v1", observation="image", image_size=(96, 128))
    images, _ = batch.reset(options={"level": names})
    assert np.array_equal(images, [single.reset(options={"level": name})[0] for name in names])
    for bad in ([0], [0.0, 1.0], [0, -1], [0, 10**6], "go"):
        with pytest.raises(ValueError, match="actions must be"):
            batch.step(bad)
