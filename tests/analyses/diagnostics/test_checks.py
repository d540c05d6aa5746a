"""Observed against predicted, reversals, weak spots and findings."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.diagnostics.reversals import reversals
from tests.analyses.dependence.planted import people, response, rows_meeting

X = people(3000)
NOISE = np.random.default_rng(2).normal(size=len(X))
Y = response(X) + NOISE
WEIGHTS = np.random.default_rng(1).uniform(0.1, 2, len(X))


@pytest.mark.parametrize("feature", ["clinic", "visits", "weight", "age"])
@pytest.mark.parametrize("option", [None, "sample_weight", "exposure"])
def test_observed_bins_are_weighted_means_of_their_rows(feature, option):
    y = Y.where(np.arange(len(X)) % 50 > 0)
    given = y * WEIGHTS if option == "exposure" else y
    engine = pw.PartialDependence(response, X, y=given, **({option: WEIGHTS} if option else {}))
    frame, weights = engine.observed(feature).to_frame(), WEIGHTS if option else np.ones(len(X))
    assert frame.rows.sum() == y.notna().sum()
    for row in frame.itertuples():
        met = X.visits == row.value if feature == "visits" else rows_meeting(row.bin, X)
        at = np.flatnonzero(met & y.notna())
        assert row.weight == pytest.approx(weights[at].sum())
        assert row.observed == pytest.approx(np.average(y[at], weights=weights[at]))
        assert row.predicted == pytest.approx(np.average(response(X)[at], weights=weights[at]))
        if option is None:
            assert row.stderr == pytest.approx(stats.sem(y[at]))
            assert row.low == pytest.approx(stats.ttest_1samp(y[at], 0).confidence_interval().low)


def test_intervals_of_rates_cover_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    zones, exposure = pd.DataFrame({"zone": np.arange(60_000) % 600}), rng.uniform(0.1, 2, 60_000)
    options = {"y": rng.poisson(0.8 * exposure), "exposure": exposure, "categorical": ["zone"]}
    engine = pw.PartialDependence(lambda X: np.full(len(X), 0.8), zones, **options)
    found = engine.observed("zone")
    assert 0.92 < np.mean((found.low <= 0.8) & (found.high >= 0.8)) < 0.98


def test_a_class_has_wilsons_interval_on_the_axis_of_its_curve():
    some, y = X[["dose", "visits"]], np.digitize(Y, [12, 18])
    model = LogisticRegression().fit(some, y)
    engine = pw.PartialDependence(model, some, y=y, target=2)
    found = pickle.loads(pickle.dumps(engine.observed("visits")))
    at = some.visits == 0
    interval = stats.binomtest(int((y[at] == 2).sum()), int(at.sum())).proportion_ci(
        method="wilson"
    )
    np.testing.assert_allclose([found.low[0], found.high[0]], interval, rtol=1e-6)
    assert found.predicted[0] == pytest.approx(model.predict_proba(some[at])[:, 2].mean())
    ax = found.plot()
    drawn = [np.asarray(line.get_ydata()) for line in ax.lines]
    for expected in (found.observed, found.predicted, engine.curve("visits").average):
        assert any(np.allclose(line, expected) for line in drawn)
    assert len(ax.patches) == 4  # The histogram.


def test_a_margin_is_never_drawn_against_a_share():
    some, y = X[["dose", "visits"]], Y > 15
    model = LinearSVC().fit(some, y)
    found = pw.PartialDependence(model, some, y=y).observed("visits")
    assert found.predicted[0] == pytest.approx(model.predict(some[some.visits == 0]).mean())
    assert "average" not in [text.get_text() for text in found.plot().get_legend().get_texts()]


@pytest.mark.parametrize("call", [lambda e: e.observed("dose"), lambda e: e.weak_spots()])
def test_a_call_that_needs_y_says_so(call):
    with pytest.raises(pw.InputError, match="Pass them as y"):
        call(pw.PartialDependence(response, X))
    with pytest.raises(pw.InputError, match="clusterer"):
        call(pw.PartialDependence(KMeans(2, n_init=1).fit(X[["dose"]]), X[["dose"]], y=Y))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(int, (5, 5), elements=st.integers(0, 4)), st.sampled_from(["up", "down"]))
def test_reversals_are_the_worst_of_every_pair_of_points_on_each_line(lines, direction):
    table, weights = pd.DataFrame({"x": range(5), "row": range(5)}), np.array([1, 2, 3, 4, 10])
    engine = pw.PartialDependence(lambda X: 1.0 * lines[X.row, X.x], table, sample_weight=weights)
    found = engine.monotonicity({"x": direction}, grids={"x": [3, 0, 4, 1, 2]}).iloc[0]
    signed = lines if direction == "up" else -lines
    falls = np.array([max(0, *(a - b for a, b in itertools.combinations(v, 2))) for v in signed])
    assert found.share == pytest.approx(weights[falls > 0].sum() / 20)
    assert found.worst == falls.max()
    if found.worst:
        assert signed[found.row, found.start] - signed[found.row, found.end] == found.worst
        assert found.start < found.end
    else:
        assert found.row is pd.NA


def test_a_constrained_model_has_no_reversal_where_a_free_one_hides_them_in_its_average():
    some = X[["dose", "age"]]
    free, bound = (
        pw.PartialDependence(
            HistGradientBoostingRegressor(max_iter=30, monotonic_cst=c).fit(some, Y + 3 * NOISE),
            some,
        )
        for c in (None, [1, 0])
    )
    assert bound.monotonicity({"dose": "up"}).share[0] == 0
    found = free.monotonicity({"dose": "up"}).iloc[0]
    assert found.share > 0.1
    assert found.worst > found.of_average
    assert free.monotonicity({"dose": "up"}, tolerance=found.worst).share[0] == 0


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"clinic": "up"}, "no order"),
        ({"dose": "rising"}, "direction of dose"),
        ("dose", "such as"),
    ],
)
def test_bad_directions_are_refused(asked, words):
    with pytest.raises(pw.InputError, match=words):
        pw.PartialDependence(response, X).monotonicity(asked)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "planted",
    [(X.age > 70) & (X.clinic == "west"), X.weight.isna(), (X.dose > 4) & (X.dose <= 5)],
)
def test_a_planted_weak_spot_comes_first_with_its_own_numbers(planted, weights):
    y = Y + 5 * planted
    spots = pw.PartialDependence(response, X, y=y, sample_weight=weights).weak_spots()
    assert len(spots) == 1
    spot, errors = spots.iloc[0], np.abs(y - response(X))
    met, weights = rows_meeting(spot.rule, X), np.ones(len(X)) if weights is None else weights
    assert (met & planted).sum() / (met | planted).sum() > 0.9
    np.testing.assert_array_equal(spot.positions, np.flatnonzero(met))
    assert spot.rows == met.sum()
    assert spot.error == pytest.approx(np.average(errors[met], weights=weights[met]))
    assert spot.elsewhere == pytest.approx(np.average(errors[~met], weights=weights[~met]))


def test_a_classifiers_weak_spots_are_listed_worst_first():
    some, y = X[["dose", "age", "visits"]], (X.dose > 5).to_numpy()
    model = HistGradientBoostingClassifier(max_iter=30).fit(some, y)
    flipped = (X.age > 85) | ((X.age <= 30) & (NOISE > 0.5))
    engine = pw.PartialDependence(model, some, y=y ^ flipped)
    assert engine.weak_spots().rule.tolist() == ["age > 85", "age <= 30"]
    assert "age is over 85" in engine.findings().sentence[0]


def test_a_weak_spot_is_found_in_a_sparse_matrix():
    words = sp.lil_array(1.0 * (np.random.default_rng(1).random((1000, 3000)) < 0.001))
    words[::10, 7] = 1.0
    y = NOISE[:1000] + 6 * (np.arange(1000) % 10 == 0)
    engine = pw.PartialDependence(lambda X: np.zeros(X.shape[0]), words.tocsr(), y=y)
    assert engine.weak_spots().rule[0].startswith("x7 > ")


def test_each_kind_of_finding_is_found_where_it_was_planted():
    y = Y + 8 * (X.visits == 3)
    table = X.assign(dose_mg=X.dose * 1000, bill=y * 3 + NOISE / 10, id=[f"p{i}" for i in X.index])
    found = pw.PartialDependence(response, table, y=y, derived={}).findings().set_index("kind")
    assert found.features.to_dict() == {
        "leak": ("bill",),
        "weak spot": ("visits",),
        "split": found.features["split"],
        "twins": ("dose", "dose_mg"),
    }
    assert set(found.features["split"]) == {"dose", "age"}
    assert found.number["weak spot"] == pytest.approx(8, abs=0.2)
    assert found.number["twins"] == pytest.approx(1)


def test_a_value_that_is_missing_for_one_class_is_a_leak():
    y = NOISE > 1
    table = X[["dose", "age"]].assign(closed=np.where(y, X.age, np.nan))
    model = HistGradientBoostingClassifier(max_iter=5).fit(table, y)
    found = pw.PartialDependence(model, table, y=y).findings()
    assert found.features[found.kind == "leak"].tolist() == [("closed",)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [HistGradientBoostingRegressor, HistGradientBoostingClassifier])
def test_an_additive_well_fitted_model_on_independent_features_has_no_findings(kind, seed):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(4000, 4))
    y = Z[:, 0] + 2 * np.sin(Z[:, 1]) + Z[:, 2] + rng.logistic(size=4000)
    y = y > 0 if kind is HistGradientBoostingClassifier else y
    model = kind(max_depth=3, max_iter=60).fit(Z[:3000], y[:3000])
    assert pw.PartialDependence(model, Z[3000:], y=y[3000:]).findings().empty


def test_reversals_follow_the_movers_even_if_the_curve_kept_no_lines():
    table = X[["dose"]].assign(cost=2 * X.dose + NOISE / 10)[:200]
    context = pw.PartialDependence(lambda X: X.dose - X.cost, table, derived={}).context
    dose, cost = context.table.features
    curve = partial_dependence.curve(context, dose, movers=[cost])
    assert curve.ice is None
    assert reversals(context, dose, curve, "up", movers=[cost]).share == 1
