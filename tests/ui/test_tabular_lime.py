import numpy as np
import pytest

import pdlime_widgets as pw
from tests import cases
from tests.fitted import penguins
from tests.widgets.screens import errors, listed, points, send, settle, shown


@pytest.fixture
def widget(opened):
    return opened(pw.LimeWidget(*penguins()))


def test_every_trait_gives_the_engines_explanation(widget):
    widget.instance, widget.n_features, widget.kernel_width, widget.target = 200, 3, 2.0, "Adelie"
    engine = pw.TabularLime(*penguins()[:2], kernel_width=2.0)
    assert widget.result.as_list() == engine.explain(200, n_features=3, target="Adelie").as_list()
    rows = shown(widget, "weights")[0]["rows"]
    assert [row["label"] for row in rows] == list(widget.result.labels)
    assert [points(row["weight"]) for row in rows] == pytest.approx(widget.result.weights, abs=5e-3)
    assert 200 in listed(widget)


def test_the_controls_set_the_traits(widget):
    for name, value in (
        ("instance", 5),
        ("n_features", "2"),
        ("kernel_width", "1.5"),
        ("target", 3),
    ):
        send(widget, name, value)
    assert (widget.instance, widget.n_features, widget.kernel_width, widget.target) == (
        5,
        2,
        1.5,
        "Gentoo",
    )
    send(widget, "n_features", "many")
    assert "takes a number" in errors(widget)[0]
    assert widget.n_features == 2


def test_with_three_classes_the_explanation_follows_the_prediction(widget):
    widget.instance = 200
    assert (widget.target, widget.result.target) == (None, "Gentoo")


def test_a_new_row_can_be_explained(widget):
    model, X, _ = penguins()
    widget.instance = X.iloc[[0]].assign(bill_length_mm=55.0)
    assert widget.result.prediction == pytest.approx(model.predict_proba(widget.instance).max())


def test_the_table_filters_searches_sorts_and_pages(widget):
    model, X, y = penguins()
    send(widget, "mistakes", True)
    assert listed(widget) == np.flatnonzero(model.predict(X) != y).tolist() != []
    send(widget, "mistakes", False)
    send(widget, "search", "dream")
    send(widget, "page", 1)
    assert listed(widget) == np.flatnonzero(X.island == "Dream")[40:80].tolist()
    send(widget, "search", "body_mass_g >= 6000")
    mass = [h["title"] for h in shown(widget, "instances")[0]["headers"]].index("body_mass_g")
    send(widget, "sort", mass)
    send(widget, "sort", mass)
    assert X.body_mass_g[listed(widget)].tolist() == [6300, 6050, 6000, 6000]


def test_the_arrow_keys_walk_the_listed_rows_across_pages(widget):
    send(widget, "search", "island = Dream")
    dream = np.flatnonzero(penguins()[1].island == "Dream").tolist()
    for at, first in [(39, 0), (40, 40), (123, 120), (39, 0)]:
        send(widget, "listed", at)
        table = shown(widget, "instances")[0]
        assert widget.instance == table["selected"] == dream[at]
        assert (table["first"], listed(widget)) == (first, dream[first : first + 40])


def test_index_labels_are_shown_and_found_while_positions_select(opened):
    widget = opened(pw.LimeWidget(*cases.case("string index")))
    send(widget, "search", "id42")
    assert listed(widget) == [42]
    assert shown(widget, "instances")[0]["rows"][0]["cells"][0] == "id42"


def test_a_regression_lists_its_largest_errors(opened):
    X = np.arange(40.0)[:, None]
    widget = opened(pw.LimeWidget(lambda X: X[:, 0], X, X[:, 0] * 2))
    send(widget, "mistakes", True)
    assert listed(widget) == [36, 37, 38, 39]


def test_one_click_groups_related_features(widget):
    send(widget, "grouped", True)
    assert any(isinstance(feature, tuple) for feature in widget.result.features)
    send(widget, "grouped", False)
    assert len(widget.result.features) == 7


def test_a_weight_that_may_be_zero_looks_so(opened):
    widget = opened(pw.LimeWidget(lambda X: X[:, 0], cases.rng().random((50, 8)), instance=[2] * 8))
    marks = shown(widget, "weights")[0]["chart"]["marks"]
    real, *noise = (tone != "faint" for tone in marks[1]["tones"])
    assert real
    assert sum(noise) <= 1


def test_predictions_for_a_long_table_arrive_between_actions(opened):
    X = np.arange(25_000.0)[:, None]
    widget = opened(pw.LimeWidget(lambda X: -X[:, 0], X))
    assert shown(widget, "progress")
    send(widget, "sort", 1)
    settle(widget)
    assert (listed(widget)[0], shown(widget, "progress")) == (24_999, [])
