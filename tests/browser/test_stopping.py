"""Slow work can be stopped, also where JupyterLab sends widgets' messages to a subshell."""

from playwright.sync_api import expect

from tests.browser.hosts import KERNEL
from tests.browser.reading import button, click, pane, slider, what_if_slider

SLOW = """import threading, time, ipywidgets, numpy as np, pdlime_widgets as pw
delay, threads = 0, set()
def model(X):
    threads.add(threading.current_thread().name)
    time.sleep(delay)
    return X[:, 0] * X[:, 1]
X = np.random.default_rng(0).random((40, 3))
w = pw.explore(model, X, batch_size=16, feature=0, instance=0)
w"""
PLAIN = 'ipywidgets.Button(description="plain")'
WATCH = f"""() => {{
  const kernel = {KERNEL};
  kernel.commsOverSubshells = "perCommTarget";
  window.sent = [];
  kernel.anyMessage.connect((_, {{ direction, msg }}) => {{
    const content = direction === "send" && msg.content.data?.content;
    if (content) sent.push([content.name ? "ours" : "plain", Boolean(msg.header.subshell_id)]);
  }});
}}"""
STOPPED = "Interrupted. Nothing has changed."


def test_sliders_chart_clicks_and_rows_get_a_stop_on_subshells(shared, notebook):
    page = shared.page
    page.wait_for_function(f"{KERNEL}?.supportsSubshells")
    page.evaluate(WATCH)
    tab = notebook(SLOW, PLAIN)
    page.get_by_role("button", name="plain", exact=True).click()
    tab.run("w.settings = {'second_feature': 1}")
    expect(slider(page)).to_have_count(2)
    tab.until("not w.link.view.has_work")
    before = tab.run("print(w.to_code()); delay = 2")
    actions = [
        ("main", lambda: slider(page).first.press("End")),
        ("main", lambda: click(page.locator(".pdlime-plot"), 0.1, 0.1)),
        ("side", lambda: what_if_slider(page, "x2").press("End")),
        ("foot", lambda: page.locator(".pdlime-instance").nth(3).click()),
    ]
    for where, act in actions:
        act()
        pane(page, where).get_by_role("button", name="Stop").click()
        expect(pane(page, where).locator(".pdlime-error")).to_have_text(STOPPED)
        assert tab.run("print(w.to_code())") == before
    tab.run("delay = 0")
    page.locator(".pdlime-instance").nth(2).click()
    tab.until("w.instance == 2")
    assert tab.value("list(threads)") == ["MainThread"]
    # Some versions of ipykernel bring such messages back to the main shell, and others do not.
    assert set(map(tuple, page.evaluate("sent"))) == {("plain", True), ("ours", False)}


def test_the_kernels_interrupt_stops_a_click_and_stop_never_interrupts_a_cell(notebook):
    tab = notebook(SLOW, "delay = 0.5")
    page = tab.page
    what_if_slider(page, "x2").press("End")
    expect(page.locator(".pdlime-busy")).to_contain_text("Working")
    page.wait_for_function("document.querySelector('.pdlime-busy progress')?.value > 0")
    tab.command("kernelmenu:interrupt")
    expect(page.locator(".pdlime-error")).to_have_text(STOPPED)
    assert tab.value("w.edits") == {}

    tab.run("delay = 0")
    page.evaluate(f"void {KERNEL}.requestExecute({{code: 'time.sleep(3)'}})")
    page.locator(".pdlime-instance").nth(2).click()
    expect(page.locator(".pdlime-busy")).to_have_text("Waiting for the kernel…")
    tab.until("w.instance == 2")


def test_the_overview_shows_progress_and_can_be_stopped_and_resumed(notebook):
    tab = notebook(SLOW + "\ndelay = 0.003\nw")
    overview = tab.page.locator(".pdlime")
    button(tab.page, "Stop").click()
    expect(overview.locator(".pdlime-progress")).to_contain_text("Stopped")
    tab.run("delay = 0")
    assert not tab.value("all(job.done for job in w.link.view.jobs())")
    tab.page.keyboard.press("Enter")  # The focus is on what is now Resume.
    expect(overview.locator(".pdlime-progress")).to_have_count(0)
    expect(overview.locator(".pdlime-thumbnail")).to_have_count(3)
