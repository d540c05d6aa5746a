"""Every row that the model is given agrees with its derived columns, and the answers are right."""

import itertools
import math

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import pdlime_widgets as pw

ONE_SOURCE = {
    "age_sq": lambda t: t["age"] ** 2,
    "region": lambda t: np.where(t["state"] < "c", "west", "east"),
}
DERIVED = ONE_SOURCE | {"dti": lambda t: t["debt"] / t["income"]}
FEATURES = ["age", "debt", "income", "state"]


def derive(rows, functions=DERIVED):
    return rows.assign(**functions)


@pytest.fixture(scope="module")
def X():
    rng, n = np.random.default_rng(0), 200
    sources = {
        "age": rng.uniform(20, 70, n).round(1),
        "debt": rng.uniform(1, 9, n),
        "income": rng.uniform(2, 6, n),
        "state": rng.choice(list("abcd"), n),
    }
    return derive(pd.DataFrame(sources))


def truth(rows):
    ratio = rows["dti"] if "dti" in rows else rows["debt"]
    east = rows["region"] == "east"
    return np.asarray(2 * rows["age"] - 0.03 * rows["age_sq"] + 5 * ratio * (1 + east), float)


class Recorder:
    def __init__(self):
        self.batches = []

    def __call__(self, rows):
        self.batches.append(rows.copy())
        return truth(rows)

    def assert_every_row_is_possible(self):
        rows = pd.concat(self.batches, ignore_index=True)
        assert len(rows) > 100
        pd.testing.assert_frame_equal(rows, derive(rows), check_dtype=False, rtol=1e-9)


def plain_curve(predict, X, feature, grid, functions=DERIVED):
    return [predict(derive(X.assign(**{feature: value}), functions)).mean() for value in grid]


def fitted(kind, X):
    encode = make_column_transformer(
        (OneHotEncoder(), ["state", "region"]), remainder=StandardScaler()
    )
    last = {
        "forest": RandomForestRegressor(10, max_depth=5, random_state=0),
        "boosted": LGBMRegressor(n_estimators=15, min_child_samples=5, verbose=-1),
        "linear": LinearRegression(),
    }
    return make_pipeline(encode, last[kind]).fit(X, truth(X))


CALLS = {
    "curves": lambda m, X, d: pw.PartialDependence(m, X, y=truth(X), derived=d).curves(ice=True),
    "moving": lambda m, X, d: pw.PartialDependence(m, X, derived=d).curve(
        "age", move_with=["debt", "age_sq"]
    ),
    "at": lambda m, X, d: pw.PartialDependence(m, X, derived=d).at("income", 3.3),
    "by name": lambda m, X, d: pw.PartialDependence(m, X, derived=d).curve("age_sq", grid=7),
    "surface": lambda m, X, d: pw.PartialDependence(m, X, derived=d).surface(
        "age", "debt", grids=([30, 40.5], [2, 3])
    ),
    "ale": lambda m, X, d: pw.PartialDependence(m, X, derived=d).ale("debt"),
    "interactions": lambda m, X, d: pw.PartialDependence(m, X, derived=d).interactions(),
    "regions": lambda m, X, d: pw.PartialDependence(m, X, derived=d).regions("debt"),
    "groups": lambda m, X, d: pw.PartialDependence(m, X, derived=d).curves_by("age", "region"),
    "local": lambda m, X, d: pw.TabularLime(m, X, derived=d).explain(0),
    "bins": lambda m, X, d: pw.TabularLime(m, X, derived=d, sampling="bins").explain(0),
    "gaussian": lambda m, X, d: pw.TabularLime(m, X, derived=d, sampling="gaussian").explain(0),
    "grouped": lambda m, X, d: pw.TabularLime(m, X, derived=d, groups=[["age", "debt"]]).explain(0),
    "shapley": lambda m, X, d: pw.TabularLime(m, X, derived=d, kernel="shapley").summarize([0, 1]),
}


@pytest.mark.parametrize("derived", ["auto", DERIVED], ids=["found", "declared"])
@pytest.mark.parametrize("call", CALLS)
def test_the_model_is_given_only_possible_rows(X, call, derived):
    model = Recorder()
    CALLS[call](model, X, derived)
    model.assert_every_row_is_possible()


@pytest.mark.parametrize("kind", ["forest", "boosted", "linear"])
@pytest.mark.parametrize("method", ["auto", "model"])
def test_curves_and_surfaces_equal_a_plain_loop(X, kind, method):
    model = fitted(kind, X)
    engine = pw.PartialDependence(model, X, derived="auto", method=method)
    for feature in FEATURES:
        curve = engine.curve(feature, grid=5)
        assert (curve.method == "model") == (method == "model")
        expected = plain_curve(model.predict, X, feature, curve.grid)
        np.testing.assert_allclose(curve.average, expected, rtol=1e-9)
    for other, values in (("state", ["a", "d"]), ("debt", [2.0, 7.5])):
        surface = engine.surface("age", other, grids=([25.05, 60], values))
        rows = [X.assign(age=age) for age in (25.05, 60)]
        expected = [plain_curve(model.predict, one, other, values) for one in rows]
        np.testing.assert_allclose(surface.average, expected, rtol=1e-9)


