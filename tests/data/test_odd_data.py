"""Data as people save it gives the clean result, or a message that names the cause."""

import re
from decimal import Decimal
from types import SimpleNamespace
from xml.dom import minidom

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import pdlime_widgets as pw
from tests.definitions import codes, ice_by_loop, weights_of
from tests.widgets.screens import errors, picture, settle, words

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)).round(3), columns=["a", "b"])
LINE = LinearRegression().fit(X, 2 * X.a + X.b)


def shows_cleanly(model, table, **options):
    explorer = pw.explore(model, table, **options)
    settle(explorer)
    explorer.close()
    return errors(explorer) == []


def test_numbers_as_text_get_a_notice_and_mixed_numbers_the_clean_result():
    one_cell = X.astype(object)
    one_cell.loc[150, "a"] = "0.5"
    for table in (X.astype({"a": str}), one_cell):
        assert "numbers_as_text" in codes(pw.PartialDependence(LINE, table).curve("a"))
        assert "numbers_as_text" in codes(pw.TabularLime(LINE, table).explain(0))
    widget = pw.PDWidget(LINE, one_cell, feature="a")
    widget.close()
    assert "convert it with pd.to_numeric" in " ".join(words(widget))
    mixed = X.assign(a=[Decimal(str(v)) if k % 2 else v for k, v in enumerate(X.a)])
    clean, found = (pw.PartialDependence(LINE, table).importance() for table in (X, mixed))
    np.testing.assert_allclose(found.importance, clean.importance, rtol=1e-3)


@pytest.mark.parametrize(
    "labels",
    [
        [400.5, 401.5],
        [1.0, 0.0],
        pd.date_range("2020", periods=2),
        [("x", 1), ("x", 2)],
        [True, None],
    ],
)
def test_any_label_names_a_column(labels):
    table, second = X.set_axis(pd.Index(labels), axis=1), labels[1]

    def model(rows):
        return 3 * rows.iloc[:, 1]

    curve = pw.PartialDependence(model, table).curve(second, grid=[0, 1])
    assert list(curve.average) == [0, 3]
    assert str(pw.TabularLime(model, table).explain(0).features[0]) == str(second)
    assert shows_cleanly(model, table, feature=second)


@pytest.mark.parametrize(
    "column",
    [pd.period_range("2001-01", periods=200, freq="M"), pd.to_timedelta(np.arange(200), "us")],
)
def test_periods_and_short_durations_are_ordered_over_their_range(column):
    table = X.assign(when=column)

    def model(rows):
        return (rows["when"] > column[150]).astype(float)

    curve = pw.PartialDependence(model, table).curve("when", ice=True)
    assert curve.grid[0] < column[10] < column[190] < curve.grid[-1]
    assert list(curve.grid) == sorted(curve.grid)
    np.testing.assert_array_equal(curve.ice, ice_by_loop(model, table, "when", curve.grid))
    assert shows_cleanly(model, table, feature="when")


def test_huge_integers_are_kept_apart():
    table = X.assign(id=2**60 + np.arange(200) % 3)
    curve = pw.PartialDependence(lambda rows: rows["id"] - 2**60, table).curve("id")
    assert (list(curve.grid), list(curve.average)) == ([2**60 + k for k in range(3)], [0, 1, 2])


@pytest.mark.parametrize("method", ["model", "trees"])
def test_x_is_read_once_so_later_edits_change_nothing(method):
    table, model = X.copy(), RandomForestRegressor(3, random_state=0).fit(X, X.a * X.b)
    engine = pw.PartialDependence(model, table, method=method)
    explorer = pw.explore(model, table, method=method)
    table.loc[:, "b"] += 5
    table["new"] = 1
    expected = ice_by_loop(model.predict, X, "a", [1.0]).mean()
    explorer.feature, explorer.instance = "a", 5
    explorer.close()
    assert engine.at("a", 1.0) == pytest.approx(expected)
    assert explorer.prediction == pytest.approx(model.predict(X)[5])


@pytest.mark.parametrize(("cell", "said"), [(np.nan, "missing"), ("n/a", "'n/a'")])
def test_a_cell_that_the_model_refuses_is_named(cell, said):
    table = X.astype({"b": type(cell) if cell is np.nan else object}).rename(lambda k: f"id{k}")
    table.iloc[177, 1] = cell
    message = rf"row id177 \(position 177\) of X, where b is {said}"
    with pytest.raises(pw.InputError, match=message):
        pw.PartialDependence(LINE, table).curve("a")
    with pytest.raises(pw.InputError, match=message):
        pw.TabularLime(LINE, table).explain(0)


