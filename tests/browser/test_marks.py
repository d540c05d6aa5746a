"""Bars and sliders are painted where the results' numbers say that they should be."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import pdlime_widgets as pw
from tests.browser.reading import readout, slider
from tests.fitted import penguins


def test_each_rows_bar_has_its_weights_length_side_and_colour(tab, tmp_path):
    widget = pw.LimeWidget(*penguins(), instance=160, target="Chinstrap")
    tab.page.goto(widget.save_html(tmp_path / "bars.html").as_uri())
    widget.close()
    weights = widget.result.weights
    bars = [bar.bounding_box() for bar in tab.page.locator(".pdlime-track rect").all()]
    pairs = list(zip(bars, weights, strict=True))
    assert min(weights) < 0 < max(weights)
    zeros = [bar["x"] + bar["width"] * (weight < 0) for bar, weight in pairs]
    assert np.ptp(zeros) < 0.1
    widths = np.array([bar["width"] for bar in bars])
    assert widths / widths[0] == pytest.approx(np.abs(weights / weights[0]), abs=0.005)
    fills = tab.page.locator(".pdlime-track rect").evaluate_all(
        "(r) => r.map((e) => e.getAttribute('fill'))"
    )
    assert fills == [f"var(--pdlime-{'raises' if w > 0 else 'lowers'})" for w in weights]


def test_the_sliders_thumb_lies_under_the_cursor_on_an_uneven_grid(tab, tmp_path):
    values = [0, 1, 2, 3, 30, 31, 100]
    X = pd.DataFrame({"age": [*values, np.nan] * 5})
    widget = pw.PDWidget(lambda rows: rows.age.fillna(50), X)
    page = tab.page
    page.goto(widget.save_html(tmp_path / "curve.html").as_uri())
    widget.close()
    handle, places = slider(page), []
    handle.press("Home")
    for value in [*values, 50]:
        assert float(readout(page).inner_text()) == value
        places.append(page.locator(".pdlime-cursor").first.bounding_box()["x"])
        handle.press("ArrowRight")
    expect(handle).to_have_attribute("aria-valuetext", "(missing)")
    box = handle.bounding_box()
    for stop in (0, 4, 6):
        page.mouse.click(places[stop] - 1, box["y"] + box["height"] / 2)
        expect(handle).to_have_attribute("aria-valuetext", str(values[stop]))
        share = handle.evaluate("(e) => (e.value - e.min) / (e.max - e.min)")
        assert box["x"] + 7 + share * (box["width"] - 14) == pytest.approx(places[stop], abs=2)
