"""From a key press or a click to the repainted page, in real JupyterLab in Chromium.

The page times itself, from the input event to the frame after the result has changed; each figure
is the median of 39. The peer is a bare ipywidgets slider whose handler moves one bqplot line. The
widgets show a 100-tree forest and 200 boosted trees behind the Pipeline, on 1,000 churn rows.
Each click is on another row. A widget explains its page's rows while the user pauses; a click
that comes before that is timed too. Opening, the median of 5, is timed from running the cell to the
painted curve or weights, in a kernel that has imported the widgets and compiled the walks.
"""

import statistics
import tempfile

from benchmarks.measure import Skip, duration, print_table, require

MOVES, OPENINGS = 39, 5
SLIDER, CLICK, OPENING = 1.2, 2, 0.5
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
READOUT, WEIGHTS, CURVE = ".pdlime-pd-readout", ".pdlime-weights", ".bqplot path.line[d]"
UNPREPARE = """
view = w.link.view
getattr(view.state, "original", view.state.lime).ready.clear()
w.link.run(lambda: [setattr(job, "value", None) for job in view.ahead()])
"""


def show(tab, call, selector):
    """Replace the widget on the page, and return how long a new one takes to appear."""
    times = []
    for _ in range(OPENINGS):
        tab.run("w.close()")
        tab.page.wait_for_selector(".jp-OutputArea :is(.widget-box, .pdlime)", state="detached")
        tab.page.wait_for_timeout(500)
        times.append(tab.page.evaluate(OPEN, [f"w = {call}; w", selector]))
    tab.until("not hasattr(w, 'link') or not w.link.view.has_work", seconds=120)
    tab.page.wait_for_timeout(2500)
    return statistics.median(times)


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
        handle = tab.page.locator(".noUi-handle, .pdlime-pd-slider input")
        handle.press("ArrowRight" if i // 10 % 2 else "ArrowLeft")

    def click(i):
        tab.page.locator(".pdlime-instance td:first-child").nth(i + 1).click()

    show(tab, "bare()", CURVE)
    floor = median(tab, "keydown", ".bqplot .curve", slide)
    moves, openings = [("The bare round trip", floor, None)], []
    for kind in ("forest", "boosted"):
        for name in ("PDWidget", "LimeWidget", "explore"):
            label, has_curve = f"{name}, {kind}", name != "LimeWidget"
            options = ", feature='total_day_minutes'" * has_curve
            taken = show(
                tab, f"pw.{name}(*rows({kind!r}){options})", CURVE if has_curve else WEIGHTS
            )
            openings.append((label, taken))
            if has_curve:
                moves.append((f"Slider, {label}", median(tab, "keydown", READOUT, slide), SLIDER))
            if name != "PDWidget":
                moves.append((f"Click, {label}", median(tab, "click", WEIGHTS, click), CLICK))
                tab.run(UNPREPARE)
                moves.append((f"Early click, {label}", median(tab, "click", WEIGHTS, click), None))
    openings.append(("explore, forest on 100 features", show(tab, "pw.explore(*wide)", CURVE)))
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
        ("Opening", "Time", "Target"),
        [(name, duration(t), f"≤ {OPENING} s") for name, t in openings],
    )
    quick = all(t <= most * floor for _, t, most in moves if most)
    return quick and all(t <= OPENING for _, t in openings)
