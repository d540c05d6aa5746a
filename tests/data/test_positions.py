import contextlib

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests.widgets.screens import of_kind, report_data

X = pd.DataFrame({"a": np.arange(12.0)}, index=list("abcdefghijkl"))


def model(batch):
    return batch.a


def select(mask):
    with contextlib.closing(pw.explore(model, X, selection=mask > 5)) as explorer:
        return explorer.selection


def report(table, values, folder):
    with contextlib.closing(pw.PDWidget(model, table)) as widget:
        widget.save_html(folder / "report.html", instances=values > 9)


def listed(widget, item, score):
    def use(table, values, _):
        items = pd.Series([item] * len(table), table.index)
        widget(lambda batch: np.array(list(map(score, batch)), float), items, values).close()

    return use


USES = {
    "y": lambda X, values, _: pw.TabularLime(model, X, y=values),
    "y of a comparison": lambda X, values, _: pw.Comparison({"a": model, "b": model}, X, y=values),
    "y of texts": listed(pw.TextLimeWidget, "good food", len),
    "y of images": listed(pw.ImageLimeWidget, np.zeros((4, 4, 3)), np.mean),
    "sample_weight": lambda X, values, _: pw.PartialDependence(model, X, sample_weight=values),
    "exposure": lambda X, values, _: pw.PartialDependence(model, X, exposure=values),
    "offset": lambda X, values, _: pw.PartialDependence(model, X, offset=values),
    "by": lambda X, values, _: pw.PartialDependence(model, X).curves_by("a", values),
    "selection": lambda X, values, _: pw.explore(model, X, selection=values > 5),
    "background": lambda X, values, _: pw.TabularLime(model, X, background=values > 5),
    "instances": lambda X, values, _: pw.TabularLime(model, X).summarize(values > 5),
    "instances to search": lambda X, values, _: pw.Counterfactuals(model, X).find_many(values > 5),
    "instances of a report": report,
}


@pytest.mark.parametrize("labels", ["abcdefghijkl", "aabbccddeeff"])
@pytest.mark.parametrize("use", USES)
def test_the_same_labels_in_another_order_are_refused(use, labels, tmp_path):
    table, name = X.set_axis(list(labels)), use.split()[0]
    with pytest.raises(pw.InputError, match=rf"{name}\.loc\[X\.index\].*{name}\.to_numpy\(\)"):
        USES[use](table, table.a[::-1], tmp_path)


def test_the_same_order_in_another_dtype_is_accepted():
    table = X.set_axis(np.arange(12)[::-1])
    weights = table.a.set_axis(table.index.astype("Int64"))
    engine = pw.PartialDependence(model, table.assign(b=0), sample_weight=weights)
    assert engine.at("b", 0) == pytest.approx(np.average(table.a, weights=table.a))


@pytest.mark.parametrize(
    "values",
    [X.a, X.a.reset_index(drop=True), X.set_index("a", append=True, drop=False).a, X.a.to_numpy()],
)
def test_the_same_order_or_other_labels_count_by_position(values):
    assert select(values) == list(range(6, 12))


def test_a_report_takes_a_mask_longer_than_its_limit_on_instances(tmp_path):
    long = pd.DataFrame({"a": np.arange(2000.0)})
    with contextlib.closing(pw.PDWidget(model, long)) as widget:
        path = widget.save_html(tmp_path / "report.html", instances=long.a > 1997)
    (table,) = of_kind("instances", *report_data(path)["panes"].values())
    assert [row["cells"][0] for row in table["rows"]] == ["1998", "1999"]


WHOLE = pd.DataFrame(np.random.default_rng(0).integers(12, size=(12, 3)), index=X.index)
SLOPES = np.array([3.0, -2.0, 5.0])


def linear(batch):
    return batch.to_numpy(float) @ SLOPES


@pytest.mark.parametrize("columns", [["a", "b", "c"], [0, 1, 2], [2, 0, 1]])
@pytest.mark.parametrize(
    "row_of",
    [lambda X: X.iloc[0], lambda X: X.iloc[0].sort_index(), pd.DataFrame.median],
    ids=["iloc", "sorted", "median"],
)
def test_a_series_indexed_by_the_columns_is_one_background_row(columns, row_of):
    table = WHOLE.set_axis(columns, axis=1)
    row = row_of(table)
    engine = pw.TabularLime(linear, table, kernel="shapley", background=row)
    expected = (table.iloc[3] - row)[table.columns] * SLOPES
    np.testing.assert_allclose(engine.summarize([3]).weights.iloc[0][table.columns], expected)


def test_a_series_indexed_by_the_columns_is_one_instance_under_its_own_label(tmp_path):
    table = WHOLE.set_axis(["a", "b", "c"], axis=1)
    row, expected = table.iloc[3], linear(table[3:4]).tolist()
    engine = pw.TabularLime(linear, table)
    summary = engine.summarize(row)
    assert (summary.predictions.tolist(), summary.weights.index.tolist()) == (expected, ["d"])
    assert [one.prediction for one in engine.explain_many(row)] == expected
    assert [one.prediction for one in engine.pick(1, row).explanations] == expected
    found = pw.Counterfactuals(linear, table).find_many(row, goal=(None, 0))
    assert [one.prediction for one in found.results] == expected
    with contextlib.closing(pw.explore(linear, table, selection=row)) as explorer:
        assert explorer.selection == [3]
        with pytest.raises(pw.InputError, match="holds the values of another row"):
            explorer.save_html(tmp_path / "report.html", instances=row + 1)
    with pytest.raises(pw.InputError, match="The instance has no 'c'"):
        engine.summarize(row[:2])


def test_a_square_tables_mask_and_a_series_of_positions_are_no_rows():
    square = WHOLE[:3].reset_index(drop=True)
    engine = pw.TabularLime(linear, square)
    assert engine.summarize(pd.Series([True, False, True])).weights.index.tolist() == [0, 2]
    assert engine.summarize(pd.Series([2, 1])).weights.index.tolist() == [2, 1]
