import pytest

from tests.world.shapes import BRACKET, write_parts


@pytest.fixture(autouse=True)
def _keep_inspect_in_the_scratch_folder(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


@pytest.fixture(scope="session")
def bracket(tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("objects") / "bracket", BRACKET)
