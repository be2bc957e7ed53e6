"""`assembly run`, `list` and `check`."""

import json
from pathlib import Path

import jsonschema
import pytest
from PIL import Image

from assembly_suite import environment_ids
from tests.recordings import GRID_RECORDINGS, needs_recordings

ID = "AssemblyGrid-Flow-easy-v1"
CONFIGS = Path(__file__).parents[2] / "configs"
GREEDY = f"run {ID} --policy greedy"


def test_list_has_a_line_for_each_id(assembly):
    assert [line.split()[0] for line in assembly("list")[1].splitlines()] == environment_ids()


@pytest.mark.parametrize("path", sorted(CONFIGS.rglob("*.yaml")), ids=lambda path: path.name)
def test_check_knows_every_kind_of_file(assembly, path):
    kinds = {"cells": "cell", "recipes": "recipe", "campaigns": "campaign", "training": "training"}
    kinds["puzzles"] = "stacking" if path.stem == "soma" else "lock"
    recipes = [f"--recipe={recipe}" for recipe in (CONFIGS / "recipes").iterdir()]
    status, out, _ = assembly("check", str(path), *(recipes if path.parent.name == "cells" else []))
    assert (status, out.startswith(f"Valid {kinds[path.parent.name]}")) == (0, True)


def test_the_table_and_the_json_give_the_papers_score(assembly, tmp_path):
    status, out, _ = assembly(f"{GREEDY} --policy parallel_aware --json new/scores.json")
    assert status == 0
    assert "21.20 ± 0.23" in out
    assert "21.28 ± 0.24" in out
    document = json.loads((tmp_path / "new/scores.json").read_text())
    assert (document["format"], document["version"]) == ("assembly-run", 1)
    assert [episode["instance"] for episode in document["episodes"]] == [*range(1000, 1050)] * 2
    assert [episode["metrics"]["delivered"] for episode in document["episodes"][:3]] == [21, 20, 22]


def test_no_other_instance_enters_a_test_score(assembly, tmp_path):
    out = assembly(f"{GREEDY} --instances 990:1003 --json scores.json")[1]
    test, training = out.split(f"{ID}, 10 training instances")
    assert "3 of the 50 test instances" in test
    assert "21.00 ± 2.48" in test  # of 21, 20 and 22
    assert "greedy" in training
    document = json.loads((tmp_path / "scores.json").read_text())
    own = document["policies"]["greedy"]
    assert (own["split"], list(own["other_splits"])) == ("test", ["train"])
    assert own["summary"]["delivered"]["mean"] == 21
    assert [episode["split"] for episode in document["episodes"]] == ["train"] * 10 + ["test"] * 3


def read_records(assembly, folder, options):
    assembly(f"run {ID} --instances 0:2 --records records.jsonl {options}")
    return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]


def test_records_name_the_instance_and_the_method(assembly, tmp_path):
    first, _ = read_records(assembly, tmp_path, "--policy centralized")
    assert first["instance"]["id"] == "ag32-flow-easy-s00"
    assert first["instance"]["sha256"].startswith("b87822087ece")
    assert first["method"]["name"] == "centralized_greedy"
    assert first["seeds"] == {"generation": 10000, "execution": 20000, "algorithm": None}


def test_records_own_up_to_a_changed_pick_order(assembly, tmp_path):
    method = read_records(assembly, tmp_path, "--policy parallel_aware --pick-order edd")[0][
        "method"
    ]
    assert (method["name"], method["execution_information"]) == ("parallel_aware+edd", "global")


@needs_recordings
def test_records_follow_the_authors_schema(assembly, tmp_path):
    schema = json.loads((GRID_RECORDINGS / "schemas" / "result-v1.schema.json").read_text())
    records = read_records(
        assembly, tmp_path, "--policy random --policy geometry_aware --policy spt"
    )
    assert len(records) == 6
    for record in records:
        jsonschema.validate(record, schema)


def test_a_custom_cell_is_filmed(assembly, tmp_path):
    (tmp_path / "cell.yaml").write_text("{M: 2, N: 3, horizon_T: 30, recipe_ids: [pair_assembly]}")
    assert (
        assembly("run AssemblyGrid-Custom-v1 --config cell.yaml --policy greedy --video a.gif")[0]
        == 0
    )
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames == 31


def test_a_policy_is_found_in_the_working_folder(assembly, tmp_path):
    (tmp_path / "my_rules.py").write_text(
        "def idle(observations, masks): return [0] * len(masks)\n"
        "def wild(observations, masks): return [200] * len(masks)\n"
    )
    status, out, _ = assembly(f"run {ID} --policy my_rules:idle --instances validation")
    assert (status, out.splitlines()[-1].split()[:2]) == (0, ["my_rules:idle", "0.00"])
    status, _, error = assembly(f"run {ID} --policy my_rules:wild")
    assert status == 2
    assert "my_rules:wild returned a bad joint action" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run AssemblyGrid-Flow-esy-v1 --policy greedy", f"Did you mean '{ID}'?"),
        (f"run {ID} --policy gredy", "Did you mean 'greedy'?"),
        (f"run {ID} --policy nowhere:act", "No module 'nowhere'"),
        (f"run {ID} --policy json:act", "has no function 'act'"),
        (f"run {ID} --policy my/rule.py:act", "is not module:function"),
        (f"{GREEDY} --instances 5:5", "A:B with A below B"),
        (f"{GREEDY} --instances 0:99999999999", "from 1 to 100,000 instances"),
        (f"{GREEDY} --seed -1", "seed must be"),
        (f"{GREEDY} --json kept.json", "kept.json: exists"),
        (f"{GREEDY} --json kept.json/inner.json", "is not a folder"),
        (f"{GREEDY} --json . --overwrite", "is not a plain file"),
        (f"{GREEDY} --json a.json --records a.json", "a file of their own"),
        (f"{GREEDY} --video a.mp4", "must end in .gif"),
        (f"{GREEDY} --config kept.json", "Official ids are fixed"),
        ("run AssemblyGrid-Custom-v1 --policy greedy --records r.jsonl", "official scenarios only"),
        ("check kept.json", "kept.json: Unknown key 'max_wipp'. Did you mean 'max_wip'?"),
    ],
)
def test_a_mistake_gives_one_message_and_loses_nothing(assembly, tmp_path, line, message):
    (tmp_path / "kept.json").write_text('{"max_wipp": 3}')
    status, out, error = assembly(line)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "kept.json": '{"max_wipp": 3}'
    }
