"""From a key press or a click to the repainted page, in real JupyterLab in Chromium.

The page times itself, from the input event to the frame after the result has changed; each figure
is the median of 40. The peer is a bare ipywidgets slider whose handler moves one bqplot line. The
widgets show a 100-tree forest and 200 boosted trees behind the Pipeline, on 1,000 churn rows.
Opening is timed from running the cell to the painted readout or weights, in a kernel that has
imported the widgets and compiled the walks.
"""

import statistics
import tempfile

from benchmarks.measure import Skip, duration, print_table, require

MOVES = 40
SETUP = """
import bqplot, ipywidgets, numpy as np
from sklearn.ensemble import RandomForestRegressor
import pdlime_widgets as pw
from tests.models import churn

def bare():
    scales = {"x": bqplot.LinearScale(min=0, max=50), "y": bqplot.LinearScale()}
    line = bqplot.Lines(x=[25, 25], y=[0, 1], scales=scales)
    slider = ipywidgets.IntSlider(25, max=50, readout=False)
    slider.observe(lambda change: setattr(line, "x", [change.new] * 2), "value")
    return ipywidgets.VBox([bqplot.Figure(marks=[line]), slider])

def rows(kind):
    model, X, y = churn(kind)
    return model, X[:1000], y[:1000]

X = np.random.default_rng(0).normal(size=(2000, 100))
wide = RandomForestRegressor(max_features=10, min_samples_leaf=5).fit(X, X[:, :5].sum(1)), X
rows("boosted")
w = pw.explore(*rows("forest"))
"""
WATCH = """([event, selector]) => {
  window.taken = new Promise((resolve) => {
    let start;
    const watched = { attributes: true, characterData: true, subtree: true };
    addEventListener(event, (e) => (start = e.timeStamp), { capture: true, once: true });
    new MutationObserver((changes, observer) => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }).observe(document.querySelector(selector), watched);
  });
}"""
OPEN = """async ([code, selector]) => {
  const notebook = jupyterapp.shell.currentWidget.content;
  notebook.activeCellIndex = 1;
  notebook.activeCell.model.sharedModel.setSource(code);
  const start = performance.now(), running = jupyterapp.commands.execute("notebook:run-cell");
  while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
  const taken = performance.now() - start;
  await running;
  return taken / 1000;
}"""
READOUT, WEIGHTS = ".pdlime-pd-readout", ".pdlime-weights"


def show(tab, call, selector):
    """Replace the widget on the page, and return how long the new one took to appear."""
    tab.run("w.close()")
    tab.page.wait_for_selector(".jp-OutputArea .widget-box", state="detached")
    taken = tab.page.evaluate(OPEN, [f"w = {call}; w", selector])
    tab.run("hasattr(w, '_background') and w._background.wait()")
    tab.page.wait_for_timeout(1500)
    return taken


def median(tab, event, selector, act):
    times = []
    for i in range(MOVES):
        tab.page.evaluate(WATCH, [event, selector])
        act(i)
        times.append(tab.page.evaluate("window.taken") / 1000)
        tab.page.wait_for_timeout(120)
    return statistics.median(times)


def measure(tab):
    def slide(i):
        tab.page.locator(".noUi-handle").press("ArrowRight" if i // 10 % 2 else "ArrowLeft")

    def click(i):
        tab.page.locator(".pdlime-instance td:first-child").nth((i + 1) % 8).click()

    show(tab, "bare()", ".bqplot .curve")
    floor = median(tab, "keydown", ".bqplot .curve", slide)
    moves, openings = [("The bare round trip", floor, None)], []
    for kind in ("forest", "boosted"):
        for name, options in (
            ("PDWidget", ", feature='total_day_minutes'"),
            ("LimeWidget", ""),
            ("explore", ", feature='total_day_minutes'"),
        ):
            selector = WEIGHTS if name == "LimeWidget" else READOUT
            openings.append(
                (f"{name}, {kind}", show(tab, f"pw.{name}(*rows({kind!r}){options})", selector))
            )
            if name != "LimeWidget":
                moves.append((f"Slider, {name}, {kind}", median(tab, "keydown", READOUT, slide), 2))
            if name != "PDWidget":
                moves.append((f"Click, {name}, {kind}", median(tab, "click", WEIGHTS, click), 5))
    openings.append(("explore, forest on 100 features", show(tab, "pw.explore(*wide)", READOUT)))
    return floor, moves, openings


def run():
    require("playwright")
    from tests.browser.hosts import NO_CHROMIUM, Server, Tab, chromium, find_chromium

    if not find_chromium():
        raise Skip(NO_CHROMIUM)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        server = Server(folder)
        try:
            tab = server.open(Tab(browser), server.write(SETUP, "pass"))
            tab.run_all()
            floor, moves, openings = measure(tab)
        finally:
            server.stop()
    print_table(
        ("Action", "Time", "× the bare trip", "Target"),
        [
            (name, duration(t), f"{t / floor:.1f}×", f"≤ {most}×" if most else "")
            for name, t, most in moves
        ],
    )
    print()
    print_table(
        ("Opening", "Time", "Target"), [(name, duration(t), "≤ 2 s") for name, t in openings]
    )
    return all(t <= (most or 1) * floor for _, t, most in moves) and all(
        t <= 2 for _, t in openings
    )
