"""`assembly check` on recipes and cells."""

import json
import re
from pathlib import Path

import pytest
import trimesh

from tests.grid.staging import operation, recipe

BRACKET = str(Path(__file__).parents[2] / "configs/recipes/bracket.yaml")
FRAME = BRACKET.replace("bracket.yaml", "frame.yaml")
STORED = Path(__file__).parents[1] / "formats" / "stored"
TWICE = recipe(operation("cut", output="P"), operation("end", "AP", kappa=2))


@pytest.fixture
def write(tmp_path):
    return lambda name, document: (tmp_path / name).write_text(json.dumps(document))


def test_a_cell_shows_its_recipe_its_figures_and_what_is_not_decided(assembly, write):
    write("cell.json", {"M": 4, "N": 6})
    status, out, _ = assembly("check cell.json --recipe", BRACKET)
    figures = dict(re.findall(r"^  (\w.*?) +([\d.]+)$", out, re.MULTILINE))
    assert status == 0
    assert "FINAL <- bolt: team of 2-3, 4 ticks; after drill or punch; holds jig" in out
    assert out.count("plate (raw)") == 2
    assert figures.items() >= {
        ("WIP per robot", "0.25"),
        ("spacing to reach", "0.667"),
        ("conflict radius to spacing", "0.25"),
        ("critical path", "6"),
        ("flow time", "10"),
        ("robot time of a product", "18"),
        ("batch of 30", "23"),
        ("batch of 30, by jig", "120"),
    }
    assert "Not decided: whether items can get past one another" in out


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (TWICE, "'trial' cannot be finished. 'end' needs 'A'"),
        ({"M": 1}, "'standard_ab' cannot be finished. 'final_assembly' needs 4 robots"),
        ({"cell": {"M": 1}, "gamma": 0.9}, "'standard_ab' cannot be finished."),
    ],
)
def test_an_obstacle_is_an_error_that_names_the_file(assembly, write, document, reason):
    write("mine.json", document)
    status, out, error = assembly("check mine.json")
    assert (status, "No obstacle" in out) == (2, False)
    assert error.startswith(f"error: mine.json: {reason}")


def test_tools_and_extensions_are_judged_and_named(assembly, write):
    models = {"robot_models": [{}, {"tools": ["torch"]}], "robot_model_assignment": "round_robin"}
    write("cell.json", models)
    status, out, error = assembly("check cell.json --recipe", FRAME)
    assert (status, "'inspector' needs 'camera', and no robot has that" in error) == (2, True)
    assert "Not official: a custom cell, with the extensions robot_models, robot_model_" in out


def test_a_cell_without_its_recipe_says_how_to_give_it(assembly, write):
    write("cell.json", {"recipe_ids": ["hinge"]})
    assert "Give one of your own with --recipe" in assembly("check cell.json")[2]


def test_only_a_cell_takes_recipes(assembly):
    assert "Drop --recipe" in assembly("check", BRACKET, "--recipe", FRAME)[2]


def test_odd_names_and_circles_are_drawn_as_text(assembly, write, tmp_path):
    odd = "[red]$\\x$\x1b零"
    steps = operation(odd, "AQ", "P", kappa=2), operation("b", "P", "Q"), operation("end", "Q")
    write("mine.json", recipe(*steps, operation("aside", [], "R", predecessors=["b"])))
    status, out, error = assembly("check mine.json --graph mine.svg")
    assert (status, "wait in a circle" in error) == (2, True)
    assert "P <- [red]$\\x$\\x1b零" in out
    assert "Q <- b (as above)" in out
    assert "R <- aside" in out
    assert "aside" in (tmp_path / "mine.svg").read_text()


@pytest.mark.parametrize(
    ("document", "message"),
    [({"recipe_ids": ["standard_ab", "pair_assembly"]}, "several"), ({"gamma": 0.9}, "no graph")],
)
def test_a_graph_needs_one_recipe(assembly, write, document, message):
    write("mine.json", document)
    assert message in assembly("check mine.json --graph mine.png")[2]


@pytest.mark.parametrize(
    ("document", "meant"),
    [
        ({"learning_rat": 0.01}, "learning_rate"),
        ({"Gamma": 0.9, "num_env": 4}, "gamma"),
        ({"replay_rollout": 4}, "replay_rollouts"),
        ({"algorithm": ["mappo"], "scenario": [], "seed": [0], "step": 9}, "algorithms"),
        ({"raw_token": ["A"], "operation": [], "finaltoken": "B"}, "raw_tokens"),
        ({"max_wipp": 3}, "max_wip"),
        ({"M": 4, "N": 5, "recipes": ["pair_assembly"]}, "recipe_ids"),
        ({"peices": []}, "pieces"),
        ({"bxo": [1, 1, 2], "pieces": []}, "box"),
        ({"prats": []}, "parts"),
        ({"pose": {}}, "poses"),
    ],
)
def test_misspelt_keys_still_tell_the_kind_of_file(assembly, write, document, meant):
    write("mine.json", document)
    status, _, error = assembly("check mine.json")
    assert (status, f"Did you mean {meant!r}?" in error) == (2, True)


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"xyzzy": 1}, "No key is one of a cell, a recipe"),
        ([1, 2], "has no keys with values"),
        ({"format": "assembly-training-result", "seed": 0}, "is an output"),
    ],
)
def test_a_file_of_no_kind_is_not_taken_for_a_cell(assembly, write, document, said):
    write("mine.json", document)
    status, _, error = assembly("check mine.json")
    assert (status, said in error) == (2, True)


def test_merge_keys_give_a_cell_two_robot_models(assembly, tmp_path):
    models = "robot_models:\n  - &a {name: a, speed: 2}\n  - {<<: *a, name: b}\n"
    (tmp_path / "cell.yaml").write_text(f"robot_model_assignment: round_robin\n{models}")
    assert "{'name': 'b', 'speed': 2.0}" in assembly("check cell.yaml")[1]


def test_a_folder_and_a_mesh_file_are_checked_as_objects(assembly, tmp_path):
    assert "2 parts" in assembly("check", str(STORED / "lamp"), "--picture", "lamp.png")[1]
    assert (tmp_path / "lamp.png").read_bytes().startswith(b"\x89PNG")
    boxes = [trimesh.creation.box(bounds=[[0, 0, z], [1, 1, z + 1]]) for z in range(3)]
    trimesh.Scene(boxes).export(tmp_path / "tower.GLB", "glb")
    assert "3 parts" in assembly("check tower.GLB")[1]


def test_a_package_and_a_pose_file_are_known(assembly):
    assert "Valid object" in assembly("check", str(STORED / "package/benchmark.json"))[1]
    assert "Valid pose file, for 2 parts" in assembly("check", str(STORED / "lamp.poses.json"))[1]


def test_only_an_object_has_a_picture(assembly):
    assert "Drop --picture" in assembly("check", BRACKET, "--picture", "a.png")[2]
