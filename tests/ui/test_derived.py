"""Widgets follow derived columns by default, say so, and stop at one click."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import pdlime_widgets as pw
from tests.widgets.screens import about_model, shown


@pytest.fixture(scope="module")
def ages():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(40, 80, 300), "z": rng.normal(size=300)})
    X["age_sq"] = X.age**2
    return LinearRegression().fit(X, 2 * X.age - 0.03 * X.age_sq + X.z), X


def header(widget):
    return shown(widget, "controls", "head")[0]


def click(widget, on):
    widget.link.receive(widget, {"name": "derived", "value": on}, [])


OPEN = {
    "explore": lambda model, X: pw.explore(model, X, feature="age", instance=3),
    "curve": lambda model, X: pw.PDWidget(model, X, feature="age"),
    "compare": lambda model, X: pw.compare({"a": model, "b": model}, X, feature="age"),
}


@pytest.mark.parametrize("kind", OPEN)
def test_the_checkbox_switches_between_the_whole_effect_and_the_textbooks(ages, kind):
    widget = OPEN[kind](*ages)
    widget.value = 55

    def rises():
        curve = widget.result if kind == "curve" else widget.curve
        return curve.grid, np.diff(curve.average)

    for on in (True, False, True):
        click(widget, on)
        age, found = rises()
        np.testing.assert_allclose(found, np.diff(2 * age - 0.03 * age**2 * on), atol=1e-8)
        assert ("age_sq follows age." in about_model(widget)) == on
        checkbox = header(widget)["under_title"]
        assert (checkbox["label"], checkbox["value"]) == ("age_sq follows age", on)
        assert widget.settings == ({} if on else {"derived": False})
        assert (widget.feature, widget.value) == ("age", 55)


def test_the_weights_widget_gives_the_derived_column_a_weight_only_when_switched_off(ages):
    widget = pw.LimeWidget(*ages, instance=4)
    assert set(widget.result.features) == {"age", "z"}
    click(widget, False)
    assert (set(widget.result.features), widget.instance) == ({"age", "z", "age_sq"}, 4)


def test_copied_code_restores_edits_that_only_exist_when_switched_off(ages):
    model, X = ages
    explorer, view = pw.explore(model, X, instance=0), pw.explore(model, X)
    explorer.settings = {"derived": False}
    explorer.edits = {"age": 50, "age_sq": 100}
    exec(explorer.to_code())
    assert view.prediction == pytest.approx(model.predict(X[:1].assign(age=50, age_sq=100))[0])


def test_a_table_with_no_derived_column_has_no_checkbox(ages):
    X = ages[1][["age", "z"]]
    assert "under_title" not in header(pw.explore(lambda X: X.age, X))


def test_the_verdicts_follow_derived_columns_unasked(ages):
    engine = pw.PartialDependence(*ages)
    assert engine.monotonicity({"age": "up"}).share[0] == 1
    assert pw.PartialDependence(*ages, derived={}).monotonicity({"age": "up"}).share[0] == 0
    assert engine.findings().empty
    with pytest.warns(UserWarning, match="derived='auto'"):
        assert len(engine.importance()) == 3
    X, importance = ages[1], pw.PartialDependence(*ages, derived="auto").importance()
    assert list(importance.feature) == ["age", "z"]
    assert importance.importance[0] == pytest.approx(np.std(2 * X.age - 0.03 * X.age_sq))


def test_moving_together_keeps_an_hour_on_its_circle():
    hour = np.arange(480) % 24
    X = pd.DataFrame({"hour": hour, "s": np.sin(hour * np.pi / 12), "c": np.cos(hour * np.pi / 12)})
    curve = pw.PartialDependence(lambda X: X.s + 2 * X.c, X).curve("hour", move_with="auto")
    np.testing.assert_allclose(curve.average, (X.s + 2 * X.c)[:24], atol=1e-9)


def test_a_report_says_what_follows_what_and_draws_the_whole_effect(ages, tmp_path):
    page = pw.explore(*ages).save_html(tmp_path / "report.html").read_text("utf-8")
    assert "age_sq follows age." in page
    assert "age_sq moves with it" in page
