"""Partial dependence and ICE lines, against their definition and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.inspection import partial_dependence
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from tests import cases
from tests.definitions import codes, ice_by_loop, with_value
from tests.fitted import SCIKIT_LEARN, churn, penguins

METHODS = pytest.mark.parametrize("method", ["model", "auto"])


def bumpy(X):
    return np.sin(X[:, 0] * X[:, -1]) + X.sum(axis=1) ** 2


@given(st.integers(1, 70), st.integers(1, 4), st.sampled_from([None, 3, 64]), st.integers(0, 99))
def test_curves_equal_the_definition(n, d, batch_size, seed):
    X = np.random.default_rng(seed).normal(size=(n, d))
    curves = pw.PartialDependence(bumpy, X, batch_size=batch_size).curves(ice=True)
    assert list(curves) == list(range(d))
    for j, curve in curves.items():
        expected = ice_by_loop(bumpy, X, j, curve.grid)
        np.testing.assert_allclose(curve.ice, expected, atol=1e-9, rtol=0)
        np.testing.assert_allclose(curve.average, expected.mean(axis=0), atol=1e-9, rtol=0)
        if n > 1:
            np.testing.assert_allclose(
                curve.stderr, expected.std(axis=0, ddof=1) / n**0.5, atol=1e-9
            )


@METHODS
@pytest.mark.parametrize("feature", ["total_day_charge", "international_plan"])
@pytest.mark.skipif(SCIKIT_LEARN < (1, 7), reason="scikit-learn takes no custom_values")
def test_ice_equals_scikit_learns_brute_method(feature, method):
    model, X, _ = churn("boosted")
    X, weights = X[:60], np.arange(60) % 4 + 0.5
    curve = pw.PartialDependence(model, X, sample_weight=weights, method=method).curve(
        feature, ice=True
    )
    theirs = partial_dependence(
        model,
        X,
        [feature],
        sample_weight=weights,
        method="brute",
        kind="both",
        custom_values={feature: curve.grid},
    )
    np.testing.assert_allclose(curve.ice, theirs.individual[0], atol=1e-9, rtol=0)
    np.testing.assert_allclose(curve.average, theirs.average[0], atol=1e-9, rtol=0)


@METHODS
def test_each_class_of_three_equals_the_definition_on_data_with_missing_values(method):
    model, X, _ = penguins()
    for k, species in enumerate(model.classes_):
        curve = pw.PartialDependence(model, X, target=species, method=method).curve(
            "bill_length_mm", grid=[40, 50]
        )
        expected = ice_by_loop(
            lambda X, k=k: model.predict_proba(X)[:, k], X, "bill_length_mm", [40, 50, np.nan]
        )
        np.testing.assert_allclose(
            [*curve.average, curve.missing], expected.mean(axis=0), atol=1e-9
        )


@METHODS
def test_a_number_by_a_category_is_a_surface(method):
    model, X, _ = penguins()
    surface = pw.PartialDependence(model, X, method=method).surface(
        "bill_length_mm", "sex", grids={"bill_length_mm": [48, 39]}
    )
    assert surface.grids[1].tolist() == ["female", "male", None]
    for i, length in enumerate([48, 39]):
        fixed = with_value(X, "bill_length_mm", length)
        expected = ice_by_loop(
            lambda X: model.predict_proba(X)[:, 0], fixed, "sex", surface.grids[1]
        )
        np.testing.assert_allclose(surface.average[i], expected.mean(axis=0), atol=1e-9)


@METHODS
def test_a_tree_on_correlated_binary_features_gets_the_definition_not_the_count_shortcut(method):
    X = np.array([[0, 0]] * 45 + [[1, 1]] * 45 + [[0, 1]] * 5 + [[1, 0]] * 5, dtype=float)
    tree = DecisionTreeRegressor(random_state=0).fit(X, X[:, 0] * X[:, 1])
    for curve in pw.PartialDependence(tree, X, method=method).curves().values():
        np.testing.assert_allclose(curve.average, [0, 0.5])


@METHODS
def test_boosting_with_weights_and_native_categories_gives_probabilities(method):
    model, X, _ = cases.case("native categories")
    for feature, curve in pw.PartialDependence(model, X, method=method).curves(ice=True).items():
        expected = ice_by_loop(lambda X: model.predict_proba(X)[:, 1], X, feature, curve.grid)
        np.testing.assert_allclose(curve.ice, expected, atol=1e-9)


def test_at_is_never_interpolated():
    engine = pw.PartialDependence(lambda X: X[:, 0] ** 2, np.array([[0.0], [1.0]]))
    assert [engine.at(0, value) for value in (0.5, -30)] == [0.25, 900]


@given(st.integers(0, 99))
def test_whole_weights_give_the_averages_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    X, repeats = rng.normal(size=(90, 2)), rng.integers(0, 4, 90)
    weighted = pw.PartialDependence(bumpy, X, sample_weight=repeats)
    repeated = pw.PartialDependence(bumpy, np.repeat(X, repeats, axis=0))
    for ask in (
        lambda e: e.curve(0).to_frame().iloc[:, :2],
        lambda e: e.ale(0).to_frame().iloc[:, :2],
        lambda e: e.surface(0, 1, grids=[4, 5]).to_frame().iloc[:, :3],
        lambda e: e.importance(),
    ):
        pd.testing.assert_frame_equal(ask(weighted), ask(repeated), atol=1e-9)


def test_a_sample_of_rows_follows_the_seed_and_gets_a_notice():
    X = cases.rng().normal(size=(500, 2))
    a, b, other = (
        pw.PartialDependence(bumpy, X, max_rows=50, random_state=s).curve(0, ice=True)
        for s in (0, 0, 1)
    )
    assert a.ice.shape == (50, 50)
    assert codes(a) == ["sampled_rows"]
    np.testing.assert_array_equal(a.ice, b.ice)
    assert not np.array_equal(a.ice, other.ice)


def test_one_rows_grid_points_reach_the_model_together():
    batches = []

    def model(batch):
        batches.append(batch)
        return batch[:, 0]

    pw.PartialDependence(model, np.array([[0, 10], [1, 20]])).curve(0)
    assert batches[-1].tolist() == [[0, 10], [1, 10], [0, 20], [1, 20]]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda e: e.curve("bill_lenght_mm"), "Did you mean 'bill_length_mm'"),
        (lambda e: e.at("island", "Dreem"), "Did you mean 'Dream'"),
        (lambda e: e.at("year", "late"), "holds numbers"),
        (lambda e: e.at("year", np.inf), "holds numbers"),
        (lambda e: e.curve("year", grid=[]), "empty"),
        (lambda e: e.curve("year", move_with=["year"]), "itself"),
        (lambda e: e.curves(grids=[1]), "must map"),
        (lambda e: e.surface("year", "year"), "two different"),
        (lambda e: e.curve("year", grid=range(10**9)), "limit is 100,000"),
        (lambda e: e.surface("year", "body_mass_g", grids=[range(2000)] * 2), "limit is 1,000,000"),
    ],
)
def test_a_bad_request_names_its_remedy(ask, message):
    with pytest.raises(pw.InputError, match=message):
        ask(pw.PartialDependence(*penguins()[:2]))


def test_ice_that_cannot_fit_is_refused_before_the_model_is_called():
    model = cases.Flaky()
    engine = pw.PartialDependence(model, np.zeros((100_000, 1)))
    model.error = AssertionError("called")
    with pytest.raises(pw.InputError, match=r"limit is 250,000,000.*max_rows"):
        engine.curve(0, grid=range(5000), ice=True)


@pytest.mark.parametrize("weights", [[1, 2], [-1, 1, 1], [0, 0, 0], [1, np.nan, 1], "abc"])
def test_bad_sample_weights_are_refused(weights):
    with pytest.raises(pw.InputError, match="sample_weight"):
        pw.PartialDependence(bumpy, np.eye(3), sample_weight=weights)


def test_columns_that_no_tree_tests_get_each_rows_own_prediction():
    X = cases.rng().normal(size=(60, 5))
    tree = DecisionTreeRegressor(max_depth=2).fit(X, X[:, 2])
    for j, curve in pw.PartialDependence(tree, X, method="trees").curves(ice=True).items():
        np.testing.assert_allclose(curve.ice, ice_by_loop(tree.predict, X, j, curve.grid))
