import contextlib
import os

import pytest

from tests.browser.hosts import BLANK_PICTURES, NO_CHROMIUM, Server, Tab, browsers, find_chromium


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.browser)
    item.add_marker(pytest.mark.timeout(900))  # A host's first test may have to install it.


def pytest_collection_modifyitems(items):
    """A scenario that is marked ``only_on`` does not exist for other hosts."""

    def applies(item):
        mark = item.get_closest_marker("only_on")
        return not mark or item.callspec.params["host"].startswith(mark.args)

    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def launch():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_CHROMIUM)
    with browsers() as launcher:
        yield launcher


@pytest.fixture(scope="session")
def browser(launch):
    return launch("chromium")


@pytest.fixture(scope="session")
def lab(browser, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("lab"))
    yield server
    server.stop()


@pytest.fixture
def tab(browser):
    """A page that must end with no console error and no outside request."""
    with contextlib.closing(Tab(browser)) as opened:
        yield opened
        opened.expect_no_complaint()


@pytest.fixture(scope="session")
def shared(browser, lab):
    """One JupyterLab page and kernel for many tests, as each takes seconds to start."""
    with contextlib.closing(Tab(browser)) as opened:
        lab.open(opened, lab.write(BLANK_PICTURES)).run_all()
        yield opened


@pytest.fixture
def notebook(shared):
    """Runs code cells in real JupyterLab, and returns the tab."""
    yield lambda *cells: shared.run_instead(*cells) or shared
    shared.expect_no_complaint()
