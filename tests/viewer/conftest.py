import pytest

from tests.viewer.browser import CHROMIUM, DRIVER, open_browser


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM and DRIVER):
        pytest.skip("needs Debian's packages chromium and chromium-driver")
    with open_browser() as opened:
        yield opened
