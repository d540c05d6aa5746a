"""A model that is refitted in place, while an engine or a widget holds it."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import pdlime_widgets as pw
from tests.definitions import codes
from tests.widgets.screens import number, settle, shown

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0]


@pytest.fixture
def model():
    return LinearRegression().fit(X, Y)


def spoil(model):
    model.fit(X, np.full(len(X), 5))


def header_note(widget):
    return shown(widget, "controls", "head")[0]["note"]


@pytest.mark.parametrize(
    ("engine", "ask"),
    [
        (pw.PartialDependence, lambda engine: engine.curve(0)),
        (pw.PartialDependence, lambda engine: engine.ale(0)),
        (pw.PartialDependence, lambda engine: engine.surface(0, 1)),
        (pw.TabularLime, lambda engine: engine.explain(0)),
        (pw.TabularLime, lambda engine: engine.explain_many([0, 1])[1]),
    ],
)
def test_an_engine_calls_the_model_weak_only_while_it_is(engine, ask, model):
    engine, weak = engine(model, X, y=Y), []
    for refit in (lambda: None, lambda: spoil(model), lambda: model.fit(X, Y)):
        refit()
        weak.append("weak_model" in codes(ask(engine)))
    assert weak == [False, True, False]


@pytest.mark.parametrize(
    ("kind", "trait", "read"),
    [
        (pw.PDWidget, "value", lambda widget: [widget.dependence, *widget.result.average]),
        (pw.LimeWidget, "instance", lambda widget: [widget.result.prediction]),
        (pw.LimeWidget, "n_features", lambda widget: [widget.result.prediction]),
        (pw.Explorer, "value", lambda widget: [widget.prediction, *widget.curve.average]),
    ],
)
def test_the_next_change_brings_results_table_and_score_up_to_date(
    kind, trait, read, model, opened
):
    widget = opened(kind(model, X, Y))
    settle(widget)
    assert "R² 1.00" in header_note(widget)
    spoil(model)
    setattr(widget, trait, 1)
    np.testing.assert_allclose(read(widget), 5)
    assert f"R² {model.score(X, Y):.2f}" in header_note(widget)
    for table in shown(widget, "instances"):
        assert {number(row["cells"][1]) for row in table["rows"]} == {5}


def test_the_thumbnails_are_drawn_again_after_a_refit(model, opened):
    explorer = opened(pw.explore(model, X, feature=0))
    for used in (0, 1):
        model.fit(X, X[:, used])
        explorer.value = used
        settle(explorer)
        assert shown(explorer, "thumbnails")[0]["items"][0]["name"] == f"x{used}"


def test_a_text_widget_scores_the_model_again_for_the_next_text(opened):
    sign = [1]
    texts, y = ["good", "bad"] * 10, [1, -1] * 10
    widget = opened(
        pw.TextLimeWidget(lambda ts: [sign[0] * (2 * ("g" in t) - 1) for t in ts], texts, y)
    )
    assert "R² 1.00" in header_note(widget)
    sign[0] = -1
    widget.instance = 1
    assert "R² -3.00" in header_note(widget)


@pytest.mark.parametrize(("offset", "y"), [(1e6, Y), (0, np.arange(40.0) == 39)])
def test_a_refit_is_noticed_among_large_outputs_and_where_few_rows_change(offset, y):
    slope, rows = [1.0], np.column_stack([y, y]).astype(float)
    engine = pw.PartialDependence(lambda X: offset + slope[0] * X[:, 0], rows, y=offset + y)
    assert "weak_model" not in codes(engine.curve(0))
    slope[0] = 0.0
    assert "weak_model" in codes(engine.curve(0))
