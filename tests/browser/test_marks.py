"""The pixels that the two page renderers paint, against the description."""

import numpy as np
import pytest

import pdlime_widgets as pw
from tests.models import penguins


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
