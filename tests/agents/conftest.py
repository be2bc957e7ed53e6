import pytest

from tests.agents.endpoint import KEY, local_endpoint
from tests.world.shapes import BRACKET, write_parts


@pytest.fixture(autouse=True)
def _keep_inspect_in_the_scratch_folder(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


@pytest.fixture(scope="session")
def bracket(tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("objects") / "bracket", BRACKET)


@pytest.fixture
def endpoint(monkeypatch):
    pytest.importorskip("openai.resources.chat")  # or the first request may time out importing it
    with local_endpoint() as server:
        monkeypatch.setenv("LOCAL_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("LOCAL_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
