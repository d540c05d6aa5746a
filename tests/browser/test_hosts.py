import contextlib
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.hosts import ROOT, Server, Tab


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
            expect(explorer.locator(".bqplot path.line").first).to_be_attached()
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
