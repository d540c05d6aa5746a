import numpy as np
import pytest

import pdlime_widgets as pw
from tests.definitions import ice_by_loop
from tests.fitted import penguins
from tests.widgets.screens import (
    bars,
    charts,
    choose,
    drawn,
    errors,
    listed,
    number,
    send,
    sentence,
    settle,
    shown,
    traits,
    words,
)


@pytest.fixture
def explorer(opened):
    return opened(pw.explore(*penguins(), feature="bill_length_mm", instance=0))


def adelie(X):
    return penguins()[0].predict_proba(X)[:, 0]


def test_an_instance_gets_its_own_line_prediction_and_weights(explorer):
    model, X, _ = penguins()
    explorer.instance = 30
    assert explorer.prediction == pytest.approx(adelie(X)[30])
    assert (
        explorer.explanation.as_list()
        == pw.TabularLime(model, X).explain(30, target="Adelie").as_list()
    )
    np.testing.assert_allclose(drawn(explorer, "row 30").y, explorer.curve.ice[30])


def test_edits_move_the_prediction_line_and_weights_and_reset_restores_them(explorer):
    model, X, _ = penguins()
    before, original = explorer.explanation.as_list(), X.copy()
    explorer.edits = {"island": "Dream", "bill_length_mm": 52}
    edited = X[:1].assign(island="Dream", bill_length_mm=52.0)
    assert explorer.prediction == pytest.approx(adelie(edited)[0])
    assert (
        explorer.explanation.as_list()
        == pw.TabularLime(model, X).explain(edited, target="Adelie").as_list()
    )
    line = ice_by_loop(adelie, edited, "bill_length_mm", explorer.curve.grid)[0]
    np.testing.assert_allclose(drawn(explorer, "edited row 0").y, line)
    assert "flips to “Chinstrap”" in sentence(explorer, "side")
    send(explorer, "reset")
    assert (explorer.edits, explorer.explanation.as_list()) == ({}, before)
    assert X.equals(original)


def test_what_if_controls_suit_each_type_and_another_instance_drops_the_edits(explorer):
    kinds = {
        row["name"]: [row[part]["type"] for part in ("slider", "field") if part in row]
        for row in shown(explorer, "weights")[0]["rows"]
    }
    assert (kinds["island"], kinds["body_mass_g"]) == (["select"], ["range", "text"])
    send(explorer, "choose", [5, 2])
    send(explorer, "type", [4, "4,100"])
    assert explorer.edits == {"sex": None, "body_mass_g": 4100}
    explorer.edits["year"] = 1
    assert "year" not in explorer.edits
    explorer.instance = 1
    assert explorer.edits == {}


def test_an_edited_rows_line_passes_through_its_prediction_when_partners_move(explorer):
    send(explorer, "move", True)
    explorer.edits = {"bill_length_mm": explorer.curve.grid[40]}
    assert drawn(explorer, "edited row 0").y[40] == pytest.approx(explorer.prediction, abs=0.05)


def test_a_selection_filters_the_table_gets_its_own_curve_and_is_described(explorer):
    X = penguins()[1]
    explorer.selection = heavy = np.flatnonzero(X.body_mass_g > 5500)
    assert listed(explorer) == explorer.selection == heavy.tolist()
    expected = ice_by_loop(adelie, X.iloc[heavy], "bill_length_mm", explorer.curve.grid).mean(
        axis=0
    )
    np.testing.assert_allclose(drawn(explorer, "selection").y, expected)
    assert shown(explorer, "contrast")[0]["name"] == "body_mass_g"
    send(explorer, "clear")
    assert (explorer.selection, drawn(explorer, "selection")) == ([], None)


def test_a_filtered_table_becomes_a_selection_without_a_mouse(explorer):
    send(explorer, "search", "island = Torgersen")
    send(explorer, "select")
    assert explorer.selection == np.flatnonzero(penguins()[1].island == "Torgersen").tolist()


def shares(chart, x, y):
    return [float(chart.x.share(x)), float(chart.y.share(y))]


@pytest.mark.parametrize("centred", [False, True])
def test_a_box_on_the_curve_selects_the_rows_whose_lines_are_drawn_through_it(centred, opened):
    X = np.array([[0.0, 1], [10, -1], [0, 0], [5, 2]])
    explorer = opened(pw.explore(lambda X: (X[:, 0] + 5) * X[:, 1], X, feature=0))
    send(explorer, "centred", centred)
    chart, _ = charts(explorer)[0]
    send(explorer, "select_lines", [shares(chart, 5, 11), shares(chart, 4, 7)])
    assert explorer.selection == [3 if centred else 0]