def test_a_column_of_infinities_gives_a_result():
    table = X.assign(c=np.inf, d=np.where(X.a > 0, np.inf, -np.inf))

    def model(rows):
        return rows.a + (rows.d > 0)

    curves = pw.PartialDependence(model, table).curves()
    assert np.ptp(curves["d"].average) == pytest.approx(1)
    assert np.ptp(curves["c"].average) == 0
    assert shows_cleanly(model, table, feature="d")


def test_characters_that_xml_forbids_leave_every_export_valid(tmp_path):
    levels = pd.Series(["form\x0cfeed", "lone\ud800", "plain", "nul\x00"] * 50, dtype=object)
    table = X.assign(**{"k\x0b": levels})
    explorer = pw.explore(lambda rows: rows.a + (rows["k\x0b"] == "plain"), table, feature="k\x0b")
    "".join(words(explorer)).encode()
    assert explorer.save_html(tmp_path / "report.html").read_text("utf-8")
    explorer.plot().savefig(tmp_path / "plot.svg")
    assert picture(explorer)
    explorer.close()
    assert minidom.parse(str(tmp_path / "plot.svg")).documentElement.tagName == "svg"


def test_the_remedy_for_three_dimensions_works():
    series = RNG.normal(size=(30, 4, 2))

    model = SimpleNamespace(predict=lambda batch: 2 * batch[:, 3, 1])
    with pytest.raises(pw.InputError, match="rows and columns") as refusal:
        pw.PartialDependence(model, series)
    table, function = re.search(r"Pass (.*?), with.*(lambda .*?\))\. ", str(refusal.value)).groups()
    names = {"X": series, "model": model}
    assert pw.PartialDependence(eval(function, names), eval(table, names)).at(7, 4.0) == 8


def test_a_mask_is_taken_wherever_instances_are():
    lime, mask = pw.TabularLime(LINE, X), X.a > 1.5
    positions = np.flatnonzero(mask)
    for given in (mask, mask.to_numpy(), mask.tolist()):
        found = [explanation.prediction for explanation in lime.explain_many(given)]
        np.testing.assert_allclose(found, LINE.predict(X[mask]))
        assert list(lime.pick(2, given).positions) == list(lime.pick(2, positions).positions)
    with pytest.raises(pw.InputError, match="mask"):
        lime.explain_many(mask[1:])


def test_a_missing_number_sets_a_subgroup_apart():
    table = X.assign(income=np.where(np.arange(200) < 50, np.nan, RNG.normal(size=200)))
    explorer = pw.explore(lambda rows: rows.a, table, selection=range(50))
    explorer.close()
    assert "is missing for 100% of them, against 0%" in " ".join(words(explorer))


def test_every_band_of_a_float_image_is_data():
    image, halves = np.full((4, 4, 4), 0.9), np.arange(16).reshape(4, 4) // 8
    lime = pw.ImageLime(lambda batch: batch[:, 0, 0, 3], segmenter=halves, hide=0.1)
    assert weights_of(lime.explain(image)) == pytest.approx({0: 0.8, 1: 0})


def test_whatever_the_tokenizer_returns_is_a_part():
    lime = pw.TextLime(lambda texts: [text.count(" ") for text in texts], tokenizer=list)
    assert weights_of(lime.explain("a b c")) == pytest.approx({" ": 2, "a": 0, "b": 0, "c": 0})


def test_the_hint_for_words_that_differ_by_case_joins_them():
    def model(texts):
        return [text.lower().count("free") for text in texts]

    (notice,) = pw.TextLime(model).explain("FREE and Free and free").notices
    tokenizer = eval(notice.message.partition("tokenizer=")[2].rstrip("."), {"re": re})
    joined = pw.TextLime(model, tokenizer=tokenizer).explain("FREE and Free and free")
    assert weights_of(joined) == pytest.approx({"free": 3, "and": 0})


@pytest.mark.parametrize(
    ("engine", "options", "instance"),
    [
        (pw.TextLime, {}, " ".join(f"w{k}" for k in range(5_000))),
        (pw.ImageLime, {"segmenter": np.arange(10_000).reshape(100, 100)}, np.ones((100, 100))),
    ],
    ids=["text", "image"],
)
def test_too_many_weights_are_refused_before_the_work(engine, options, instance):
    def model(batch):
        pytest.fail("The model was called.")

    with pytest.raises(pw.InputError, match="n_features"):
        engine(model, **options).explain(instance, n_features=None)
