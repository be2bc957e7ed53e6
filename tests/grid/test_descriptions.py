"""Recipes and settings: what is refused, and with what words."""

import json

import gymnasium as gym
import numpy as np
import pytest

from assembly_suite import InputError
from assemblygrid import profile_config, sample_legal
from assemblygrid.description.blueprint import built_in_recipes, describe
from assemblygrid.description.config import instance_identity
from assemblygrid.description.recipe import critical_path
from assemblygrid.description.scenarios import SCENARIOS
from tests.grid.staging import operation, recipe
from tests.grid.strategies import make_custom

END = operation("end")
LOOP = [operation("a", "A", "P", predecessors=["b"]), operation("b", "P", predecessor_any=[["a"]])]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (recipe(END, raw_token=["A"]), "Unknown key 'raw_token'. Did you mean 'raw_tokens'?"),
        (recipe(END | {"kapa": 1}), "operations[0]: Unknown key 'kapa'. Did you mean 'kappa'?"),
        ({"id": "x", "raw_tokens": ["A"], "operations": [END]}, "final_token: is missing"),
        (recipe(END, schema="v2"), "schema: Input should be 'assemblygrid-recipe-v1'"),
        (recipe(END, id=""), "id: String should have at least 1"),
        (recipe(END, id=7), "id: Input should be a valid string"),
        (recipe(), "operations: List should have at least 1"),
        (recipe(END | {"inputs": "A"}), "operations[0].inputs: Input should be a valid list"),
        (recipe(END | {"kappa": 2.0}), "kappa: Input should be a valid integer"),
        (recipe(END | {"duration": True}), "duration: Input should be a valid integer"),
        (recipe(END | {"duration": 0}), "duration: Input should be greater than or equal to 1"),
        (recipe(END | {"kappa": 5}), "kappa: Input should be less than or equal to 4"),
        (recipe(END | {"kappa": 3, "kappa_max": 2}), "kappa_max is 2, below kappa"),
        (recipe(END | {"roles": ["a", "b"]}), "roles has 2 names for a team of up to 1"),
        (recipe(END | {"productive_weight": float("nan")}), "finite number"),
        (recipe(END, raw="AA"), "the raw token 'A' is used 2 times"),
        (recipe(END, operation("end:2")), "'end:2' can be taken for 'end'"),
        (recipe(END, END), "the operation id 'end' is used 2 times"),
        (recipe(END | {"predecessors": ["ned"]}), "predecessor of operation 'end': 'ned'"),
        (recipe(END | {"predecessor_any": [[]]}), "predecessor_any[0]: List should have at least"),
        (recipe(END | {"inputs": ["Z"]}), "input of operation 'end': 'Z'"),
        (recipe(END | {"role_inputs": {"r": "B"}}), "Add that token to inputs"),
        (recipe(END | {"roles": ["a"], "role_inputs": {"b": "A"}}), "role in role_inputs 'b'"),
        (recipe(END, final_token="A"), "final_token 'A' is raw"),
        (recipe(END, final_token="Z"), "final_token 'Z' is never produced"),
        (recipe(END, operation("more", ["FINAL"], "X")), "'FINAL' is consumed by 'more'"),
        (recipe(*LOOP), "predecessors form a cycle: a -> b -> a"),
        (recipe(*(operation(f"s{k}") for k in range(61))), "at most 60"),
        (recipe(END, raw=["A", *map(str, range(59))]), "has 61 tokens; the limit is 60"),
        (
            recipe(
                operation("a", "A", "P"),
                END | {"predecessor_any": [["a"]], "predecessor_any_inclusive": [["a"]]},
            ),
            "an exclusive and an inclusive group",
        ),
        (
            recipe(operation("a", "A", "P"), END | {"predecessor_any_inclusive": [["a"]]}),
            "Set allow_inclusive_or_extension to true",
        ),
        (7, "expected keys with values"),
    ],
)
def test_a_bad_recipe_is_refused(document, message):
    with pytest.raises(InputError) as caught:
        make_custom(recipes=[document])
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"horizon": 10}, "Unknown key 'horizon'. Did you mean 'horizon_T'?"),
        ({"m": 3}, "Did you mean 'M'?"),
        ({"M": 0}, "M: Input should be greater than or equal to 1"),
        ({"N": 65}, "N: Input should be less than or equal to 64"),
        ({"M": True}, "M: must be a number"),
        ({"M": 2.5}, "M: Input should be a valid integer"),
        ({"max_wip": 10**9}, "max_wip: Input should be less than or equal to 1024"),
        ({"cell_spacing": float("inf")}, "finite number"),
        ({"recipe_ids": []}, "recipe_ids: List should have at least 1"),
        ({"recipe_ids": ["pair_asembly"]}, "Did you mean 'pair_assembly'?"),
        ({"topology": "line"}, "'final_assembly' of 'standard_ab' needs 4 robots"),
        ({"cooperation_radius": 2}, "cooperation_radius: Input should be 1"),
        ({"product_mass_min": 3}, "product_mass_min is above product_mass_max"),
        ({"geometry_variant": "motion-off"}, "Unknown geometry_variant of abstract-v1"),
        (
            {"profile_enforced": True, "cell_spacing": 2},
            "cell_spacing is 2.0, but abstract-v1 has 1.0",
        ),
        (profile_config("ur10-demo-v1") | {"official_result": True}, "official_result needs"),
        ({"robot_failure_prob": 1.1}, "robot_failure_prob: Input should be less than or equal"),
        ({"duration_noise": -0.1}, "duration_noise: Input should be greater than or equal to 0"),
        ({"skill_mode": "learn"}, "skill_mode: Input should be 'disabled', 'required' or"),
        ({"robot_model_assignment": "mixed"}, "'homogeneous', 'round_robin' or 'random'"),
        ("absent.yaml", "absent.yaml: cannot be read"),
    ],
)
def test_bad_settings_are_refused(config, message):
    with pytest.raises(InputError) as caught:
        make_custom(config=config)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"observation": "compakt"}, "Did you mean 'compact'"),
        ({"reward": "sparse"}, "Unknown reward"),
        ({"pick_order": "EDD"}, "Did you mean 'edd'"),
        ({"config": {"M": 2}}, "Official ids are fixed"),
    ],
)
def test_bad_keywords_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        gym.make("AssemblyGrid-Flow-easy-v1", **keywords)


