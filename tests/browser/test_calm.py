"""The chart gets the room and nothing is cut, in JupyterLab at 1440 × 800 with the file browser."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.browser.reading import (
    CHURN,
    button,
    command,
    enter_full_screen,
    expect_no_overflow,
    serious_violations,
)

_MEASURE = """(root) => {
  const isShown = (e) => e.checkVisibility({ visibilityProperty: true });
  const all = (selector) => [...root.querySelectorAll(selector)].filter(isShown);
  const box = (e) => e.getBoundingClientRect();
  const lists = ".pdlime-thumbnails, .pdlime-weights, .pdlime-instances";
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const uncounted = `${lists}, [data-pane=list], [data-pane=foot], option, style, .pdlime-unseen`;
  let words = "";
  while (texts.nextNode()) {
    const { parentElement: parent, data, previousSibling } = texts.currentNode;
    if (!isShown(parent) || parent.closest(uncounted)) continue;
    words += (previousSibling?.localName === "wbr" ? "" : " ") + data;
  }
  const isCut = (e) =>
    getComputedStyle(e).overflowX !== "visible" &&
    (e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1);
  const { width, height } = box(root.querySelector("[data-pane=main] .pdlime-plot"));
  return {
    plot: [width, height],
    height: box(root).height,
    bar: Math.max(0, ...all("[data-pane=side] [data-mark=bars] rect").map((e) => box(e).width)),
    controls: all("button, select, input").filter((e) => !e.closest(lists)).length,
    words: words.split(/\\s+/).filter((word) => /\\p{L}/u.test(word)),
    notices: all(".pdlime-notice").length,
    cut: all("p, span, label, button, input[type=text], .pdlime-notice")
      .filter((e) => isCut(e) || (e.matches("input") && e.scrollWidth > e.clientWidth + 1))
      .map((e) => e.outerHTML.slice(0, 120)),
    unexplained: all(".pdlime-shortened").filter((e) => !e.title).length,
  };
}"""
_PLACES = """(root) => [...root.querySelectorAll(
  ".pdlime-plot, .pdlime-weights tr, [data-name=view] button, .pdlime-instances, .pdlime-sentence"
)].map((e) => e.getBoundingClientRect()).map(({ x, y, width, height }) =>
  [x, y - root.getBoundingClientRect().y, width, height].map(Math.round))"""

# Each mode's traits and settings. Of two that exclude each other, the later one wins.
MODES = """MODES = {
    "plain": ({}, {}),
    "selection": ({"selection": range(60)}, {}),
    "edits": ({"edits": {NAMES[0]: 9000}}, {}),
    "shapley": ({"kernel": "shapley"}, {}),
    "levels": ({"feature": SEGMENT}, {}),
    "split": ({"split_by": NAMES[2]}, {}),
    "direction": ({"monotone": {NAMES[0]: "up"}}, {}),
    "rules": ({}, {"regions": True}),
    "observed": ({}, {"observed": True}),
    "from zero": ({}, {"centred": True}),
    "together": ({}, {"move_with": "auto"}),
    "ale": ({}, {"ale": True}),
    "pair": ({}, {"second_feature": NAMES[1]}),
    "grouped": ({}, {"grouped": True}),
    "changes": ({}, {"counterfactuals": True}),
    "pairs": ({}, {"overview": "pairs"}),
    "map": ({}, {"below": "map"}),
    "beeswarm": ({}, {"below": "beeswarm"}),
}
def enter(*names):
    changes = dict(feature=NAMES[0], selection=[], edits={}, kernel="exponential", split_by=None)
    changes |= dict(w.link.view.with_settings_unpacked({"settings": {}}), monotone={})
    for name in names:
        changes |= MODES[name][0] | MODES[name][1]
    w.link.run(lambda: w.link.view.change(changes))
    if "beeswarm" in names:
        w.link.run(w.link.view.complete)"""
LONG = f"""import pdlime_widgets as pw
from tests.browser.long_names import *
{MODES}
w = pw.explore(*long_names(), n_samples=256, max_rows=100, renderer="svg")
w"""
# Only these change what the curve's pane holds, so every pair of them is tried.
OF_THE_CURVE = [
    "selection",
    "levels",
    "split",
    "direction",
    "rules",
    "observed",
    "together",
    "pair",
]
OTHER_PAIRS = [("edits", "changes"), ("shapley", "grouped"), ("map", "selection"), ("ale", "rules")]


def measure(root):
    sizes = root.evaluate(_MEASURE)
    assert (sizes["cut"], sizes["unexplained"]) == ([], 0)
    assert sizes["notices"] <= 1
    return sizes


def check_first_view(root):
    sizes = measure(root)
    assert sizes["plot"][0] >= 400
    assert sizes["plot"][1] >= 260
    assert sizes["bar"] >= 120
    assert sizes["height"] <= 680
    assert sizes["controls"] <= 22
    assert len(sizes["words"]) <= 90, sizes["words"]
    expect_no_overflow(root.page)
    return sizes


@pytest.fixture
def explorer(notebook):
    def open_explorer(*cells):
        tab = notebook(*cells)
        tab.command("application:toggle-left-area")
        root = tab.page.locator(".pdlime")
        expect(root.locator(".pdlime-plot")).to_be_visible()
        root.evaluate("(e) => e.scrollIntoView()")
        return tab, root

    return open_explorer


def test_the_first_view_is_calm_keeps_still_and_grows_with_the_window(explorer):
    tab, root = explorer(CHURN.replace("boosted", "light"), "w = pw.explore(model, X, y); w")
    page, before = tab.page, root.evaluate(_PLACES)
    expect(root.locator(".pdlime-thumbnail").first).to_have_attribute("aria-pressed", "true")
    tab.run("w.findings()")
    assert root.evaluate(_PLACES) == before
    assert root.bounding_box()["width"] < 1020
    usual = check_first_view(root)
    expect(root.locator(".pdlime-instance[aria-selected=true] td").first).to_be_in_viewport(
        ratio=0.9
    )

    page.set_viewport_size({"width": 2200, "height": 1100})
    wide = measure(root)
    enter_full_screen(page)
    full = measure(root)
    command(page, "Exit full screen")
    expect(button(page, "More")).to_be_focused()
    assert usual["plot"][0] + 300 < wide["plot"][0] < full["plot"][0]
    assert full["plot"][1] > usual["plot"][1] + 250
    assert wide["bar"] > usual["bar"]


def test_with_80_long_names_no_mode_or_pair_of_modes_squeezes_the_chart(explorer):
    tab, root = explorer(LONG)
    expect(root.locator(".pdlime-thumbnail")).to_have_count(79)
    check_first_view(root)
    tab.run("enter('plain')")  # This feature has a notice.
    expect(root.locator(".pdlime-notice")).to_be_visible()
    check_first_view(root)
    button(tab.page, "More").focus()
    tab.run("for job in w.link.view.jobs(): job.pause(True)")

    def check(*names):
        tab.run(f"enter(*{names!r})")
        tab.page.evaluate("new Promise(requestAnimationFrame)")
        sizes = measure(root)
        assert sizes["plot"][1] >= 220, names
        assert sizes["height"] <= 680, names
        expect_no_overflow(tab.page)
        expect(root.locator(".pdlime-error")).to_have_count(0)

    for name in tab.value("list(MODES)"):
        check(name)
    for pair in [*itertools.combinations(OF_THE_CURVE, 2), *OTHER_PAIRS]:
        if pair != ("together", "pair"):  # Features move together only along a curve.
            check(*pair)

    tab.page.set_viewport_size({"width": 1130, "height": 800})
    assert root.bounding_box()["width"] <= 700
    for names in [("plain",), ("pair", "selection"), ("rules", "edits"), ("changes", "map")]:
        check(*names)
    try:
        tab.theme("Dark")
        assert serious_violations(tab.page) == []
    finally:
        tab.theme("Light")
