"""The gap between two cohorts, against Shapley values that are enumerated from their definition."""

import pickle
import threading
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from xgboost import XGBRegressor

import pdlime_widgets as pw
from pdlime_widgets.analyses.cohorts import gap as gap_module
from tests.definitions import codes, shapley_by_loop
from tests.fitted import pipeline


@cache
def table(n=60):
    """Return X, y and two cohorts, which differ in the features a and c."""
    rng = np.random.default_rng(0)
    X, by = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")), rng.random(n) < 0.4
    X = X.assign(a=X.a + by, c=X.c - by / 2)
    return X, X.a * X.b + X.a + np.maximum(X.c, X.d), by


def by_definition(predict, X, by, weights=None, players=None):
    """Return the Shapley values of the mean prediction, over all mixes of a row of each cohort."""
    players = players or [[name] for name in X.columns]
    a, b = (rows.ravel() for rows in np.meshgrid(np.flatnonzero(by), np.flatnonzero(~by)))

    def worth(present):
        columns = {
            name: X[name].to_numpy()[a if player in present else b]
            for player, names in enumerate(players)
            for name in names
        }
        pair_weights = None if weights is None else weights[a] * weights[b]
        return np.average(predict(pd.DataFrame(columns)), weights=pair_weights)

    return shapley_by_loop(worth, len(players))


@pytest.fixture
def sampled(monkeypatch):
    """Makes even a small table's gap come from a small sample of pairs."""
    monkeypatch.setattr(gap_module, "_EXACT_BUDGET", 0)
    monkeypatch.setattr(gap_module, "_SAMPLING_BUDGET", 2_000)


SMALL_TREES = {"n_estimators": 8, "min_child_samples": 4, "verbose": -1, "n_jobs": 1}
MODELS = {
    "linear": (LinearRegression(), "linear"),
    "logistic": (LogisticRegression(), "linear"),
    "forest": (RandomForestClassifier(5, random_state=0), "trees"),
    "boosted": (LGBMRegressor(**SMALL_TREES), "trees"),
    "boosted probability": (LGBMClassifier(**SMALL_TREES), "trees"),
    "single precision": (XGBRegressor(n_estimators=5), "trees"),
}


@pytest.mark.parametrize("method", ["auto", "model"])
@pytest.mark.parametrize("name", MODELS)
def test_the_weights_are_the_weighted_shapley_values_and_sum_to_the_gap(name, method):
    (X, y, by), (model, fast_method) = table(), MODELS[name]
    classifies = hasattr(model, "predict_proba")
    model.fit(X, y > 1 if classifies else y)
    predict = (lambda X: model.predict_proba(X)[:, 1]) if classifies else model.predict
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    gap = pw.Cohorts(model, X, by, sample_weight=weights, method=method).gap(True, False)
    np.testing.assert_allclose(gap.weights, by_definition(predict, X, by, weights), atol=1e-6)
    means = [np.average(predict(X[rows]), weights=weights[rows]) for rows in (by, ~by)]
    assert gap.total == pytest.approx(means[0] - means[1])
    assert gap.weights.sum() == pytest.approx(gap.total, abs=1e-12)
    assert not gap.stderr.any()
    assert gap.method == (fast_method if method == "auto" else "model")


@given(st.integers(0, 10**6), st.integers(1, 7))
def test_swapping_the_cohorts_changes_only_the_sign_and_an_ignored_feature_has_no_weight(seed, n):
    X, by = np.random.default_rng(seed).integers(3, size=(8, 3)), np.arange(8) < n
    cohorts = pw.Cohorts(lambda X: 1.5 * X[:, 0] ** X[:, 1], X, by, derived={})
    gap = cohorts.gap(True, False)
    np.testing.assert_allclose(gap.weights, -cohorts.gap(False, True).weights, atol=1e-12)
    assert gap.weights.sum() == pytest.approx(gap.total, abs=1e-12)
    assert gap.weights[2] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("method", ["auto", "model"])
