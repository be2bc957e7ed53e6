import sys

import pytest

from assembly_suite.cli import main


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def assembly(monkeypatch, capsys):
    """Run a command line. Returns its status, its output and its errors."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(line, *paths):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *paths])
        return stop.value.code, *capsys.readouterr()

    return call
