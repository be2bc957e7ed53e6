"""The examples in the README and the docs run as they are written."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from assembly_suite.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    exec("\n".join(blocks(page, "python")), {})
    for command in re.findall(r"^assembly (.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command, comments=True))
        assert stop.value.code == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_trainer_learns(capsys):
    runpy.run_path(str(ROOT / "examples" / "own_trainer.py"))
    assert float(capsys.readouterr().out.split()[-2]) > 15  # random play delivers about 3
