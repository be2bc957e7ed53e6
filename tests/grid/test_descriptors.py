from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assemblygrid.analysis.descriptors import LowerBounds, Structure
from assemblygrid.description.blueprint import built_in_recipes, describe
from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe
from tests.grid.staging import operation, recipe

# Operations, critical path, largest kappa, share with kappa > 1; flow time, robot time, batch.
OFFICIAL = {
    "flow-easy": (1, 2, 1, 0, 6, 6, 9),
    "flow-medium": (3, 7, 1, 0, 11, 11, 11),
    "flow-hard": (5, 12, 1, 0, 16, 16, 16),
    "coalition-easy": (1, 4, 2, 1, 8, 14, 14),
    "coalition-medium": (2, 7, 2, 1, 11, 20, 20),
    "coalition-hard": (2, 8, 4, 1, 12, 34, 22),
    "concurrency-easy": (3, 7, 2, 1 / 3, 11, 20, 20),
    "concurrency-medium": (3, 7, 2, 1 / 3, 11, 20, 20),
    "concurrency-hard": (3, 7, 2, 1 / 3, 11, 20, 13),
}


@pytest.mark.parametrize("scenario", OFFICIAL)
def test_the_official_scenarios_have_the_authors_figures(scenario):
    blueprint = describe(scenario)
    shape = Structure.of(blueprint.recipes[0])
    bounds = LowerBounds.of(blueprint.recipes[0], blueprint.config)
    assert OFFICIAL[scenario] == (
        *(shape.operations, shape.critical_path, shape.largest_kappa, shape.cooperative_share),
        *(bounds.flow_time, bounds.robot_time, bounds.batch),
    )
    assert (shape.alternative_groups, shape.parallel_width_proxy) == (0, 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("flow_serial_5", (5, 1, 0, 0)),
        ("parallel_branch", (2, 2, 1, 0)),
        ("alternative_route", (2, 2, 0, 1)),
    ],
)
def test_depth_width_joins_and_groups(name, expected):
    shape = Structure.of(built_in_recipes()[name])
    assert (shape.depth, shape.widest_antichain, shape.joins, shape.alternative_groups) == expected


@given(st.sets(st.sampled_from(list(combinations("abcdefg", 2)))))
def test_the_widest_antichain_is_the_widest_of_all(edges):
    steps = [operation(b, predecessors=[a for a, to in edges if to == b]) for b in "abcdefg"]
    own = Recipe.load(recipe(*steps))
    assert Structure.of(own).widest_antichain == max(map(len, nx.antichains(own.precedence)))


def test_only_the_cheaper_rival_counts_and_capacity_shares_a_resource():
    own = recipe(
        operation("slow", output="P", duration=9, resources=["oven", "jig"]),
        operation("fast", output="P", kappa=2, duration=3, resources=["oven"]),
        operation("end", "P", duration=4, resources=["oven"], predecessor_any=[["slow", "fast"]]),
    )
    config = Config.load({"batch_Z": 5, "resource_capacities": {"oven": 2}})
    bounds = LowerBounds.of(Recipe.load(own), config)
    assert bounds.robot_time == 2 + 2 * 3 + 4 + 2
    assert bounds.batch_by_resource == {"jig": 0, "oven": 18}  # 5 × (3 + 4) / 2, rounded up
