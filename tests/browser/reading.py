"""Reads numbers from a page, and checks what every screen must satisfy."""

import time

import pytest

from tests.browser.hosts import ROOT

CHURN = """import numpy as np
import pdlime_widgets as pw
from tests.definitions import with_value
from tests.models import churn
model, X, y = churn("boosted")"""

_OVERFLOWING = """(root, among) => {
  const scrolling = ".pdlime-instances, .pdlime-whatif, option, details:not([open]) > div";
  return [...root.querySelectorAll(among)].filter((e) => {
    if (e.closest(scrolling) || (e.closest("svg, canvas") && !e.matches("text"))) return false;
    const own = e.getBoundingClientRect();
    const room = (e.matches("text") ? e.closest(".bqplot") : root).getBoundingClientRect();
    return own.width && (own.right > room.right + 1 || own.left < room.left - 1);
  }).map((e) => e.outerHTML.slice(0, 120));
}"""

_AXE = """(exclude) => axe.run({include: ".pdlime", exclude}, {resultTypes: ["violations"]})"""


def readout(page):
    return page.locator(".pdlime-pd-readout b").first


def weight_names(page):
    return page.locator(".pdlime-weights th")


def weight_numbers(page):
    return [
        float(text) for text in page.locator(".pdlime-weights .pdlime-number").all_inner_texts()
    ]


def button(page, name):
    return page.locator(".pdlime").get_by_role("button", name=name, exact=True).first


def overflowing(page, among="*"):
    """Return the elements that stick out of their widget, and the ticks cut off by their chart."""
    deadline = time.monotonic() + 10  # A chart takes a moment to fit a new width.
    while True:
        roots = page.locator(".pdlime").all()
        found = [e for root in roots for e in root.evaluate(_OVERFLOWING, among)]
        if not found or time.monotonic() > deadline:
            return found


def serious_violations(page, exclude=()):
    axe = ROOT / "js/node_modules/axe-core/axe.min.js"
    if not axe.exists():
        pytest.skip("axe-core is missing: run `npm install` in js/")
    page.evaluate(axe.read_text("utf-8"))
    found = page.evaluate(_AXE, list(exclude))["violations"]
    return [
        (violation["id"], node["html"][:160], node.get("failureSummary"))
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