def test_sampled_weights_sum_to_the_gap_and_their_intervals_cover(method, sampled):
    X, y, by = table(150)
    model, weights = LGBMClassifier(**SMALL_TREES).fit(X, y > 1), 1 + (X.b > 0).to_numpy() * 3
    exact = by_definition(lambda X: model.predict_proba(X)[:, 1], X, by, weights)
    scores = []
    for seed in range(25):
        options = {"method": method, "random_state": seed, "derived": {}}
        gap = pw.Cohorts(model, X, by, sample_weight=weights, **options).gap(True, False)
        assert gap.weights.sum() == pytest.approx(gap.total, abs=1e-12)
        scores += list((gap.weights - exact) / gap.stderr)
    assert np.mean(np.abs(scores) < 1.96) >= 0.9
    assert 0.6 < np.std(scores) < 1.2


@pytest.mark.parametrize("method", ["auto", "model"])
def test_the_gap_names_the_one_column_that_was_shifted(method, sampled):
    X, y, _ = table(300)
    model = RandomForestClassifier(10, max_depth=5, random_state=0).fit(X, y > 1)
    both, year = pd.concat([X, X.assign(c=X.c + 2)]), pd.Series([2023] * 300 + [2024] * 300)
    gap = pw.Cohorts(model, both, {"year": year.to_numpy()}, method=method).gap(2024, 2023)
    assert gap.to_frame().feature[0] == "c"
    assert gap.weights["c"] == pytest.approx(gap.total, rel=0.25)
    assert "for year = 2024" in gap.summary
    assert " c accounts for" in gap.summary or "Alone, c would" in gap.summary


def test_random_parts_of_one_table_have_a_gap_within_chance():
    (X, y, _), rng = table(300), np.random.default_rng(0)
    model = LinearRegression().fit(X, y)

    def is_chance(n_cohorts):
        cohorts = pw.Cohorts(model, X, rng.integers(n_cohorts, size=len(X)), derived={})
        means = cohorts.metrics().prediction
        return "is within chance." in cohorts.gap(means.idxmax(), means.idxmin()).summary

    assert 0.88 <= np.mean([is_chance(2) for _ in range(80)]) < 1
    assert np.mean([is_chance(8) for _ in range(30)]) >= 0.9


@pytest.mark.parametrize("method", ["auto", "model"])
def test_derived_columns_and_one_hot_sets_count_as_their_sources(method):
    sources, y, by = table()
    sources = sources[["a", "b"]].assign(town=np.where(sources.c > 0, "x", "y"))

    def encoded(X):
        towns = {f"town_{level}": 1 * (X.town == level) for level in "xy"}
        return X[["a", "b"]].assign(a_squared=X.a**2, a_by_b=X.a * X.b, **towns)

    model = LinearRegression().fit(encoded(sources), y)
    options = {"one_hot": "auto", "method": method}
    gap = pw.Cohorts(model, encoded(sources), by, **options).gap(True, False)
    assert list(gap.weights.index) == ["a", "b", "town"]
    expected = by_definition(lambda X: model.predict(encoded(X)), sources, by)
    np.testing.assert_allclose(gap.weights, expected, atol=1e-9)


def test_a_pipelines_strings_and_missing_values_are_switched_whole(sampled):
    X, y, by = table()
    X = X.assign(b=X.b.mask(X.b > 1), c=np.where(X.c > 0, "up", "down"))
    model = pipeline(LogisticRegression(), impute=True).fit(X, y > 1)
    gap = pw.Cohorts(model, X, by).gap(True, False)
    exact = by_definition(lambda X: model.predict_proba(X)[:, 1], X, by)
    assert (np.abs(gap.weights - exact) < 3 * gap.stderr).all()


def test_a_sparse_table_has_the_weights_of_the_dense_one(sampled):
    X, y, by = table()
    X = X.where(X > 0.5, 0.0)
    model = LogisticRegression().fit(X.to_numpy(), y > 1)
    gap = pw.Cohorts(model, sp.csr_array(X.to_numpy()), by).gap(True, False)
    exact = by_definition(lambda X: model.predict_proba(X.to_numpy())[:, 1], X, by)
    assert (np.abs(gap.weights - exact) < 3 * gap.stderr).all()


def test_an_exposure_weights_the_rows_and_is_no_feature():
    X, _, by = table()
    years = np.random.default_rng(0).uniform(0.2, 2, len(X))
    cohorts = pw.Cohorts(
        lambda X: X.years * np.exp(X.a * X.b / 4), X.assign(years=years), by, exposure="years"
    )
    expected = by_definition(lambda X: np.exp(X.a * X.b / 4), X, by, years)
    np.testing.assert_allclose(cohorts.gap(True, False).weights, expected, atol=1e-9)


