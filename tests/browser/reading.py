"""Reads numbers from a page, and checks what every screen must satisfy."""

import pytest

from tests.browser.hosts import ROOT

CHURN = """import numpy as np
import pdlime_widgets as pw
from tests.definitions import with_value
from tests.models import churn
model, X, y = churn("boosted")"""

_OVERFLOWING = """(root) => {
  const edge = root.getBoundingClientRect();
  const apart = ".pdlime-instances, .pdlime-whatif, svg, canvas, option, details:not([open]) > div";
  const scrolls = (e) => e.closest(apart);
  return [...root.querySelectorAll("*")].filter((e) => {
    const box = e.getBoundingClientRect();
    return box.width && !scrolls(e) && (box.right > edge.right + 1 || box.left < edge.left - 1);
  }).map((e) => e.outerHTML.slice(0, 120));
}"""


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


def overflowing(page):
    """Return the elements that stick out of their widget."""
    return [
        found for root in page.locator(".pdlime").all() for found in root.evaluate(_OVERFLOWING)
    ]


def serious_violations(page):
    axe = ROOT / "js/node_modules/axe-core/axe.min.js"
    if not axe.exists():
        pytest.skip("axe-core is missing: run `npm install` in js/")
    page.evaluate(axe.read_text("utf-8"))
    found = page.evaluate("axe.run('.pdlime')")["violations"]
    return [
        (violation["id"], node["html"][:160], node.get("failureSummary"))
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
