"""Reads numbers from a page, and checks what every screen must satisfy."""

import time

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.hosts import ROOT
from tests.widgets.screens import number, points

CHURN = """import numpy as np
import pdlime_widgets as pw
from tests.definitions import with_value
from tests.fitted import churn
model, X, y = churn("boosted")"""
# A widget's work in the background grows with the trees and the rows, and so does drawing the map.
LIGHT_CHURN = CHURN.replace("boosted", "light")

_OVERFLOWING = """(root) => {
  const clipped = ".pdlime-instances, .pdlime-figure, svg, option, style";
  const sideways = [...root.querySelectorAll("*")].filter((e) => {
    const pane = e.closest(".pdlime-pane");
    if (!pane || e.closest(clipped)) return false;
    const [own, room] = [e, pane].map((one) => one.getBoundingClientRect());
    return own.width && (own.right > room.right + 1 || own.left < room.left - 1);
  });
  const panes = [...root.querySelectorAll(".pdlime-pane, .pdlime-column")];
  const tall = panes.filter((e) => e.scrollHeight > e.clientHeight + 2);
  const sizes = (e) => `${e.scrollHeight} in ${e.clientHeight}`;
  return [...sideways, ...tall].map((e) => `${sizes(e)}: ${e.outerHTML.slice(0, 200)}`);
}"""

# Through the chart's own ticks, so that a mark which misses them has the wrong numbers.
_LINES = """(chart) => {
  const scale = (selector, middle) => {
    const value = ({ textContent: text }) =>
      parseFloat(text.replace("−", "-").replaceAll(",", "")) / (text.endsWith("%") ? 100 : 1);
    const ticks = [...chart.querySelectorAll(selector)].filter((t) => isFinite(value(t)));
    const read = (t) => [middle(t.getBoundingClientRect()), value(t)];
    const [a, b] = [ticks[0], ticks.at(-1)].map(read);
    return (at) => a[1] + ((at - a[0]) * (b[1] - a[1])) / (b[0] - a[0]);
  };
  const x = scale(".pdlime-x-ticks span", (box) => box.x + box.width / 2);
  const y = scale(".pdlime-y-ticks span", (box) => box.y + box.height / 2);
  const lines = chart.querySelectorAll("[data-drawn] path.line, [data-mark=line] path");
  return [...lines].map((path) => {
    const numbers = (path.getAttribute("d") ?? "").match(/-?[\\d.]+(e-?\\d+)?/g) ?? [];
    const points = [];
    for (let i = 0; i < numbers.length; i += 2) {
      const at = new DOMPoint(+numbers[i], +numbers[i + 1]).matrixTransform(path.getScreenCTM());
      points.push([x(at.x), y(at.y)]);
    }
    const { strokeWidth, strokeDasharray } = getComputedStyle(path);
    return { width: parseFloat(strokeWidth), dashed: strokeDasharray !== "none", points };
  });
}"""

_AXE = """(exclude) => axe.run({include: ".pdlime", exclude}, {resultTypes: ["violations"]})"""


def readout(page):
    return page.locator(".pdlime-pd-readout b").first


def weight_names(page):
    return page.locator(".pdlime-weights th")


def weight_numbers(page):
    """Return the weights of a probability, which the page writes in points."""
    return list(map(points, page.locator(".pdlime-weights .pdlime-number").all_inner_texts()))


def expect_reading(page, value, tolerance=0.0051):
    def check():
        assert number(readout(page).inner_text()) == pytest.approx(value, abs=tolerance)

    eventually(check)


def choose(page, menu, option):
    page.get_by_role("combobox", name=menu, exact=True).select_option(label=option)


def command(page, name):
    """Choose an entry of the header's menu."""
    button(page, "More").click()
    button(page, name).click()


def enter_full_screen(page):
    """On a busy machine, headless Chromium now and then refuses, so this asks until it agrees."""

    def ask():
        page.bring_to_front()
        if not page.locator(":fullscreen").count():
            command(page, "Full screen")
        expect(page.locator(":fullscreen")).to_have_count(1, timeout=5_000)

    eventually(ask, seconds=60)


def open_options(page, where):
    pane(page, where).get_by_role("button", name="Options").click()


def what_if_slider(page, name):
    """Return a weight's slider, which shows once its field has the focus."""
    page.get_by_role("textbox", name=name, exact=True).focus()
    return page.get_by_role("slider", name=f"{name} slider")


def button(page, name):
    return page.locator(".pdlime-screen").get_by_role("button", name=name, exact=True).first


def pane(page, name):
    return page.locator(f".pdlime-pane[data-pane={name}]")


def dots(chart):
    return chart.locator("[data-drawn] .object_grp .dot, [data-mark=dots] circle")


def slider(page):
    return page.locator(".pdlime-pd-slider input")


def type_in(page, name, text):
    field = page.get_by_role("textbox", name=name, exact=True)
    field.fill(text)
    field.press("Enter")


def move_to(plot, across, up, **options):
    box = plot.bounding_box()
    plot.page.mouse.move(
        box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"], **options
    )


def drag(plot, start, end):
    """Drag between two points, given as shares from the left and from the bottom."""
    # At the very top of the window, Notebook 6's toolbar would take the press.
    plot.evaluate("(e) => { e.style.scrollMargin = '20px'; e.scrollIntoView({block: 'nearest'}) }")
    for point, act in ((start, plot.page.mouse.down), (end, plot.page.mouse.up)):
        move_to(plot, *point, steps=4)
        act()


def click(plot, across, up=0.5):
    drag(plot, (across, up), (across, up))


def eventually(check, seconds=30):
    """Repeat until the check's assertions hold: marks take a moment to follow."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.25)


def drawn_lines(page, **style):
    """Return the points of the main chart's lines of this style, as a reader would measure them."""
    lines = page.locator(".pdlime-chart").first.evaluate(_LINES)
    return [np.array(line["points"]) for line in lines if style.items() <= line.items()]


def expect_line(page, x, y, **style):
    def check():
        found = drawn_lines(page, **style)
        assert [line.shape for line in found] == [(len(x), 2)]
        np.testing.assert_allclose(found[0][:, 0], x, atol=np.ptp(x) / 200)
        np.testing.assert_allclose(found[0][:, 1], y, atol=0.008)

    eventually(check)


def expect_bqplot(page):
    """Wait until it has taken over every chart."""
    expect(page.locator(".pdlime-plot").first).to_be_attached()
    expect(page.locator(".pdlime-plot:not(:has([data-drawn]))")).to_have_count(0)


def expect_no_overflow(page):
    """Nothing sticks out of its pane, and no pane needs scrolling as a whole."""

    def check():
        found = [e for root in page.locator(".pdlime").all() for e in root.evaluate(_OVERFLOWING)]
        assert not found, found

    eventually(check)


def serious_violations(page):
    """A figure's marks hold no text and take no focus, and there can be thousands of them."""
    axe = ROOT / "js/node_modules/axe-core/axe.min.js"
    if not axe.exists():
        pytest.skip("axe-core is missing: run `npm install` in js/")
    page.evaluate(axe.read_text("utf-8"))
    found = page.evaluate(_AXE, [".pdlime-figure"])["violations"]
    return [
        (violation["id"], node["html"][:160], node.get("failureSummary"))
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
