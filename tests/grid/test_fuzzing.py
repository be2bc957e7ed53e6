"""Whatever a user writes in a cell or a recipe gives a clear error, or a cell that plays."""

import copy
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assembly_suite import InputError
from assemblygrid import sample_legal
from assemblygrid.description.blueprint import built_in_recipes, describe
from assemblygrid.description.config import Config
from tests.grid.strategies import extended_cells, make_custom
from tests.yaml_text import as_yaml

WORDS = ["A", "AB", "FINAL", "join_fast", "holder_A", "random", "learning", "line", "2", "1e3", ""]
SCALARS = st.one_of(
    st.integers(-2, 5),
    st.sampled_from(WORDS),
    st.floats(),
    st.integers(),
    st.booleans(),
    st.none(),
    st.text(max_size=4),
)
VALUES = SCALARS | st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=4,
)
KEYWORDS = {
    "config": Config(M=2, N=3, recipe_ids=("alternative_route",)).as_mapping(),
    "recipes": built_in_recipes()["alternative_route"].model_dump(mode="json", by_alias=True),
}


def places(node):
    """Every (container, key) of a document."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def play_or_refuse(keywords):
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            env = make_custom(**keywords)
    except InputError as error:
        return str(error)
    rng = np.random.default_rng(0)
    observations, info = env.reset(seed=0)
    for _ in range(20):
        observations, *_, info = env.step(sample_legal(info["action_mask"], rng))
    assert observations in env.observation_space
    assert env.state() in env.state_space
    json.dumps(env.metrics(), allow_nan=False)
    return None


@pytest.mark.parametrize("keyword", KEYWORDS)
@given(st.randoms(use_true_random=True), VALUES)
@settings(max_examples=100)
def test_any_one_value_is_refused_by_name_or_plays(keyword, rng, value):
    keywords = copy.deepcopy(KEYWORDS)
    container, key = rng.choice(list(places(keywords[keyword])))
    container[key] = value
    refusal = play_or_refuse(keywords)
    assert refusal is None or refusal.startswith(("config: ", "recipe: "))


@given(extended_cells(), st.sampled_from([".json", ".yaml"]), st.sampled_from(["utf-8", "utf-16"]))
@settings(max_examples=15)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_files_say_what_their_mappings_do(tmp_path_factory, keywords, ending, encoding):
    folder, write = tmp_path_factory.mktemp("cell"), {".json": json.dumps, ".yaml": as_yaml}
    documents = [keywords["config"], *keywords["recipes"]]
    paths = [folder / f"{k}{ending}" for k in range(len(documents))]
    for path, document in zip(paths, documents, strict=True):
        path.write_text(write[ending](document), encoding, newline="\r\n")
    from_files = describe(config=paths[0], recipes=paths[1:])
    from_mappings = describe(config=documents[0], recipes=documents[1:])
    assert from_files.config == from_mappings.config
    assert [r.model_dump() for r in from_files.recipes] == [
        r.model_dump() for r in from_mappings.recipes
    ]


@pytest.mark.parametrize("keyword", KEYWORDS)
@given(st.integers(0, 10**4), st.integers(0, 3), st.binary(max_size=3))
@settings(max_examples=40)
def test_a_damaged_file_is_refused_by_name_or_plays(tmp_path_factory, keyword, at, lost, added):
    text = as_yaml(KEYWORDS[keyword]).encode()
    path, at = tmp_path_factory.mktemp("cell") / "damaged.yaml", at % len(text)
    path.write_bytes(text[:at] + added + text[at + lost :])
    refusal = play_or_refuse(KEYWORDS | {keyword: path})
    assert refusal is None or refusal.startswith(str(path))
