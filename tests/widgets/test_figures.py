import contextlib
import io

import bqplot
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdlime_widgets.charts.description import Area, Bars, Cells, Dots, Image, Line
from pdlime_widgets.widgets.figures import Figure
from tests.charts.descriptions import (
    KINDS,
    assert_same_strokes,
    charts,
    placed,
    rectangles,
    strokes,
)
from tests.widgets.screens import open_models


def paint(tone, mark):
    return [f"var(--pdlime-{tone})"], [mark.opacity]


def check_filled(drawn, loops, tone, mark):
    assert (drawn.fill, drawn.stroke_width) == ("inside", 0)
    assert (drawn.fill_colors, drawn.fill_opacities) == paint(tone, mark)
    assert_same_strokes(strokes(drawn.x, drawn.y), loops)


def check_cells(drawn, mark):
    assert (drawn.column[[0, -1]].tolist(), drawn.row[[0, -1]].tolist()) == (
        mark.x[[0, -1]].tolist(),
        mark.y[[0, -1]].tolist(),
    )
    assert drawn.color.shape == (len(drawn.row) - 1, len(drawn.column) - 1)
    for (j, i), value in np.ndenumerate(drawn.color):
        x, y = drawn.column[i : i + 2].mean(), drawn.row[j : j + 2].mean()
        assert value == mark.values[np.searchsorted(mark.x, x) - 1, np.searchsorted(mark.y, y) - 1]
    ramp = drawn.scales["color"]
    assert ((ramp.min, ramp.max), tuple(ramp.colors)) == (mark.extent, mark.ramp)


def check_mark(mark, chart, take):
    match mark:
        case Line() if np.isfinite(mark.y).any():
            drawn = take(bqplot.Lines)
            assert np.isfinite(drawn.y[-1])
            assert_same_strokes(strokes(drawn.x, drawn.y), strokes(mark.x, mark.y))
            assert (drawn.colors, drawn.opacities) == paint(mark.tone, mark)
            assert (drawn.stroke_width, drawn.fill) == (mark.width, "none")
            assert (drawn.line_style == "dashed") == mark.dashed
        case Area() if np.size(mark.y):
            check_filled(take(bqplot.Lines), strokes(mark.x, mark.y), mark.tone, mark)
        case Bars():
            loops = {}
            for (x0, y0, x1, y1), tone in rectangles(mark):
                loops.setdefault(tone, []).append([[x0, y0], [x0, y1], [x1, y1], [x1, y0]])
            for tone, corners in loops.items():
                check_filled(take(bqplot.Lines), corners, tone, mark)
        case Dots() if placed(mark).size:
            drawn = take(bqplot.Scatter)
            areas = drawn.default_size * (
                np.ones(len(drawn.x)) if drawn.size is None else drawn.size
            )
            np.testing.assert_allclose([drawn.x, drawn.y, areas], placed(mark))
            assert (drawn.colors, drawn.opacities) == paint(mark.tone, mark)
            assert drawn.fill != mark.hollow
        case Cells():
            check_cells(take(bqplot.GridHeatMap), mark)
        case Image():
            drawn = take(bqplot.Image)
            np.testing.assert_array_equal(PIL.Image.open(io.BytesIO(drawn.image.value)), mark.shown)
            assert [*drawn.x, *drawn.y] == [chart.x.start, chart.x.end, chart.y.start, chart.y.end]


def check_figure(figure, chart):
    marks = list(figure.marks)

    def take(kind):
        assert isinstance(marks[0], kind)
        names = ("column", "row") if kind is bqplot.GridHeatMap else "xy"
        for name, axis in zip(names, (chart.x, chart.y), strict=True):
            scale = marks[0].scales[name]
            assert [scale.min, scale.max][:: -1 if scale.reverse else 1] == [axis.start, axis.end]
        return marks.pop(0)

    for mark in chart.marks:
        check_mark(mark, chart, take)
    assert marks == []


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=15)
@given(data=st.data())
def test_a_figure_holds_only_the_marks_of_its_latest_chart_and_frees_them_all(kind, data):
    before = open_models()
    with contextlib.closing(Figure()) as figure:
        for _ in range(3):
            chart = data.draw(charts(kind))
            figure.show(chart)
            check_figure(figure.widget, chart)
    assert open_models() == before
