import contextlib
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.cells import PRODUCT
from tests.browser.hosts import ROOT, MarimoTab, Server, Tab
from tests.browser.reading import expect_bqplot, readout


@pytest.mark.parametrize("host", ["notebook", "voila"])
def test_the_quickstart_runs_in_notebook_7_and_voila(host, browser, tmp_path):
    shutil.copy(ROOT / "notebooks/quickstart.ipynb", tmp_path)
    server = Server(tmp_path, host)
    try:
        # These hosts log errors and fetch fonts of their own, so only the widgets are judged.
        with contextlib.closing(Tab(browser)) as tab:
            server.open(tab, "quickstart.ipynb")
            if host == "notebook":
                tab.run_all()
            explorer = tab.page.locator(".pdlime").first
            expect(explorer.locator(".pdlime-thumbnail")).to_have_count(19, timeout=120_000)
            expect(explorer.locator("[data-drawn] path.line").first).to_be_attached()
            readout = explorer.locator(".pdlime-pd-readout")
            before = readout.text_content()
            explorer.locator(".pdlime-pd-slider input").press("ArrowRight")
            expect(readout).not_to_have_text(before)
            explorer.locator(".pdlime-instance").nth(2).click()
            expect(explorer.get_by_text("(position 2)?")).to_be_visible()
            expect(tab.page.locator(".pdlime-error")).to_have_count(0)
            expect(tab.page.locator(".pdlime-snapshot").filter(visible=True)).to_have_count(0)
    finally:
        server.stop()


def test_the_marimo_example_follows_a_click_and_a_refit(browser, tmp_path):
    shutil.copy(ROOT / "notebooks/marimo_example.py", tmp_path)
    with contextlib.ExitStack() as stack:
        server = Server(tmp_path, "marimo run")
        stack.callback(server.stop)
        tab = stack.enter_context(contextlib.closing(MarimoTab(browser)))
        page = server.open(tab, "marimo_example.py").page
        page.locator(".pdlime-instance").nth(2).click()
        expect(page.get_by_text("Customer 3335 leaves")).to_be_visible()
        before = readout(page).inner_text()
        page.locator("marimo-slider").get_by_role("slider").press("Home")
        expect(readout(page)).not_to_have_text(before)
        page.locator(".pdlime-instance").nth(1).click()
        expect(page.get_by_text("Customer 3334 leaves")).to_be_visible()
        tab.expect_no_complaint()


def test_a_second_view_follows_the_first_and_both_close(notebook):
    tab = notebook(PRODUCT)
    page = tab.page
    page.locator(".pdlime-instance").nth(1).click()
    tab.command("notebook:create-output-view")
    expect(page.locator(".pdlime-weights")).to_have_count(2)
    page.locator(".pdlime-instance").nth(3).press("Enter")
    expect(page.get_by_role("heading", name="Why row 3?")).to_have_count(2)
    expect_bqplot(page)
    tab.run("w.close()")
    expect(page.locator(".pdlime")).to_have_count(0)
    page.evaluate("""[...jupyterapp.shell.widgets("main")]
        .filter((widget) => !widget.sessionContext).forEach((widget) => widget.close())""")
