import json
from pathlib import Path

import pytest
from PIL import Image

import chain_env
from assembly_suite.recording import read_recording, replay
from tests.chain.helpers import cells, custom
from tests.faults import files_no_larger_than

CONFIGS = Path(__file__).parents[2] / "configs" / "puzzles"


@pytest.mark.parametrize("env_id", dict.fromkeys(chain_env.levels().values()))
def test_the_solver_finishes_every_level_through_the_tools(assembly, env_id):
    assert assembly(f"run {env_id} --policy solver --json run.json")[0] == 0
    episodes = json.loads(Path("run.json").read_text())["episodes"]
    assert [episode["instance"] for episode in episodes] == list(chain_env.levels(env_id))
    for metrics in (episode["metrics"] for episode in episodes):
        assert (metrics["solved"], metrics["refused"]) == (True, 0)
        assert metrics["steps"] == metrics["reference_steps"] <= 60


@pytest.mark.parametrize("family", ["Stacking", "Interlock"])
def test_random_play_is_filmed_and_recorded(assembly, family, monkeypatch):
    monkeypatch.setattr(f"chain_env.{family.lower()}.drawing.FILM_SIZE", (64, 64))
    line = f"run CHAIN-{family}-medium-v1 --policy random --instances 3:5 --recordings kept"
    assert assembly(f"{line} --video a.gif --json run.json")[0] == 0
    with Image.open("a.gif") as video:
        assert video.n_frames > 5
    last = json.loads(Path("run.json").read_text())["episodes"][-1]
    assert replay(read_recording("kept/random/4.jsonl")).unwrapped.metrics() == last["metrics"]
    assert "exists" in assembly(line)[2]


@pytest.mark.parametrize(
    ("what", "family", "name"),
    [("stacking 3x3x3", "Stacking", "3x3x3_hard_002"), ("lock cross", "Interlock", "cross_002")],
)
def test_generated_files_are_checked_analysed_and_solved(assembly, what, family, name):
    assert assembly(f"chain generate {what} --count 2 --out new")[0] == 0
    assert len(list(Path("new").glob("*.png"))) == 2
    assert assembly(f"check new/{name}.json")[1].startswith("Valid")
    assert f"name: {name}" in assembly(f"chain analyse new/{name}.json")[1]
    status, out, _ = assembly(f"chain solve new/{name}.json --video solved.gif")
    env = custom(family, f"new/{name}.json")
    for call in map(json.loads, out.splitlines()):
        env.call(call.pop("tool"), call)
    assert (status, env.metrics()["solved"], Path("solved.gif").exists()) == (0, True, True)
    assert "exists" in assembly(f"chain generate {what} --out new")[2]


def test_the_example_files(assembly):
    assert "packings: 11,520" in assembly("chain analyse", str(CONFIGS / "soma.yaml"))[1]
    assert "level: 1" in assembly("chain analyse", str(CONFIGS / "two_bars.yaml"))[1]


def test_a_used_up_size_keeps_what_it_gave(assembly):
    status, out, error = assembly("chain generate stacking 2x2x2 --difficulty mid --out new")
    assert (status, out.split()) == (2, ["new/2x2x2_mid_001.json"])
    assert "too few distinct" in error


