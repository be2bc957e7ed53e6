"""A folder of episodes is paid for once, and keeps working wherever it is moved."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import gymnasium as gym
import pytest

from assembly_suite import writing
from chain_env import Recorder
from tests.agents.endpoint import says
from tests.agents.helpers import AGENT, MODEL, STACKING, WORLD, figures, recordings, slab
from tests.world.shapes import BRACKET, write_parts

pytest.importorskip("inspect_ai")

SLAB = [[x, y, 0] for x in (0, 1) for y in (0, 1)]
SOLVING = says(None, slab(0, 1), slab(1, 2))
OWN = f"agent CHAIN-Stacking-Custom-v1 --puzzle box.json {MODEL} --keyword image_size=[64,64]"


def write_box(path="box.json", pieces=2):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"box": [2, 2, pieces], "pieces": [SLAB] * pieces}))


def command(line, first="pass"):
    program = f"{first}; from assembly_cli.main import main; main()"
    return subprocess.run(
        [sys.executable, "-c", program, *line.split()], capture_output=True, text=True
    )


def test_a_second_command_on_a_folder_is_refused(assembly, endpoint):
    seconds = []
    endpoint.script = [lambda: seconds.append(command(AGENT)) or dict(SOLVING)]
    assert assembly(AGENT)[0] == 0
    assert seconds[0].returncode == 2 and "another command" in seconds[0].stderr
    assert len(endpoint.requests) == len(recordings("run")) == 1


def test_an_edited_puzzle_does_not_keep_its_old_episode(assembly, endpoint):
    write_box()
    endpoint.script = [SOLVING]
    assert assembly(OWN)[0] == 0
    write_box(pieces=3)
    status, _, errors = assembly(OWN)
    assert status == 2 and "box.json has changed" in errors and len(endpoint.requests) == 1


def test_an_edited_instruction_does_not_keep_its_old_episode(assembly, endpoint):
    folder = write_parts(Path("bracket"), BRACKET)
    parts = [{"id": part.id, "file": f"{part.id}.obj"} for part in BRACKET.parts]
    endpoint.script, statuses = [says(None, ("finish", {"status": "unable"}))], []
    for words in ("Build it.", "Build it.", "Put the post on the corner."):
        (folder / "assembly.json").write_text(json.dumps({"parts": parts, "instruction": words}))
        statuses.append(assembly(f"agent {WORLD} --task bracket {MODEL}")[0])
    assert statuses == [0, 0, 2] and len(endpoint.requests) == 1


def test_a_disk_that_is_full_from_the_start_gives_one_message(assembly, endpoint):
    assembly(f"run {STACKING} --policy solver")  # so that little is left to compile
    result = command(AGENT, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (300, 300))")
    assert (result.returncode, endpoint.requests) == (2, []), result.stderr
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Compiling"))
    assert "cannot be written" in line


def test_a_disk_that_fills_up_stops_the_spending(assembly, endpoint, monkeypatch):
    def fill_the_disk():
        monkeypatch.setattr(writing, "flush_to_disk", Mock(side_effect=OSError(28, "No space")))
        return says("Hm.")

    endpoint.script = [says("Hm."), fill_the_disk, *[says("Hm.")] * 200]
    status, _, errors = assembly(f"{AGENT} --epochs 5 --max-connections 1")
    assert (status, errors.count("\n"), len(endpoint.requests)) == (2, 1, 2)
    assert "cannot be written: No space" in errors


def test_a_moved_project_is_reported_and_resumed(assembly, endpoint, tmp_path, monkeypatch):
    write_box("old/box.json")
    monkeypatch.chdir("old")
    endpoint.script = [404, SOLVING]
    assert assembly(f"{OWN} --epochs 2 --max-connections 1")[0] == 1
    assert not any(
        tmp_path.name in path.name + path.read_text() for path in Path("run").glob("*.*")
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(shutil.move("old", "new"))
    endpoint.script = [SOLVING]
    assert assembly(f"{OWN} --epochs 2")[0] == 0 and len(endpoint.requests) == 3
    monkeypatch.chdir(tmp_path)
    execution = figures(assembly, "new/run", "CHAIN")["systems"]["run"]["execution"]
    assert (execution["episodes"], execution["solved"]) == (2, 2)


@pytest.mark.parametrize("moved", ["project", "project/episodes"])
@pytest.mark.parametrize("version", [1, 2])
def test_recordings_find_their_object_after_a_move(assembly, moved, version):
    own = write_parts(Path("project/objects/bracket").absolute(), BRACKET)
    path = Path("project/episodes/a.jsonl")
    Recorder(gym.make(WORLD, task=str(own), observation="state"), path)
    header = json.loads(path.read_text())
    assert header["keywords"]["task"] == "../objects/bracket"
    if version == 1:
        path.write_text(json.dumps(header | {"version": 1, "keywords": {"task": str(own)}}))
    archive = Path("archive/2026" if moved == "project" else "project/archive/2026")
    archive.mkdir(parents=True)
    shutil.move(moved, archive)
    (system,) = figures(assembly, str(archive), "AssemblyWorld")["systems"].values()
    assert system["execution"]["episodes"] == 1
    assert assembly(f"world score {archive}")[0] == 0
