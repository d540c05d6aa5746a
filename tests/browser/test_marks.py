"""The pixels that the two page renderers paint, against the description."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import pdlime_widgets as pw
from tests.browser.gallery import PROBES, gallery
from tests.browser.reading import eventually
from tests.models import penguins


def expect_colours(page):
    plots = page.locator(".pdlime-plot")
    expect(plots).to_have_count(len(PROBES))
    for plot, (chart, probes) in zip(plots.all(), PROBES, strict=True):

        def check(plot=plot, chart=chart, probes=probes):
            shot = Image.open(io.BytesIO(plot.screenshot())).convert("RGB")
            for (x, y), colour in probes.items():
                at = chart.x.share(x) * shot.width, (1 - chart.y.share(y)) * shot.height
                assert shot.getpixel(tuple(map(int, at))) == pytest.approx(colour, abs=3), (x, y)

        eventually(check)


def test_bqplot_paints_every_kind_of_mark_where_it_is_described(notebook):
    tab = notebook("from tests.browser.gallery import gallery\ngallery()")
    expect(tab.page.locator(".bqplot.figure")).to_have_count(len(PROBES))
    expect_colours(tab.page)


def test_the_svg_renderer_paints_every_kind_of_mark_where_it_is_described(tab, tmp_path):
    lesson = gallery()
    tab.page.goto(lesson.save_html(tmp_path / "marks.html").as_uri())
    lesson.close()
    expect_colours(tab.page)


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