def test_a_click_on_the_map_opens_a_row_and_a_box_selects_also_rows_not_drawn(opened):
    X = np.random.default_rng(0).random((900, 2))
    explorer = opened(pw.explore(lambda X: X[:, 1], X, feature=0))
    send(explorer, "below", 1)
    (chart, _), dots = charts(explorer)[0], drawn(explorer, "600 rows")
    x, y = dots.x[7], dots.y[7]
    send(explorer, "pick_dot", [shares(chart, x, y), [600, 200]])
    assert X[explorer.instance] == pytest.approx([x, y])
    send(explorer, "select_dots", [shares(chart, 0.2, 0.9), shares(chart, 0.4, 0.5)])
    assert (
        explorer.selection == np.flatnonzero(((X > [0.2, 0.5]) & (X < [0.4, 0.9])).all(1)).tolist()
    )


def test_the_overview_fills_in_and_each_entry_opens_its_subject(explorer):
    model, X, _ = penguins()
    assert shown(explorer, "progress")
    settle(explorer)
    assert (shown(explorer, "progress"), errors(explorer)) == ([], [])
    engine, thumbnails = pw.PartialDependence(model, X), shown(explorer, "thumbnails")[0]["items"]
    assert [item["name"] for item in thumbnails] == engine.importance().feature.tolist()
    send(explorer, "feature", thumbnails[1]["opens"])
    assert explorer.feature == thumbnails[1]["name"]
    choose(explorer, "overview", "Pairs")
    send(explorer, "pair", shown(explorer, "ranking")[0]["items"][0]["opens"])
    assert explorer.link.view.state.pd.surface.features == tuple(
        engine.interactions().loc[0, ["a", "b"]]
    )
    explorer.settings = {"overview": "typical"}
    send(explorer, "instance", picked := shown(explorer, "ranking")[0]["items"][1]["opens"])
    assert explorer.instance == picked


def test_clicking_a_weight_opens_its_curve(explorer):
    row = bars(explorer)[1]
    send(explorer, "open", row["opens"])
    assert explorer.curve.feature == row["name"]


def test_each_engine_gets_its_own_options(opened):
    explorer = opened(pw.explore(*penguins(), sampling="bins", max_rows=50, method="model"))
    assert (len(explorer.curve.ice), explorer.explanation.method) == (50, "model")
    assert any("≤" in label for label in explorer.explanation.labels)
    with pytest.raises(TypeError, match="samplng"):
        pw.explore(*penguins(), samplng="bins")


@pytest.mark.parametrize(
    ("trait", "value"),
    [
        ("instance", 999),
        ("instance", "0"),
        ("selection", [0, 999]),
        ("selection", 3),
        ("selection", [[1], 2]),
        ("edits", {"nope": 1}),
        ("edits", {"island": "Mars"}),
        ("edits", [1]),
        ("settings", {"overview": "tables"}),
        ("settings", {"sort": (99, True)}),
        ("settings", {"centred": True, "n_features": 0}),
    ],
)
def test_a_bad_value_raises_and_changes_nothing(explorer, trait, value):
    before = traits(explorer)
    with pytest.raises(pw.InputError):
        setattr(explorer, trait, value)
    assert traits(explorer) == before


def test_columns_that_the_model_ignores_get_next_to_no_mean_weight(opened):
    X = np.random.default_rng(0).lognormal(size=(500, 6))
    explorer = opened(pw.explore(lambda X: X[:, 0], X))
    explorer.settings = {"view": "check", "check": "importance", "other_importances": True}
    settle(explorer)
    items = shown(explorer, "bartable")[0]["items"]
    used, *ignored = (number(item["numbers"][1]) for item in items)
    assert used == pytest.approx(np.abs(X[:, 0] - X[:, 0].mean()).mean(), rel=0.4)
    assert max(ignored) < used / 50


def test_a_rare_class_gets_enough_digits_and_an_axis_that_shows_its_curve(opened):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X[5, 1] = 20

    def rare(X):
        p = 1 / (1 + np.exp(8 - X[:, 0] / 2 - X[:, 1]))
        return np.column_stack([1 - p, p])

    y = np.isin(np.arange(2000), [5, 6, 7]).astype(int)
    explorer = opened(pw.explore(rare, X, y, feature=0, instance=0))
    assert "accuracy 99.90% and" in shown(explorer, "controls", "head")[0]["note"]
    assert number(shown(explorer, "sentence", "side")[0]["emphasis"]) == pytest.approx(
        explorer.prediction, rel=0.2
    )
    scale = drawn(explorer, "average").scales["y"]
    assert scale.max < 0.1
    explorer.instance = 5
    assert scale.max > 0.99


def test_the_scatter_makes_room_for_an_outlier_and_says_that_it_is_off_the_axis(opened):
    X = np.random.default_rng(0).normal(size=(5000, 1))
    X[2] = 50
    explorer = opened(pw.explore(lambda X: X[:, 0], X))
    send(explorer, "below", 1)
    assert drawn(explorer, "600 rows").y.max() < 50
    explorer.instance = 2
    assert drawn(explorer, "row 2").scales["y"].max > 50
    assert any("such as the selected one" in text for text in words(explorer))
