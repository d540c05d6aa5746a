"""Every row that the search gives the model keeps the data's rules and its derived columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdlime_widgets as pw
from tests.possible_rows import (
    BICYCLE_PAIRS,
    Recorder,
    assert_loans_are_possible,
    assert_pairs_are_real,
    loans,
)


def merit(rows):
    return 3 * rows.Seniority + rows.Amount / 20 - rows.Price / 100 + rows.Income.fillna(0) / 50


OPTIONS = [
    {"locked": ["Age"]},
    {"locked": ["Age", "Price"], "move_with": None},
    {"move_with": None},
    {"move_with": ["Seniority", "Income", "Amount"]},
    {"move_with": {"Amount": ["Price"], "Seniority": ["Age"]}, "limits": {"Price": (None, 1_500)}},
    {"limits": {"Age": "down", "Seniority": (0, 80), "Amount": [500, 2_000, 4_000]}},
]


@pytest.mark.parametrize("source", ["synthetic", "credit.csv"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_no_row_of_the_search_breaks_an_order(source, options, request):
    X = (
        loans()
        if source == "synthetic"
        else pd.read_csv(request.getfixturevalue("data_dir") / source)
    )
    model = Recorder(merit)
    engine = pw.Counterfactuals(model, X, **options)
    for at in (0, 1, 2):
        found = engine.find(at, goal=(merit(X)[at] + 30, None))
        assert found.changes or found.nearest is not None
    assert_loans_are_possible(model.rows)


def test_seniority_goes_as_far_as_a_locked_age_allows_and_else_age_counts_as_a_change():
    X = loans()
    row = {**X.iloc[0], "Age": 27, "Seniority": 0}
    locked = pw.Counterfactuals(lambda X: X.Seniority, X, locked=["Age"])
    assert locked.find(row, goal=(13, None)).changes == [{"Seniority": 13}]
    beyond = locked.find(row, goal=(30, None))
    assert (beyond.changes, beyond.nearest) == ([], {"Seniority": 13})
    free = pw.Counterfactuals(lambda X: X.Seniority, X, move_with=None).find(row, goal=(30, None))
    assert (free.changes, free.features) == ([{"Age": 44, "Seniority": 30}], [("Age", "Seniority")])


def test_a_feature_that_the_trees_never_read_still_makes_room():
    X = loans()[["Amount", "Price"]]
    model = RandomForestRegressor(1, bootstrap=False, max_depth=1).fit(X, X.Amount > 2_000)
    engine = pw.Counterfactuals(model, X, move_with=None)
    (changes,) = engine.find({"Amount": 500, "Price": 600}, goal=(1, None)).changes
    assert 1_950 < changes["Amount"] <= changes["Price"] < 2_050


def test_an_instance_that_breaks_a_rule_gets_answers_that_break_it_no_further():
    X, model = loans(), Recorder(merit)
    row = {**X.iloc[0], "Age": 20, "Seniority": 10, "Amount": 900, "Price": 700}
    engine = pw.Counterfactuals(model, X, locked=["Age"], move_with=None)
    found = engine.find(row, goal=(merit(pd.DataFrame([row]))[0] + 2, None), n=5)
    assert found.features[0] == ("Income",)
    rows = model.rows
    assert (rows.Amount - rows.Price).max() == 200
    assert (rows.Age - rows.Seniority).min() == 10


@pytest.mark.parametrize("options", [{}, {"move_with": None}, {"locked": ["mnth"]}], ids=str)
def test_no_row_of_the_search_breaks_a_pairing(data_dir, options):
    X = pd.read_csv(data_dir / "bike_day.csv").loc[:, "season":"windspeed"]
    model = Recorder(lambda rows: (rows.season == 2) + rows.holiday / 2)
    found = pw.Counterfactuals(model, X, **options).find(40, goal=(1, None))
    assert bool(found.changes) == ("locked" not in options)
    assert all(changes["season"] == 2 and 3 <= changes["mnth"] <= 6 for changes in found.changes)
    for pair in BICYCLE_PAIRS:
        assert_pairs_are_real(model.rows, X, pair)


@pytest.mark.parametrize("move_with", ["auto", None])
def test_a_weekday_that_follows_its_date_keeps_its_pairing_with_working_days(data_dir, move_with):
    X = pd.read_csv(data_dir / "bike_day.csv", parse_dates=["dteday"]).loc[:, "dteday":"windspeed"]
    model = Recorder(lambda rows: (rows.weekday == 0) + rows.temp / 2)
    (changes,) = (
        pw.Counterfactuals(model, X, move_with=move_with).find(40, goal=(1, None), n=1).changes
    )
    assert (changes["dteday"].day_name(), changes["workingday"]) == ("Sunday", 0)
    for pair in BICYCLE_PAIRS:
        assert_pairs_are_real(model.rows, X, pair)


DERIVED = {
    "age_sq": lambda t: t["age"] ** 2,
    "ratio": lambda t: t["debt"] / t["income"],
    "sine": lambda t: np.sin(t["hour"] * np.pi / 12),
    "cosine": lambda t: np.cos(t["hour"] * np.pi / 12),
}


def derived_table():
    rng, n = np.random.default_rng(0), 400
    sources = {"age": rng.integers(20, 70, n), "hour": rng.integers(24, size=n)}
    sources |= {"debt": rng.uniform(1, 9, n), "income": rng.uniform(2, 6, n)}
    return pd.DataFrame(sources).assign(**DERIVED)


def only_derived(rows):
    return rows.age_sq / 1_000 + rows.ratio + 2 * rows.sine + rows.cosine


@pytest.mark.parametrize("derived", ["auto", DERIVED], ids=["found", "declared"])
@pytest.mark.parametrize("kind", ["function", "forest", "linear"])
def test_derived_columns_follow_their_sources_in_every_row_and_answer(kind, derived):
    X = derived_table()
    if kind == "function":
        model = predict = Recorder(only_derived)
    else:
        last = RandomForestRegressor(8, random_state=0) if kind == "forest" else LinearRegression()
        model = make_pipeline(StandardScaler(), last).fit(X, only_derived(X))
        predict = model.predict
    engine, at = pw.Counterfactuals(model, X, derived=derived), int(only_derived(X).argmin())
    least = float(np.asarray(predict(X))[at]) + 1.5
    found = engine.find(at, goal=(least, None), n=4)
    assert (found.method == "model") == (kind == "function")
    assert {("age",), ("hour",), ("debt",)} <= set(found.features)
    scales = (X - X.median()).abs().median()
    for answer, features in zip(found.answers, found.features, strict=True):
        row = X.iloc[[at]].assign(**answer.changes)
        pd.testing.assert_frame_equal(row, row.assign(**DERIVED), rtol=1e-6)
        assert least <= answer.prediction == pytest.approx(np.asarray(predict(row))[0])
        moved = (row - X.iloc[at]).abs() / scales
        assert answer.distance == pytest.approx(moved[list(features)].sum(axis=None))
    assert any(one.label.endswith("(with sine and cosine recomputed)") for one in found.answers)
    if kind == "function":
        pd.testing.assert_frame_equal(model.rows, model.rows.assign(**DERIVED), rtol=1e-6)


def test_a_lock_or_a_limit_on_a_derived_column_holds_its_sources_back():
    X, model = derived_table(), Recorder(only_derived)
    row = pd.DataFrame([{"age": 30, "hour": 18, "debt": 2.0, "income": 4.0}]).assign(**DERIVED)
    engine = pw.Counterfactuals(model, X, locked=["age_sq", "sine"], limits={"ratio": (None, 1.5)})
    found = engine.find(row, goal=(only_derived(row)[0] + 2, None))
    assert found.changes == []
    assert found.nearest["ratio"] == pytest.approx(1.5, abs=0.01)
    assert found.nearest["ratio"] <= 1.5
    assert {"age", "hour"}.isdisjoint(found.nearest)