def test_ale_has_the_sign_and_size_of_the_whole_effect(X):
    curve = pw.PartialDependence(truth, X, derived="auto").ale("age")
    effect = 2 * curve.grid - 0.03 * curve.grid**2
    np.testing.assert_allclose(np.diff(curve.average), np.diff(effect), atol=1e-8)
    assert curve.derived == ("age_sq",)


def plain_shapley(predict, row, background, functions):
    def value(kept):
        return predict(derive(background.assign(**{k: row[k] for k in kept}), functions)).mean()

    worth = {s: value(s) for k in range(5) for s in itertools.combinations(FEATURES, k)}
    worth = {frozenset(subset): one for subset, one in worth.items()}
    return [
        sum((worth[s | {f}] - worth[s]) / (4 * math.comb(3, len(s))) for s in worth if f not in s)
        for f in FEATURES
    ]


@pytest.mark.parametrize("kind", ["forest", "linear"])
@pytest.mark.parametrize("functions", [ONE_SOURCE, DERIVED], ids=["one source", "a ratio"])
def test_shapley_weights_belong_to_the_sources(X, kind, functions):
    X = derive(X[FEATURES], functions)
    model = fitted(kind, X)
    engine = pw.TabularLime(model, X, derived="auto", kernel="shapley", background=X[:20])
    summary = engine.summarize([30])
    assert list(summary.weights) == FEATURES
    assert (summary.method != "model") == (functions is ONE_SOURCE)
    expected = plain_shapley(model.predict, X.iloc[30], X[:20], functions)
    np.testing.assert_allclose(summary.weights.iloc[0], expected, atol=1e-8)


@pytest.mark.parametrize("sampling", ["local", "bins"])
@pytest.mark.parametrize("kind", ["forest", "linear", "logistic"])
def test_exact_lime_equals_lime_of_the_model_as_a_function_of_its_sources(X, kind, sampling):
    X = derive(X[FEATURES], ONE_SOURCE)
    if kind == "logistic":
        steps = fitted("linear", X)[0], LogisticRegression()
        model = make_pipeline(*steps).fit(X, truth(X) > np.median(truth(X)))
    else:
        model = fitted(kind, X)
    predict = model.predict_proba if kind == "logistic" else model.predict
    exact = pw.TabularLime(model, X, derived="auto", sampling=sampling).explain(3)
    sampled = pw.TabularLime(
        lambda rows: predict(derive(rows, ONE_SOURCE)),
        X[FEATURES],
        sampling=sampling,
        n_samples=40_000,
    ).explain(3)
    assert exact.method in ("trees", "linear")
    own, peer = (pd.Series(one.weights, one.features)[FEATURES] for one in (exact, sampled))
    np.testing.assert_allclose(own, peer, atol=0.02 * peer.abs().max())


@pytest.mark.parametrize("kind", ["forest", "linear"])
def test_the_source_follows_a_one_to_one_column_that_is_asked_for_by_name(X, kind):
    model = fitted(kind, X)
    curve = pw.PartialDependence(model, X, derived="auto").curve("age_sq", grid=[100, 1234, 8100])
    expected = plain_curve(model.predict, X, "age", np.sqrt(curve.grid))
    np.testing.assert_allclose(curve.average, expected, rtol=1e-6)
    assert curve.derived == ("age",)
    assert "derived" not in [notice.code for notice in curve.notices]


def test_a_new_row_may_leave_its_derived_columns_out(X):
    row = {"age": 33.0, "debt": 4.0, "income": 3.0, "state": "d"}
    explanation = pw.TabularLime(truth, X, derived="auto").explain(row)
    assert explanation.prediction == pytest.approx(truth(derive(pd.DataFrame([row])))[0])


def test_a_single_row_has_its_source_follow_as_x_does(X):
    table = pw.PartialDependence(truth, X, derived="auto").context.table
    assert table.take([3]).edited(0, {4: 900.0}).batch().age[0] == pytest.approx(30)


@pytest.mark.parametrize(("column", "value"), [("dti", 2.0), ("region", "west")])
def test_any_other_derived_column_moves_alone_with_a_notice(X, column, value):
    curve = pw.PartialDependence(truth, X, derived="auto").curve(column, grid=[value])
    assert curve.average == pytest.approx(truth(X.assign(**{column: value})).mean())
    assert f"{column} is computed from" in curve.notices[0].message
    assert curve.notices[0].code == "derived"


