"""The waterfall on the screen starts from the mean prediction of all the rows."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

import pdlime_widgets as pw
from pdlime_widgets.charts.description import Bars
from pdlime_widgets.ui.blocks import Weights
from tests.widgets.screens import details, number, send, typed_block

X = np.random.default_rng(0).normal(size=(900, 3))


def assert_drawn_from_the_mean(widget, predictions):
    block = typed_block(widget, "side", Weights)
    starts, _, ends, _ = next(m for m in block.chart.marks if isinstance(m, Bars)).corners
    assert (starts[0], ends[-1]) == pytest.approx(
        (predictions.mean(), predictions[widget.instance])
    )
    value, name, _ = block.figures[0]
    assert (number(value), name) == (pytest.approx(predictions.mean(), abs=0.01), "average")


@pytest.mark.parametrize("make", [pw.LimeWidget, pw.explore])
def test_the_waterfall_starts_from_the_mean_also_after_a_refit(make, opened):
    model = KNeighborsRegressor(2).fit(X[:50], X[:50].prod(axis=1))
    widget = opened(make(model, X, instance=0))
    send(widget, "kernel", 1)
    assert_drawn_from_the_mean(widget, model.predict(X))
    assert "95% intervals" in details(widget, "side")
    model.fit(X[:50], 3 + X[:50, 0])
    widget.instance = 1
    assert_drawn_from_the_mean(widget, model.predict(X))


def test_a_report_says_that_all_the_rows_are_the_background(opened, tmp_path):
    widget = opened(pw.LimeWidget(lambda X: X[:, 0], X, kernel="shapley"))
    page = widget.save_html(tmp_path / "why.html").read_text(encoding="utf-8")
    assert "Shapley weights with all the data as the background (900 rows)" in page