@pytest.mark.parametrize("method", ["auto", "model"])
@pytest.mark.parametrize(("objective", "link"), [("regression", np.positive), ("poisson", np.exp)])
def test_offsets_that_differ_have_a_weight_of_their_own(objective, link, method):
    X, y, by = table()
    offset = by + X.d.to_numpy() / 3
    model = LGBMRegressor(objective=objective, **SMALL_TREES).fit(X, y.abs(), init_score=offset)
    gap = pw.Cohorts(model, X, by, offset=offset, method=method).gap(True, False)

    def predict(rows):
        return link(model.predict(rows[X.columns], raw_score=True) + rows.offset)

    assert gap.weights.index[-1] == "(offset)"
    np.testing.assert_allclose(gap.weights, by_definition(predict, X.assign(offset=offset), by))


def test_a_gap_pickles_marks_a_small_cohort_and_draws_a_waterfall_with_its_numbers(tmp_path):
    X = pd.DataFrame({"area": [40.0, 60, 80, 60] * 5, "age": [30.0, 10, 20, 30] * 5})
    by, done = ["<east>", "<east>", "west", "west"] * 5, []
    options = {"derived": {}, "progress": lambda *report: done.append(report)}
    cohorts = pw.Cohorts(lambda X: 3 * X.area - X.age, X, by, **options)
    gap = pickle.loads(pickle.dumps(cohorts.gap("west", "<east>")))
    assert done[-1] == (100, 100)
    assert codes(gap) == ["small_group"]
    weights = gap.weights
    weights.iloc[0] = 0
    assert gap.weights.to_dict() == pytest.approx({"area": 60, "age": -5})
    texts = [text.get_text() for text in gap.plot().texts]
    assert texts == ["group = <east>: 130.0", "+60", "−5", "group = west: 185.0"]
    assert [text.get_text() for text in pw.plot([gap, gap]).axes[1].texts] == texts
    page = pw.save_report(tmp_path / "gap.html", [gap]).read_text("utf-8")
    assert "area would make a gap of 60, but other features narrow it to 55" in page
    assert "<east>" not in page + gap._repr_html_()


@pytest.mark.parametrize("n_rows", [20, 400])  # Every mix is predicted, and then a sample.
def test_workers_share_a_gaps_predictions_and_change_no_weight(n_rows):
    X, _, by = table(n_rows)
    threads = set()

    def model(X):
        threads.add(threading.get_ident())
        return X.a * X.b + X.c

    def weights(n_jobs):
        return pw.Cohorts(model, X, by, n_jobs=n_jobs, batch_size=500).gap(True, False).weights

    alone = weights(1)
    assert len(threads) == 1
    with joblib.parallel_config(backend="threading"):
        assert weights(2).equals(alone)
    assert len(threads) > 1


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (pd.period_range("2023", periods=2, freq="Y"), ("2024", "2023")),
        (pd.to_datetime(["2023-01-01", "2024-01-01"]), ("2024-01-01", "2023-01-01")),
    ],
)
def test_a_cohort_of_dates_can_be_named_by_its_text(labels, names):
    X = pd.DataFrame({"a": [1.0, 2.0, 4.0, 7.0]})
    assert pw.Cohorts(lambda X: X.a, X, labels.repeat(2)).gap(*names).total == 4


def test_the_missing_values_of_a_binned_feature_form_the_cohort_missing():
    X = pd.DataFrame({"a": np.r_[np.arange(40.0), np.nan, np.nan]})
    cohorts = pw.Cohorts(lambda X: X.a.fillna(100), X, "a")
    lowest, *_, last = cohorts.metrics().index
    assert last == "(missing)"
    assert cohorts.gap("(missing)", lowest).titles[0] == "a = (missing)"


@pytest.mark.parametrize(("n_each", "within_chance"), [(2, True), (3, True), (20, False)])
def test_cohorts_that_each_agree_throughout_differ_clearly_only_with_enough_rows(
    n_each, within_chance
):
    # By Fisher's exact test, such a split arises by chance 33%, 10% and almost 0% of the time.
    X = pd.DataFrame({"a": np.repeat([0.1, 0.7], n_each)})
    assert pw.Cohorts(lambda X: X.a, X, "a").gap(0.7, 0.1).within_chance == within_chance
