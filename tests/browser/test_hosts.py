import contextlib
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.cells import PRODUCT
from tests.browser.hosts import BLANK_PICTURES, KERNEL, ROOT, MarimoTab, Server, Tab
from tests.browser.reading import button, eventually, expect_bqplot, readout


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
            expect(explorer.locator(".pdlime-thumbnail")).to_have_count(15, timeout=120_000)
            expect(explorer.locator("[data-drawn] path.line").first).to_be_attached()
            readout = explorer.locator(".pdlime-pd-readout")
            before = readout.locator("input").input_value()
            explorer.locator(".pdlime-pd-slider input").press("ArrowRight")
            expect(readout.locator("input")).not_to_have_value(before)
            label = explorer.locator(".pdlime-instance").nth(2).locator("td").first
            label.click()
            expect(explorer.get_by_text(f"Why row {label.inner_text()}?")).to_be_visible()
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

        def expect_followed(k):
            label = page.locator(".pdlime-instance").nth(k).locator("td").first
            label.click()
            expect(page.get_by_text(f"Customer {label.inner_text()} leaves")).to_be_visible()

        expect_followed(2)
        before = page.locator(".pdlime-screen").inner_text()
        page.locator("marimo-slider").get_by_role("slider").press("Home")
        expect(page.locator(".pdlime-screen")).not_to_have_text(before, use_inner_text=True)
        expect_followed(1)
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


SMALL = """import numpy as np, pdlime_widgets as pw
X = np.random.default_rng(0).normal(size=(30, 2))
def make():
    return pw.explore(lambda X: X[:, 0], X, instance=0, renderer="svg", n_samples=64)"""


def test_marimo_keeps_the_screen_over_a_reload_and_reruns_readers_after_code(browser, tmp_path):
    cells = [
        f"import marimo as mo\n{SMALL}\nruns = []",
        "view = mo.ui.anywidget(make())\nview",
        "go = mo.ui.button(label='Assign', value=0, on_click=lambda n: n + 1)\ngo",
        "runs.append(1)\nif go.value:\n    view.instance, view.feature = 7, len(runs) % 2",
        "mo.md(f'Read: row {view.instance}')",
    ]
    with contextlib.ExitStack() as stack:
        server = Server(tmp_path, "marimo edit")
        stack.callback(server.stop)
        tab = stack.enter_context(contextlib.closing(MarimoTab(browser)))
        page = server.open(tab, server.write(*cells)).page
        tab.run_all()
        screen = page.locator(".pdlime-screen")
        expect(page.locator(".pdlime-thumbnail")).to_have_count(2)
        page.get_by_role("button", name="Assign").click()
        expect(page.get_by_text("Read: row 7")).to_be_visible()
        tab.until("view.get_state('_status')['_status']['wants'] is None")
        assert tab.value("len(runs)") == 3  # At the start, for the button, and as a reader.
        before = screen.bounding_box()["height"], screen.inner_text()
        for _ in range(2):
            page.reload()
            expect(screen).to_have_css("display", "grid")
            eventually(lambda: expect_same(screen, before))


def expect_same(screen, before):
    assert (screen.bounding_box()["height"], screen.inner_text()) == before


def test_the_notebook_gets_the_keys_that_the_focused_control_does_not_use(notebook, lab):
    tab = notebook(SMALL, "import ipywidgets\nw = make()\nipywidgets.VBox([w])")
    page, cells = tab.page, tab.page.locator(".jp-Cell")
    path = lab.folder / page.evaluate("jupyterapp.shell.currentWidget.context.path")
    row, search = page.locator(".pdlime-instance").nth(3), page.get_by_role("searchbox").last

    def expect_saved(words):
        page.wait_for_timeout(100)  # The page's requests wait for Playwright to let them through.
        assert words in path.read_text("utf-8")

    row.click()
    expect(page.locator(".pdlime-snapshot")).to_contain_text("Why row 3?")
    expect(page.locator(".pdlime-snapshot")).to_be_hidden()
    page.keyboard.press("Control+s")
    eventually(lambda: expect_saved("Why row 3?"))  # The picture of a widget in a VBox.
    page.keyboard.press("ArrowDown")
    expect(page.locator(".pdlime-snapshot")).to_contain_text("Why row 4?")
    search.press_sequentially("abdd")
    page.keyboard.press("Control+s")
    eventually(lambda: expect_saved("Why row 4?"))
    expect(search).to_have_value("abdd")
    expect(cells).to_have_count(2)
    button(page, "More").press("b")
    expect(cells).to_have_count(3)


def test_stop_needs_a_server_behind_the_connection(notebook):
    """VS Code's proxy has the methods of JupyterLab's connection, with this in place of a URL."""
    tab = notebook(SMALL + "\nimport time\ndelay = 0")
    page, settings = tab.page, f"({KERNEL}).serverSettings"
    address = page.evaluate(f"{settings}.wsUrl")
    page.evaluate(f"{settings}.wsUrl = 'BOGUS_PVSC'")
    try:
        page.evaluate(
            """(source) => jupyterapp.shell.currentWidget.model.sharedModel.addCell(
                {cell_type: "code", source}) && null""",
            "pw.PDWidget(lambda X: time.sleep(delay) or X[:, 0], X, renderer='svg')",
        )
        tab.run_all()
        expect(readout(page)).to_be_visible()
    finally:
        page.evaluate(f"(address) => {{ {settings}.wsUrl = address }}", address)
    tab.run("delay = 0.7")
    page.get_by_role("combobox", name="Feature", exact=True).select_option(label="x1")
    expect(page.locator(".pdlime-busy")).to_have_text("Working…")
    expect(page.locator(".pdlime-pd-readout")).to_contain_text("x1 = ")
    tab.run("delay = 0")


def test_after_a_shutdown_the_widget_says_that_it_has_lost_its_kernel(notebook):
    tab = notebook(SMALL, "make()")
    page, session = tab.page, "jupyterapp.shell.currentWidget.sessionContext"
    expect(page.locator(".pdlime-thumbnail")).to_have_count(2)
    tab.command("kernelmenu:shutdown")
    try:
        expect(page.locator(".pdlime-ended")).to_contain_text("lost its kernel")
        page.locator(".pdlime-instance").nth(3).click()
        expect(page.locator(".pdlime-instance").first).to_have_attribute("aria-selected", "true")
        expect(page.locator(".pdlime-busy")).to_have_count(0)
    finally:  # Other tests share this page.
        page.evaluate(f"async () => {{ await {session}.changeKernel({{name: 'python3'}}) }}")
        tab.run_instead(BLANK_PICTURES)