@pytest.mark.parametrize("enforced", [False, True])
@pytest.mark.parametrize(
    ("profile", "variant"),
    [("abstract-v1", "conflict-high"), ("ur10-demo-v1", None), ("ur10-case-v1", "conflict-low")],
)
def test_a_named_geometry_gives_its_values(profile, variant, enforced):
    named = {"geometry_profile": profile, "geometry_variant": variant, "profile_enforced": enforced}
    env, in_full = make_custom(config=named), profile_config(profile, variant)
    assert env.batch.blueprint.config == describe(config=in_full | named).config
    assert env.batch.cell.conflict_radius == in_full["workspace_conflict_radius"] != 0.25


def test_a_cells_own_values_outrank_those_of_its_geometry():
    config = describe(config={"geometry_profile": "ur10-demo-v1", "cell_spacing": 1.0}).config
    assert (config.cell_spacing, config.robot_models[0].name) == (1.0, "ur10")


def test_a_stored_cell_that_only_named_its_geometry_keeps_its_values():
    """Earlier releases stored such a cell with the name beside the default values."""
    stored = describe().config.as_mapping() | {"geometry_profile": "ur10-demo-v1"}
    assert describe(config=stored).config.as_mapping() == stored


def test_names_that_have_no_effect_warn():
    with pytest.warns(UserWarning, match="'ovn', which no operation uses"):
        describe(
            config={"resource_capacities": {"ovn": 2}},
            recipes=recipe(END | {"resources": ["oven"]}),
        )
    with pytest.warns(UserWarning, match="'cutter', which is not one of its roles"):
        describe(recipes=recipe(END | {"role_tools": {"cutter": ["saw"]}}))
    with pytest.warns(UserWarning, match="so 'trial' is never made"):
        describe(config={"recipe_ids": ["pair_assembly"]}, recipes=recipe(END))


