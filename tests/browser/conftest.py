import os

import pytest

from tests.browser.hosts import NO_CHROMIUM, Server, Tab, chromium, find_chromium


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_CHROMIUM)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def lab(browser, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("lab"))
    yield server
    server.stop()


@pytest.fixture
def tab(browser):
    """A page that must end with no console error and no outside request."""
    opened = Tab(browser)
    yield opened
    errors, outside = list(opened.errors), list(opened.outside)
    opened.close()
    assert errors == []
    assert outside == []


@pytest.fixture
def notebook(lab, tab):
    """Runs code cells in real JupyterLab, and returns the tab."""

    def run(*cells):
        lab.open(tab, lab.write(*cells)).run_all()
        return tab

    return run
