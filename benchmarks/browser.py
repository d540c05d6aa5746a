"""The delay from a key press or a click to the repainted page, in JupyterLab in Chromium.

The widgets show a 100-tree forest or 200 boosted trees behind a Pipeline, on 1,000 churn rows. The
page measures the time from the input event to the frame after the result has changed, and each
figure is the median of 39. The peer is a "bare round trip": an ipywidgets slider whose callback
moves one bqplot line.

Each click selects another row. A widget explains the rows on its page while the user pauses, so an
"early click", which comes before that, is timed too.

Opening is timed from running the cell until the curve or the weights are painted, in a kernel that
has imported the widgets and compiled the tree walks. It is the median of 5. The SVG renderer paints
the first curve, so the time until bqplot has taken over is given beside it.

The slider is also timed on the hosts in PDLIME_HOSTS (by default, those that CI tests), against
each host's own bare round trip. marimo has no bqplot, so its round trip moves a line in an
anywidget.
"""

import statistics
import tempfile
from pathlib import Path

from benchmarks.measure import Skip, duration, print_table, require

MOVES, OPENINGS = 39, 5
BARE = """
import bqplot, ipywidgets

def bare():
    scales = {"x": bqplot.LinearScale(min=0, max=50), "y": bqplot.LinearScale()}
    line = bqplot.Lines(x=[25, 25], y=[0, 1], scales=scales)
    slider = ipywidgets.IntSlider(25, max=50, readout=False)
    slider.observe(lambda change: setattr(line, "x", [change.new] * 2), "value")
    return ipywidgets.VBox([bqplot.Figure(marks=[line]), slider])
"""
BARE_IN_MARIMO = """
import anywidget, traitlets

class bare(anywidget.AnyWidget):
    _esm = '''export default { render({ model, el }) {
      el.innerHTML = `<svg class="bare"><path stroke="red"/></svg>
        <input class="bare" type="range" max="50">`;
      const [line, slider] = el.querySelectorAll("path, input");
      slider.oninput = () => (model.set("at", +slider.value), model.save_changes());
      model.on("change:x", () => line.setAttribute("d", `M${model.get("x")} 0v100`));
    }}'''
    at, x = (traitlets.Int(25).tag(sync=True) for _ in "ax")

    @traitlets.observe("at")
    def follow(self, change):
        self.x = change.new
"""
ROWS = """
import pdlime_widgets as pw
from tests.fitted import churn

def rows(kind):
    model, X, y = churn(kind)
    return model, X[:1000], y[:1000]
"""
SETUP = """
import numpy as np
from sklearn.ensemble import RandomForestRegressor

X = np.random.default_rng(0).normal(size=(2000, 100))
wide = RandomForestRegressor(max_features=10, min_samples_leaf=5).fit(X, X[:, :5].sum(1)), X
rows("boosted")
w = pw.explore(*rows("forest"))
"""
WATCH = """(element, event) => {
  window.taken = new Promise((resolve, reject) => {
    setTimeout(reject, 30000, new Error(`Nothing changed after the ${event}.`));
    let start;
    const watched = { attributes: true, characterData: true, subtree: true };
    addEventListener(event, (e) => (start = e.timeStamp), { capture: true, once: true });
    new MutationObserver((changes, observer) => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }).observe(element, watched);
  });
}"""
OPEN = """async ([code, selectors]) => {
  const notebook = jupyterapp.shell.currentWidget.content;
  notebook.activeCellIndex = 1;
  notebook.activeCell.model.sharedModel.setSource(code);
  const start = performance.now(), running = jupyterapp.commands.execute("notebook:run-cell");
  const taken = [];
  for (const selector of selectors) {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    taken.push((performance.now() - start) / 1000);
  }
  await running;
  return taken;
}"""
READOUT, WEIGHTS, BQPLOT = ".pdlime-pd-readout", ".pdlime-weights", ".bqplot path.line[d]"
CURVE = f".pdlime-plot [data-mark=line] path[d], {BQPLOT}", BQPLOT
FORGET_EXPLANATIONS = """
view = w.link.view
getattr(view.state, "original", view.state.lime).ready.clear()
w.link.run(lambda: [setattr(job, "value", None) for job in view.ahead()])
"""


def show(tab, call, *selectors):
    """Replace the widget on the page, and return how long each part of a new one takes."""
    times = []
    for _ in range(OPENINGS):
        tab.run("w.close()")
        tab.page.wait_for_selector(".jp-OutputArea :is(.widget-box, .pdlime)", state="detached")
        tab.page.wait_for_timeout(500)
        times.append(tab.page.evaluate(OPEN, [f"w = {call}; w", selectors]))
    tab.until("not hasattr(w, 'link') or not w.link.view.has_work", seconds=120)
    tab.page.wait_for_timeout(2500)
    return [statistics.median(part) for part in zip(*times, strict=True)]


