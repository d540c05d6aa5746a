"""The Explorer's beeswarm opens one feature's weights against its values."""

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from pdlime_widgets.ui.blocks import Plot, every_block
from tests.widgets.screens import send, settle

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 2)), columns=["dose", "age"]).assign(
    town=["Secretville", *["Oldtown", "Newtown", "Oldtown"] * 13]
)


def response(X):
    return 4 * X.dose + X.dose * X.age + 0.5 * (X.town == "Oldtown")


def chart_of(widget):
    blocks = every_block(widget.link.view.screen["main"])
    return next(block.chart for block in blocks if isinstance(block, Plot))


def click(widget, x_share, y):
    send(widget, "pick_weight", [[float(x_share), float(chart_of(widget).y.share(y))], [400, 300]])


@pytest.fixture
def widget(opened):
    widget = opened(pw.explore(response, X, kernel="shapley"))
    widget.settings = {"below": "beeswarm"}
    settle(widget)
    return widget


def test_a_click_on_a_name_opens_its_scatter_whose_dots_open_their_rows(widget):
    weights = pw.TabularLime(response, X, kernel="shapley").summarize().weights
    click(widget, -1, 0)
    chart = chart_of(widget)
    assert (chart.x.title, chart.shaded.label) == ("dose", "age")
    np.testing.assert_allclose([chart.shaded.x, chart.shaded.y], [X.dose, weights.dose], atol=1e-9)
    row = int(X.dose.argmin())
    click(widget, chart.x.share(X.dose[row]), weights.dose[row])
    assert widget.instance == row
    send(widget, "weights_of", 0)
    assert chart_of(widget).y.levels


def test_an_unknown_feature_is_refused(widget):
    with pytest.raises(pw.InputError, match="Did you mean 'dose'"):
        widget.settings = {"weights_of": "dos"}


@pytest.mark.parametrize("settings", [{"weights_of": "town"}, {"colored_by": "town"}])
def test_a_report_leaves_out_a_scatter_that_names_a_rare_level(widget, settings, tmp_path):
    widget.instance = 1
    widget.settings = {"below": "beeswarm", "weights_of": "dose", **settings}
    settle(widget)
    chart = chart_of(widget)
    assert "Secretville" in str([chart.keys, chart.x.ticks])
    widget.save_html(tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert ("Secretville" in report, "names rare levels" in report) == (False, True)