def test_unsolvable_is_said_only_after_a_complete_search(assembly):
    Path("ells.json").write_text(
        json.dumps({"box": [3, 3, 1], "pieces": [cells("000 100 010")] * 3})
    )
    assert assembly("chain solve ells.json")[:2] == (
        1,
        "custom has no solution: the search was complete.\n",
    )
    for level in ("4x4x4_hard_007", "cube_hard_010"):
        status, out, error = assembly(f"chain solve {level} --budget 5")
        assert (status, out, "budget of 5" in error) == (2, "", True)
    assert "not counted" in assembly("chain analyse 4x4x4_hard_001 --budget 50000")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("chain solve 3x3x3_hard_009", "neither a level nor a file. Did you mean"),
        ("chain solve gone.json", "gone.json: cannot be read"),
        ("chain solve 2x2x2_easy_001 --video a.mp4", "must end in .gif"),
        ("chain generate stacking 3x3 --out new", "like 3x4x4"),
        ("chain generate stacking 9x9x9 --out new", "limit of 512"),
        ("chain generate lock knot --out new", "Unknown kind"),
        ("run CHAIN-Stacking-Custom-v1 --policy solver", "pass --puzzle"),
        ("run CHAIN-Stacking-Custom-v1 --policy solver --puzzle gone.json", "cannot be read"),
        ("run CHAIN-Stacking-easy-v1 --policy greedy", "Unknown policy"),
        ("run CHAIN-Stacking-easy-v1 --policy solver --config a.yaml", "--config is not for CHAIN"),
        ("run AssemblyGrid-Flow-easy-v1 --policy random --puzzle a", "--puzzle is not for"),
        (
            "train mappo CHAIN-Stacking-easy-v1 --steps 9 --seed 0 --out a",
            "AssemblyGrid's ids only",
        ),
    ],
)
def test_mistakes_give_one_message(assembly, line, cause):
    status, _, error = assembly(line)
    assert status == 2 and cause in error


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"peices": 1}, "Did you mean 'pieces'"),
        ({"version": 2}, "version"),
        ({"signature": "0" * 40}, "not that of the pieces"),
        ({"solution": {"0": cells("000 100")}}, "solution: must give"),
        ({"solution": {"0": cells("000 100"), "1": cells("000 010")}}, "solution: Pieces 0 and 1"),
        ({"solution": {"0": cells("000 100"), "1": cells("001 101")}}, "outside the box"),
        ({"pieces": [cells("000 100 200"), cells("000")]}, "does not fit into 2x2x1"),
    ],
)
def test_a_faulty_file_is_named(assembly, change, cause):
    puzzle = {"box": [2, 2, 1], "pieces": [cells("000 100")] * 2} | change
    Path("mine.json").write_text(json.dumps(puzzle))
    status, _, error = assembly("check mine.json")
    assert status == 2 and "mine.json" in error and cause in error


def test_a_replay_notices_that_the_puzzle_was_edited(assembly):
    puzzle = {"box": [2, 2, 1], "pieces": [cells("000 100")] * 2}
    Path("mine.json").write_text(json.dumps(puzzle))
    chain_env.Recorder(custom("Stacking", "mine.json"), "a.jsonl").call("fly")
    Path("mine.json").write_text(json.dumps(puzzle | {"box": [4, 1, 1]}))
    assert "another task" in assembly("view a.jsonl")[2]


def test_a_lock_too_large_to_play_can_still_be_analysed(assembly):
    Path("long.json").write_text(
        json.dumps({"pieces": [[[x, y, 0] for x in range(33)] for y in (0, 1)]})
    )
    assert "long.json: is over the limit for play" in assembly("check long.json")[2]
    assert "level: 1" in assembly("chain analyse long.json")[1]


@pytest.mark.parametrize("family", ["Stacking", "Interlock"])
def test_an_own_puzzle_has_no_validation_split(family):
    with pytest.raises(ValueError, match="no pool to size or split"):
        custom(family, "mine.json", split="validation")
    with pytest.raises(ValueError, match="no pool to size or split"):
        custom(family, None, split="validation")


def test_a_name_cannot_control_the_terminal(assembly):
    lock = {"name": "a\x1b[2J", "pieces": [cells("000"), cells("100")]}
    Path("mine.json").write_text(json.dumps(lock))
    assert r"name: a\x1b[2J" in assembly("chain analyse mine.json")[1]


def test_a_full_disk_leaves_a_puzzle_with_its_own_picture(assembly):
    line = "chain generate stacking 3x3x3 --count 1 --out new --overwrite"
    assembly(line)
    before = {path: path.read_bytes() for path in Path("new").iterdir()}
    with files_no_larger_than(5000):
        status, _, error = assembly(f"{line} --seed 1")
    assert (status, "cannot be written" in error) == (2, True)
    assert {path: path.read_bytes() for path in Path("new").iterdir()} == before