def median_delay(tab, event, watched, act):
    """Return the median time from an input event until the watched element is repainted."""
    times = []
    for i in range(MOVES):
        watched.evaluate(WATCH, event)
        act(i)
        times.append(tab.page.evaluate("window.taken") / 1000)
        tab.page.wait_for_timeout(120)
    return statistics.median(times)


def slide(tab, handle, watched):
    """Return the median delay of a slider that the arrow keys move back and forth."""

    def press(i):
        handle.press("ArrowRight" if i // 10 % 2 else "ArrowLeft")

    return median_delay(tab, "keydown", watched, press)


def bare_trip(tab):
    handle = tab.page.locator(".noUi-handle, .ui-slider-handle, input.bare")
    # Notebook 7 would take the left arrow as its own shortcut.
    handle.evaluate("(element) => element.setAttribute('data-lm-suppress-shortcuts', '')")
    return slide(tab, handle, tab.page.locator(".bqplot .curve, svg.bare").first)


def our_slider(tab, position=0):
    widget = tab.page.locator(".pdlime").nth(position)
    return slide(tab, widget.locator(".pdlime-pd-slider input"), widget.locator(READOUT))


def clicks(tab):
    cells = tab.page.locator(".pdlime-instance td:first-child")
    return median_delay(tab, "click", tab.page.locator(WEIGHTS), lambda i: cells.nth(i + 1).click())


def on_host(host, launch):
    """Return the times of the bare trip, of PDWidget's slider and of the Explorer's."""
    bare = BARE_IN_MARIMO if host.program.startswith("marimo") else BARE
    options = f"*rows('forest'), feature='total_day_minutes', renderer={host.renderer!r}"
    cells = bare, ROWS, "bare()", f"a = pw.PDWidget({options})\na", f"b = pw.explore({options})\nb"
    with (
        tempfile.TemporaryDirectory() as folder,
        host.running(launch(host.browser), Path(folder), *cells) as tab,
    ):
        tab.page.locator(".pdlime-thumbnail").first.wait_for()
        tab.until("not b.link.view.has_work", seconds=300)
        tab.page.wait_for_timeout(2500)
        return bare_trip(tab), our_slider(tab), our_slider(tab, 1)


def measure(tab):
    """Return the time of the bare round trip, of each action, and of opening each widget."""
    show(tab, "bare()", BQPLOT)
    bare_seconds = bare_trip(tab)
    moves, openings = [("The bare round trip", bare_seconds)], []
    for kind in ("forest", "boosted"):
        for name in ("PDWidget", "LimeWidget", "explore"):
            label = f"{name}, {kind}"
            has_curve = name != "LimeWidget"
            options = ", feature='total_day_minutes'" if has_curve else ""
            options += ", instance=0" if name == "explore" else ""  # The clicks start at row 1.
            taken = show(
                tab, f"pw.{name}(*rows({kind!r}){options})", *(CURVE if has_curve else [WEIGHTS])
            )
            openings.append((label, taken))
            if has_curve:
                moves.append((f"Slider, {label}", our_slider(tab)))
            if name != "PDWidget":
                moves.append((f"Click, {label}", clicks(tab)))
                tab.run(FORGET_EXPLANATIONS)
                moves.append((f"Early click, {label}", clicks(tab)))
    choosing = show(tab, "pw.explore(*rows('forest'))", *CURVE)
    openings.append(("explore, forest, choosing its feature and row", choosing))
    openings.append(("explore, forest on 100 features", show(tab, "pw.explore(*wide)", *CURVE)))
    return bare_seconds, moves, openings


def run():
    require("playwright")
    from tests.browser.hosts import NO_CHROMIUM, browsers, find_chromium
    from tests.browser.matrix import HOSTS, chosen

    if not find_chromium():
        raise Skip(NO_CHROMIUM)
    with tempfile.TemporaryDirectory() as folder, browsers() as launch:
        with HOSTS["lab"].running(launch("chromium"), Path(folder), "pass") as tab:
            tab.run(BARE + ROWS + SETUP)
            bare_seconds, moves, openings = measure(tab)
        hosts = {name: on_host(HOSTS[name], launch) for name in chosen() if name != "lab"}
    print_table(
        ("Action", "Time", "× the bare trip"),
        [(name, duration(time), f"{time / bare_seconds:.1f}×") for name, time in moves],
    )
    print_table(
        ("Opening", "Time", "bqplot has taken over"),
        [
            (name, duration(time), "".join(map(duration, later)))
            for name, (time, *later) in openings
        ],
    )
    print_table(
        ("Host", "The bare trip", "Slider, PDWidget", "Slider, explore"),
        [
            (name, duration(bare), *(f"{duration(time)} ({time / bare:.1f}×)" for time in ours))
            for name, (bare, *ours) in hosts.items()
        ],
    )