def test_left_out_the_engines_keep_the_textbook_and_name_the_option(X):
    engine, plain = pw.PartialDependence(truth, X), pw.PartialDependence(truth, X, derived={})
    curve = engine.curve("age", grid=[30, 60])
    assert list(curve.average) == pytest.approx(plain_curve(truth, X, "age", [30, 60], {}))
    for result in (curve, engine.ale("age"), pw.TabularLime(truth, X).explain(0)):
        (notice,) = (notice for notice in result.notices if notice.code == "derived")
        assert "derived='auto'" in notice.message
        assert not any("ALE" in notice.message for notice in result.notices)
    assert "derived" not in [notice.code for notice in plain.curve("age").notices]


@pytest.mark.parametrize("container", [np.asarray, pl.from_pandas])
def test_a_function_gets_rows_in_the_users_own_container(X, container):
    rows = container(X[["age", "debt", "age_sq"]])
    is_array = isinstance(rows, np.ndarray)
    age, square = (0, 2) if is_array else ("age", "age_sq")
    derived = {square: lambda t: (t[:, 0] if is_array else t["age"]) ** 2}
    engine = pw.PartialDependence(lambda t: np.asarray(t)[:, 2], rows, derived=derived)
    assert engine.at(age, 9.5) == pytest.approx(90.25)


def test_a_chain_of_declared_columns_is_computed_in_order_and_rounded_as_in_x(X):
    X = X.assign(score=(X.dti * X.age_sq).round(1))
    derived = {"score": lambda t: t.dti * t.age_sq, **DERIVED}
    curve = pw.PartialDependence(lambda t: t.score, X, derived=derived).curve(
        "age", grid=[3.3], ice=True
    )
    np.testing.assert_allclose(curve.ice[:, 0], (X.dti * 3.3**2).round(1))


def test_a_source_is_known_even_where_no_row_of_x_shows_it(X):
    capped = {"capped": lambda t: np.where(t.income > 100, 0, t.debt)}
    engine = pw.PartialDependence(lambda t: t.capped, derive(X, capped), derived=capped)
    assert engine.at("income", 500) == 0


@pytest.mark.parametrize("derived", ["auto", DERIVED], ids=["found", "declared"])
def test_an_engine_keeps_its_derived_columns_on_the_way_to_a_worker(X, derived):
    engine = cloudpickle.loads(cloudpickle.dumps(pw.PartialDependence(truth, X, derived=derived)))
    assert [engine.at("debt", 3)] == pytest.approx(plain_curve(truth, X, "debt", [3]))


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"age_sq": lambda t: t.age**3}, "does not reproduce that column in 200 of 200 rows"),
        ({"region": lambda t: t.state}, "at position 0 it gives"),
        ({"age_sq": lambda t: t.years**2}, "failed .AttributeError"),
        ({"age_sq": lambda t: 4.0}, "one value for each row"),
        ({"age_sq": lambda t: t.age_sq}, "reads age_sq itself"),
        ({"age_sq": lambda t: t.age**2, "age": lambda t: t.age_sq**0.5}, "from each other"),
        ({"centered": lambda t: t.age - t.age.mean()}, "another value among other rows"),
        ({"age_sq": "age ** 2"}, "a function of the table"),
        ({"age2": lambda t: t.age**2}, "no feature 'age2'"),
        (["age_sq"], "derived must be 'auto'"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(X, derived, message):
    with pytest.raises(pw.InputError, match=message):
        pw.PartialDependence(truth, X.assign(centered=X.age - X.age.mean()), derived=derived)


@pytest.mark.parametrize("derived", ["auto", DERIVED], ids=["found", "declared"])
def test_a_compared_model_follows_the_sources_that_it_never_sees(X, derived):
    engineered = ["dti", "age_sq"]
    linear = LinearRegression().fit(X[engineered], truth(X))
    forest = RandomForestRegressor(5, random_state=0).fit(X[FEATURES[:3]], truth(X))
    recorder = Recorder()
    models = {"linear": linear, "forest": forest, "all": recorder}
    comparison = pw.Comparison(models, X, derived=derived)
    assert sorted(comparison.differences().feature) == FEATURES
    for feature in ("age", "income"):
        curves = comparison.curve(feature, grid=4).curves
        expected = plain_curve(
            lambda t: linear.predict(t[engineered]), X, feature, curves["all"].grid
        )
        np.testing.assert_allclose(curves["linear"].average, expected)
        assert curves["linear"].method == "linear"

    view = pw.compare(models, X, derived=derived, instance=0, edits={"income": 4.5})
    edited = derive(X[:1].assign(income=4.5))
    assert view.prediction == pytest.approx(linear.predict(edited[engineered])[0])
    assert sorted(view.explanations["linear"].features) == FEATURES[:3]
    view.close()
    recorder.assert_every_row_is_possible()
