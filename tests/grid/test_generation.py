import hashlib
import json
from itertools import combinations

import gymnasium as gym
import pytest

from assembly_suite import InputError
from assemblygrid import generate_cell
from assemblygrid.actions import OPERATION_SLOTS, PICK_SLOTS
from assemblygrid.analysis.verdict import judge_cell
from assemblygrid.description.blueprint import describe
from tests.grid.solo import Builder

SPLITS = ("train", "validation", "test")


def structure(recipe, token="FINAL"):
    """Read back from the recipe itself, without names, durations or the order of branches."""
    makers = [step for step in recipe["operations"] if step["output"] == token]
    teams = sorted((step["kappa"], step["kappa_max"]) for step in makers)
    parts = sorted(structure(recipe, part) for step in makers[:1] for part in step["inputs"])
    return tuple(teams), tuple(parts)


def test_no_version_changes_the_cells():
    cells = [
        generate_cell(k, split, seed) for split in SPLITS for seed in (0, 7) for k in range(20)
    ]
    digest = hashlib.sha256(json.dumps(cells, sort_keys=True).encode()).hexdigest()
    assert digest == "8e10c9cb7741c6cacda71a5229b85c92809bcbb79ae675345b722c1b7f365b62"


def test_splits_share_no_grid_size_and_no_structure_under_any_seed():
    cells = [[generate_cell(k, split, seed=k % 3) for k in range(200)] for split in SPLITS]
    sizes = [{(cell["config"]["M"], cell["config"]["N"]) for cell in own} for own in cells]
    structures = [{structure(cell["recipes"][0]) for cell in own} for own in cells]
    assert list(map(len, sizes)) == [25, 9, 8]
    assert min(map(len, structures)) > 120
    for sets in (sizes, structures):
        assert not any(a & b for a, b in combinations(sets, 2))


@pytest.mark.parametrize("split", SPLITS)
def test_play_finishes_every_route_of_a_generated_recipe_in_any_generated_layout(split):
    for index in range(12):
        config = generate_cell(index, SPLITS[index % 3])["config"]
        (recipe,) = generate_cell(index, split)["recipes"]
        verdict = judge_cell(describe(config=config, recipes=recipe))
        assert (verdict.obstacles, verdict.warnings) == ([], [])
        assert finishes(config, recipe, index)


def finishes(config, recipe, seed):
    outputs = dict.fromkeys(step["output"] for step in recipe["operations"])
    makers = [[step for step in recipe["operations"] if step["output"] == t] for t in outputs]
    routes = {
        tuple(own[end]["id"] for own in makers): [own[end] for own in makers] for end in (0, -1)
    }
    return all(Builder(config, recipe, seed).finish(route) for route in routes.values())


def test_no_robot_can_run_out_of_slots():
    """A helper's 4 straight and 4 diagonal neighbours may each hold a part that needs help."""
    around_a_helper = {1: 0, 2: 4 * 1 + 4 * 1, 3: 4 * 4 + 4 * 2, 4: 4 * 2 + 4 * 1}
    for index in range(300):
        cell = generate_cell(index)
        (recipe,) = cell["recipes"]
        assert cell["config"]["max_wip"] * len(recipe["raw_tokens"]) <= PICK_SLOTS
        for token in {token for step in recipe["operations"] for token in step["inputs"]}:
            users = [step for step in recipe["operations"] if token in step["inputs"]]
            sizes = [k for step in users for k in range(step["kappa"], step["kappa_max"] + 1)]
            assert sum(around_a_helper[k] for k in sizes) <= OPERATION_SLOTS


def test_a_cell_goes_straight_into_gymnasium():
    cell = generate_cell(3, "test")
    observations, _ = gym.make("AssemblyGrid-Custom-v1", **cell).reset(seed=0)
    assert len(observations) == cell["config"]["M"] * cell["config"]["N"]


@pytest.mark.parametrize("arguments", [(-1,), (0, "tset"), (0, "test", 1.5), (10**200,)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        generate_cell(*arguments)
