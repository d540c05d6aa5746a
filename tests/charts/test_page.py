import base64
import io
import json

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdlime_widgets.charts.description import Area, Bars, Cells, Dots, Image, Line
from pdlime_widgets.charts.page import UNITS, chart_json
from tests.charts.descriptions import (
    KINDS,
    assert_same_strokes,
    charts,
    placed,
    rectangles,
    strokes,
)

NEAR = 1e-3
"""Half a unit of the page, on the longest axis."""


def in_values(chart, x, y):
    """The page counts from the left and from the top."""
    x, y = (np.array(places, dtype=float) / UNITS for places in (x, y))
    return (
        chart.x.start + x * (chart.x.end - chart.x.start),
        chart.y.end + y * (chart.y.start - chart.y.end),
    )


def check_mark(mark, sent, x, y):
    match mark:
        case Line() | Area():
            assert_same_strokes(strokes(x, y), strokes(mark.x, mark.y), NEAR)
            if isinstance(mark, Line):
                assert (sent["width"], sent["dashed"]) == (mark.width, mark.dashed)
        case Bars():
            for i, (sides, tone) in enumerate(rectangles(mark)):
                assert [x[0, i], y[0, i], x[1, i], y[1, i]] == pytest.approx(sides, abs=NEAR)
                assert (sent["tones"][i] if sent["tones"] else sent["tone"]) == tone
            assert x.shape == (2, len(rectangles(mark)))
        case Dots():
            np.testing.assert_allclose([x, y], placed(mark)[:2], atol=NEAR)
            np.testing.assert_allclose(sent["radii"], np.sqrt(placed(mark)[2] / np.pi), atol=0.05)
            assert sent["hollow"] == mark.hollow
        case Cells():
            np.testing.assert_allclose([*x, *y], [*mark.x, *mark.y], atol=NEAR)
            rgb = [[list(bytes.fromhex(cell[1:])) for cell in column] for column in sent["colours"]]
            shares = (mark.values[..., None] - mark.extent[0]) / np.ptp(mark.extent)
            np.testing.assert_allclose(
                rgb, shares * list(bytes.fromhex(mark.ramp[1][1:])), atol=0.5
            )
        case Image():
            content = io.BytesIO(base64.b64decode(sent["source"].split(",")[1]))
            np.testing.assert_array_equal(PIL.Image.open(content), mark.rgb)
            assert sent["muted"] == mark.muted


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_the_page_gets_the_marks_ticks_and_cursor_described(kind, data):
    chart = data.draw(charts(kind))
    page = json.loads(json.dumps(chart_json(chart), allow_nan=False))
    for mark, sent in zip(chart.marks, page["marks"], strict=True):
        assert sent["kind"] == type(mark).__name__.lower()
        assert (sent["tone"], sent["opacity"]) == (mark.tone, mark.opacity)
        check_mark(mark, sent, *in_values(chart, sent["x"], sent["y"]))
    for k, axis in enumerate([page["x"], page["y"]]):
        ticks = {text: in_values(chart, at, at)[k] for at, text in axis["ticks"]}
        assert ticks == pytest.approx({"$a$": -1, "b": 2}, abs=NEAR)
    cursor = page["cursor"] and in_values(chart, *page["cursor"])
    assert cursor == (chart.cursor and pytest.approx(chart.cursor, abs=NEAR))