def test_files_are_read_and_named_in_errors(tmp_path):
    (tmp_path / "cell.yaml").write_text("M: 2\nN: 3\n")
    (tmp_path / "recipe.json").write_text(json.dumps(recipe(END)))
    env = make_custom(config=tmp_path / "cell.yaml", recipes=str(tmp_path / "recipe.json"))
    assert (env.action_space.shape, env.batch.blueprint.config.recipe_ids) == ((6,), ("trial",))
    (tmp_path / "cell.yaml").write_text("M: two\n")
    with pytest.raises(InputError, match=r"cell\.yaml: M: .*'two'"):
        make_custom(config=tmp_path / "cell.yaml")


def test_a_recipe_replaces_the_built_in_one_of_its_id_in_that_env_alone():
    config = {"recipe_ids": ["pair_assembly"]}
    own = describe(config=config, recipes=recipe(END, id="pair_assembly"))
    assert [own.recipes[0].raw_tokens, describe(config=config).recipes[0].raw_tokens] == [
        ("A",),
        ("A", "B"),
    ]


def test_two_recipes_cannot_share_an_id():
    assert describe(recipes=[recipe(END), recipe(END)]).config.recipe_ids == ("trial",)
    with pytest.raises(InputError, match="another recipe is 'trial' too"):
        describe(recipes=[recipe(END), recipe(END | {"duration": 9})])


def test_numpy_numbers_are_numbers():
    config = describe(config={"M": np.int64(3), "due_slack": np.float32(2)}).config
    assert (config.M, config.due_slack) == (3, 2.0)


@pytest.mark.parametrize(
    "config",
    [
        {"M": 1, "N": 1},
        {"M": 64, "N": 2, "max_wip": 40},
        {"max_wip": 0},
        {"shelf_cap": 0},
        {"shelf_cap": 10**9, "shelf_replenish_interval": 1},
        {"pick_duration": -(10**9), "deliver_duration": 10**9, "due_slack": 10**4},
        {"robot_models": [{"speed": 0, "joint_speed": 0}], "retreat_fraction": 10**4},
        {"robot_models": [{"reach_radius": 1e-300}]},
        {"cell_spacing": 1e-300, "role_target_offset": 0},
        {"cell_spacing": 10**4, "robot_models": [{"reach_radius": 10**4}]},
        {"duration_noise": 10**4, "pick_duration": 10**9},
        {"robot_failure_prob": 1, "repair_duration": 10**9, "stockout_prob": 1},
        {"formation_timeout": 10**9, "commitment_horizon": 10**9},
    ],
)
def test_extreme_settings_play(config):
    env, rng = (
        make_custom(config={"recipe_ids": ["flow_serial_3"]} | config),
        np.random.default_rng(0),
    )
    _, info = env.reset(seed=0)
    for _ in range(60):
        observations, *_, info = env.step(sample_legal(info["action_mask"], rng))
    assert observations in env.observation_space
    assert env.state() in env.state_space
    json.dumps(env.metrics(), allow_nan=False)


def test_critical_paths():
    expected = [2, 7, 12, 4, 7, 8, 7, 7, 8, 4]
    assert [critical_path(each) for each in built_in_recipes().values()] == expected


@pytest.mark.parametrize(
    ("scenario", "instance", "identity"),
    [
        ("flow-easy", 0, "b87822087ece44957a53d8a1e973373f9083eaa835aeade0b1daae99d482c10d"),
        ("coalition-hard", 0, "52fa73667ae777aa55dd371a9a5b8208d0a8391aad3a38b4dcd9e8938e23df34"),
        ("concurrency-hard", 4, "5aad91c2f710b54a537d3e00a8b381c5ca475fc6f3642c79fb01cd7597973cab"),
    ],
)
def test_identities_are_those_of_the_authors_catalogue(scenario, instance, identity):
    assert instance_identity(describe(scenario).config, 10_000 + instance) == identity


def test_official_sizes():
    envs = [
        gym.make(f"AssemblyGrid-{name.capitalize()}-v1", observation="compact").unwrapped
        for name in SCENARIOS
    ]
    assert [env.state_space.shape[0] for env in envs] == [
        425,
        681,
        1208,
        640,
        656,
        941,
        624,
        696,
        1158,
    ]
    assert {env.observation_space.shape[1] for env in envs} == {425}
    assert max(env.batch.worlds.nbytes + env.batch.flow_times.nbytes for env in envs) < 100_000
