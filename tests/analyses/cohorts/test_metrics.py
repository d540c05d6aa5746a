"""Each cohort's metrics, thresholds and confusion matrix, against scikit-learn and fairlearn."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest, sem, t
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC

import pdlime_widgets as pw
from tests.fitted import penguins

RATES = {
    "selected": fairlearn.selection_rate,
    "precision": metrics.precision_score,
    "recall": fairlearn.true_positive_rate,
    "false_positive_rate": fairlearn.false_positive_rate,
}


@cache
def loans(n=400):
    rng = np.random.default_rng(0)
    region = rng.choice(["east", "north", "west"], n)
    X = pd.DataFrame({"debt": rng.normal(size=n) + (region == "west"), "age": rng.normal(size=n)})
    y = (rng.random(n) < expit(2 * X.debt - X.age)).to_numpy(int)
    return LogisticRegression().fit(X, y), X, y, region


def scored(risk, by=None, **options):
    """Return the cohorts of a classifier whose probabilities are given."""
    X = pd.DataFrame({"risk": risk})
    return pw.Cohorts(lambda X: X.risk, X, by, class_names=[0, 1], derived={}, **options)


@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_rates_are_fairlearns_and_the_loss_is_scikit_learns(weighted, threshold):
    model, X, y, region = loans()
    weights = np.random.default_rng(1).gamma(2, size=len(y)) if weighted else np.ones(len(y))
    options = {"threshold": threshold, "sample_weight": weights if weighted else None}
    table = pw.Cohorts(model, X, region, y=y, **options).metrics()
    risk = model.predict_proba(X)[:, 1]
    labels = {"y_true": y, "y_pred": 1 * (risk >= (threshold or 0.5)), "sensitive_features": region}
    sample_params = {name: {"sample_weight": weights} for name in RATES}
    expected = fairlearn.MetricFrame(metrics=RATES, sample_params=sample_params, **labels).by_group
    np.testing.assert_allclose(table.loc[expected.index, list(RATES)], expected)
    assert table.ratio.min() == pytest.approx(
        fairlearn.demographic_parity_ratio(**labels, sample_weight=weights)
    )
    for name, row in table.iterrows():
        inside = region == name
        w = weights[inside]
        assert row.rows == inside.sum()
        assert row.prediction == pytest.approx(np.average(risk[inside], weights=w))
        assert row.observed == pytest.approx(np.average(y[inside], weights=w))
        assert row.loss == pytest.approx(metrics.log_loss(y[inside], risk[inside], sample_weight=w))


def test_the_intervals_are_wilsons_and_students():
    model, X, y, region = loans()
    row, west = pw.Cohorts(model, X, region, y=y).metrics().loc["west"], region == "west"
    caught = model.predict(X[west & (y == 1)])
    wilson = binomtest(caught.sum(), len(caught)).proportion_ci(method="wilson")
    assert (row.recall_low, row.recall_high) == pytest.approx(tuple(wilson))
    risk = model.predict_proba(X[west])[:, 1]
    student = t.interval(0.95, west.sum() - 1, risk.mean(), sem(risk))
    assert (row.prediction_low, row.prediction_high) == pytest.approx(student)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_interval_covers_the_populations_value(weighted):
    """Each of 400 cohorts is a sample of one population, whose risks are uniform and true."""
    rng, n_cohorts, size = np.random.default_rng(0), 400, 150
    risk, by = rng.random(n_cohorts * size), np.arange(n_cohorts).repeat(size).astype(str)
    weights = rng.gamma(2, size=len(risk)) if weighted else None
    table = scored(risk, by, y=1 * (rng.random(len(risk)) < risk), sample_weight=weights).metrics()
    truth = dict.fromkeys(["prediction", "selected", "observed", "loss"], 0.5)
    truth |= {"precision": 0.75, "recall": 0.75, "false_positive_rate": 0.25}
    for name, value in truth.items():
        covered = (table[f"{name}_low"] <= value) & (value <= table[f"{name}_high"])
        assert 0.91 <= covered.mean() <= 0.985, name
    assert (table.ratio_high == 1).mean() >= 0.95


def test_the_interval_of_the_ratio_covers_it():
    rng, by, covered = np.random.default_rng(0), np.repeat(["a", "b"], 200), []
    for _ in range(100):
        row = scored(1.0 * (rng.random(400) < np.repeat([0.3, 0.5], 200)), by).metrics().loc["a"]
        covered.append(row.ratio_low <= 0.6 <= row.ratio_high)
    assert 0.9 <= np.mean(covered) < 1


def test_a_regressor_has_squared_error_and_no_rates():
    _, X, _, region = loans()
    y = X.debt**2 + X.age
    model, west = LinearRegression().fit(X, y), region == "west"
    table = pw.Cohorts(model, X, region, y=y).metrics()
    assert list(table.columns[:5]) == ["rows", "prediction", "observed", "loss", "small"]
    assert table.loss["west"] == pytest.approx(
        metrics.mean_squared_error(y[west], model.predict(X[west]))
    )


def test_with_an_exposure_the_outcomes_are_rates_and_the_loss_is_a_deviance():
    (_, X, _, region), rng = loans(), np.random.default_rng(0)
    years = rng.uniform(0.1, 3, len(X))
    claims, west = rng.poisson(years * np.exp(X.debt / 2)), region == "west"
    model = PoissonRegressor().fit(X, claims / years, sample_weight=years)
    row = pw.Cohorts(model, X, region, y=claims, exposure=years).metrics().loc["west"]
    assert row.observed == pytest.approx(claims[west].sum() / years[west].sum())
    rates = (claims / years)[west], model.predict(X[west])
    assert row.loss == pytest.approx(
        metrics.mean_poisson_deviance(*rates, sample_weight=years[west])
    )


def test_of_three_classes_the_rates_are_the_targets_and_the_matrix_has_them_all():
    model, X, y = penguins()
    cohorts, decided = pw.Cohorts(model, X, "island", y=y, target="Chinstrap"), model.predict(X)
    dream = (X.island == "Dream").to_numpy()
    recall = metrics.recall_score(y[dream] == "Chinstrap", decided[dream] == "Chinstrap")
    assert cohorts.metrics().recall["Dream"] == pytest.approx(recall)
    assert np.isnan(cohorts.metrics().recall["Biscoe"])
    matrix = cohorts.confusion()
    assert list(matrix.index) == list(matrix.columns) == list(model.classes_)
    np.testing.assert_array_equal(matrix, metrics.confusion_matrix(y, decided))


@given(st.data())
def test_thresholds_and_confusion_count_as_a_loop_does_with_ties_weights_and_unknown_labels(data):
    def column(*values):
        return np.array(data.draw(st.lists(st.sampled_from(values), min_size=12, max_size=12)))

    risk, weights, by = column(0.0, 0.25, 0.35, 0.5, 1.0), column(1, 2, 5), np.tile(["a", "b"], 6)
    y, grid = np.append(column(0, 1, np.nan)[2:], [0, 1]), [0.5, 0, 1, 0.35, 0.5]
    cohorts = scored(risk, by, y=y, sample_weight=weights, threshold=0.35)

    def share(counted, among):
        return weights[counted & among].sum() / weights[among].sum() if among.any() else np.nan

    table = cohorts.thresholds(grid)
    assert table.threshold.tolist() == grid * 2
    for cohort, threshold, *rates in table.itertuples(index=False):
        inside, selected = by == cohort, risk >= threshold
        expected = [
            share(selected, inside),
            share(y == 1, inside & selected & ~np.isnan(y)),
            share(selected, inside & (y == 1)),
            share(selected, inside & (y == 0)),
        ]
        assert rates == pytest.approx(expected, nan_ok=True)
    rows = (by == "a") & ~np.isnan(y)
    expected = metrics.confusion_matrix(
        y[rows], 1 * (risk[rows] >= 0.35), labels=[0, 1], sample_weight=weights[rows]
    )
    np.testing.assert_array_equal(cohorts.confusion("a"), expected)


def test_the_thresholds_of_a_decision_function_span_its_scores():
    _, X, y, _ = loans()
    model = LinearSVC().fit(X, y)
    table = pw.Cohorts(model, X, y=y).thresholds()
    assert table.cohort.unique().tolist() == ["all rows"]
    assert table.selected.iloc[[0, -1]].tolist() == [1, 1 / len(X)]


def test_the_model_is_asked_about_each_row_once_until_it_is_refitted():
    sizes, slope = [], [1.0]

    def model(X):
        sizes.append(len(X))
        return expit(slope[0] * X.debt)

    _, X, y, region = loans()
    cohorts = pw.Cohorts(model, X, region, y=y, class_names=[0, 1])
    before = cohorts.metrics().prediction["west"]
    cohorts.thresholds(), cohorts.confusion()
    assert sizes.count(len(X)) == 1
    slope[0] = -1.0
    assert cohorts.metrics().prediction["west"] == pytest.approx(1 - before)


def test_a_cohort_is_small_if_it_has_few_rows_or_one_row_outweighs_the_rest():
    by, weights = np.repeat(["few", "enough", "lopsided"], [29, 30, 40]), np.ones(99)
    weights[-1] = 100
    small = scored(np.linspace(0, 1, 99), by, sample_weight=weights).metrics().small
    assert small.to_dict() == {"enough": False, "few": True, "lopsided": True}


def test_a_features_missing_values_and_a_one_hot_sets_levels_are_cohorts():
    X = pd.DataFrame({"rooms": [1, 2, np.nan] * 20, "in_a": [1, 0] * 30, "in_b": [0, 1] * 30})
    options = {"one_hot": {"town": ["in_a", "in_b"]}}
    by_rooms = pw.Cohorts(lambda X: 1.0 * X.rooms.isna(), X, "rooms", **options)
    assert by_rooms.metrics().prediction.to_dict() == {1: 0, 2: 0, "(missing)": 1}
    assert by_rooms.gap(np.nan, 1).total == 1
    by_town = pw.Cohorts(lambda X: 2.0 * X.in_a, X, "town", **options)
    assert by_town.metrics().prediction.tolist() == [2, 0]


RISK, SIDES = np.linspace(0, 1, 6), list("aaabbb")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scored(RISK, ["a"] * 6), "only one cohort"),
        (lambda: scored(RISK).gap("all rows", "all rows"), "only one. Pass by"),
        (lambda: scored(RISK, SIDES).gap("a", "a"), "both are group = a"),
        (lambda: scored(RISK, SIDES).gap("a", "c"), "No row is in a cohort 'c'. Choose from"),
        (lambda: scored(RISK, SIDES).gap("a", RISK > 0.5), "No row is in a cohort"),
        (lambda: scored(RISK, SIDES, sample_weight=RISK > 0.5).gap("a", "b"), "a is empty"),
        (lambda: scored(RISK, [*"aaabb", None]), "missing label for 1 row, first at position 5"),
        (lambda: scored(RISK, SIDES[1:]), "but X has 6 rows"),
        (lambda: scored(RISK, "rusk"), "Did you mean 'risk'"),
        (lambda: scored(RISK, SIDES).confusion(), "needs the true labels. Pass them as y"),
        (lambda: scored(RISK).thresholds([50]), "a threshold is a probability"),
        (lambda: scored(RISK).thresholds(0.5), "must be a list of thresholds"),
        (lambda: scored(RISK).thresholds(["high"]), "must be a list of thresholds"),
        (lambda: pw.Cohorts(np.ravel, 9 * RISK[:, None]).thresholds(), "is a regressor"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(call, message):
    with pytest.raises(pw.InputError, match=message):
        call()


def test_the_loss_is_still_the_log_loss_when_the_margin_is_compared():
    rng = np.random.default_rng(0)
    X, by = rng.normal(size=(80, 2)), np.arange(80) % 2
    y = X[:, 0] + rng.logistic(size=80) > 0
    model = LogisticRegression().fit(X, y)
    frame = pw.Cohorts(model, X, by, y=y, response="raw").metrics()
    expected = [metrics.log_loss(y[by == k], model.predict_proba(X[by == k])) for k in (0, 1)]
    assert frame.loss.tolist() == pytest.approx(expected)
    assert frame.attrs["note"].endswith("The loss is the log loss.")
