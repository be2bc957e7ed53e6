"""The examples in the README and the docs run as they are written."""

import re
import runpy
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest

from assembly_cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def script(page, language):
    return "".join(blocks(page, language)).replace("\\\n", "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    exec("\n".join(blocks(page, "python")), {})
    for command in re.findall(r"^assembly (.*)", script(page, "sh"), re.MULTILINE):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command, comments=True))
        assert stop.value.code == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_are_not_run_have_known_options(page, assembly):
    """A `console` block is for what takes long, or needs a model, a cluster or the network."""
    for command in re.findall(r"^(?:\$ )?assembly (.*)", script(page, "console"), re.MULTILINE):
        status, _, errors = assembly("", *shlex.split(command, comments=True), "--help")
        assert status == 0, errors
    for line in script(page, "sh").splitlines():
        assert line.startswith(("assembly ", "make ", "pip ")), "no test would run this"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_trainer_learns(capsys):
    runpy.run_path(str(ROOT / "examples" / "own_trainer.py"))
    assert float(capsys.readouterr().out.split()[-2]) > 15  # random play delivers about 3


def test_the_stacking_example_trains_a_player_that_keeps_to_the_mask(monkeypatch):
    monkeypatch.setattr(gym, "make", partial(gym.make, pool_size=5))
    example = runpy.run_path(str(ROOT / "examples" / "stacking_ppo.py"))
    model, env = example["train"](steps=1, seed=0), gym.make(example["ID"], first_gap=True)

    def player(observation, mask):
        action = model.predict(observation, action_masks=mask)[0]
        assert mask[action]
        return action

    assert model.num_timesteps == 32 * 128
    assert 0 <= example["share_solved"](player, env, [{"instance": 0}]) <= 1


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_no_example_is_left_out(path):
    """Some test, or some command that `test_examples_run` gives, must name it."""
    tests = [test.read_text("utf-8") for test in (ROOT / "tests").rglob("*.py")]
    commands = [block for page in PAGES for block in blocks(page, "sh")]
    assert any(path.stem in text for text in tests + commands)
