"""Searches find what is there, seldom find what is not, and say what they could have missed."""

import re

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import hypergeom
from sklearn.model_selection import train_test_split

import pdlime_widgets as pw
from pdlime_widgets.analyses.diagnostics.statistics import permutation_p_value


def weak_spots(X, wrong):
    """Return the weak spots of a model that is wrong in exactly these rows."""
    model = lambda X: np.tile([0.9, 0.1], (len(X), 1))  # noqa: E731
    return pw.PartialDependence(model, X, y=1 * wrong).weak_spots()


@pytest.mark.parametrize(("inside", "errors"), [(130, 12), (130, 17), (40, 7), (900, 50)])
def test_the_p_value_of_an_error_rate_is_near_that_of_fishers_exact_test(inside, errors):
    wrong = np.zeros(1750)
    wrong[:errors] = wrong[-(68 - errors) :] = 1
    found = permutation_p_value(wrong, np.ones(1750), np.arange(1750) < inside)
    exact = hypergeom.sf(errors - 1, 1750, 68, inside)
    assert exact / 2 < found < 4 * exact


def test_the_weak_spot_of_a_booster_on_the_churn_data_is_found():
    X, y = pw.datasets.load_churn()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    train, test, y_train, y_test = train_test_split(X, y, test_size=1750, random_state=0)
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(train, y_train)
    spots = pw.PartialDependence(model, test, y=y_test).weak_spots().set_index("rule")
    spot = spots.loc["number_customer_service_calls > 3"]
    wrong, many = model.predict(test) != y_test, test.number_customer_service_calls > 3
    assert (spot.error, spot.elsewhere) == pytest.approx((wrong[many].mean(), wrong[~many].mean()))


def test_errors_that_are_the_same_everywhere_give_a_weak_spot_for_few_seeds():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=400), "b": rng.poisson(2, 400), "c": rng.choice(list("pqrs"), 400)}
    )
    assert sum(len(weak_spots(X, rng.random(400) < 0.08)) > 0 for _ in range(40)) <= 2


def test_a_weak_spot_of_the_size_that_an_empty_list_states_is_usually_found():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 3))
    empty = weak_spots(X, rng.random(1000) < 0.05)
    assert empty.empty
    stated = float(re.search(r"up to ([\d.]+)%", empty.attrs["note"])[1]) / 100

    def times_found(rate):
        rates = np.where(X[:, 0] > 0.9, rate, 0.05)
        return sum(len(weak_spots(X, rng.random(1000) < rates)) > 0 for _ in range(15))

    assert times_found(stated) >= 10
    assert times_found(stated / 2) <= 5


def test_a_model_with_hardly_any_mistakes_still_rules_out_a_large_weak_spot():
    X = np.random.default_rng(0).random((400, 3))
    note = weak_spots(X, np.arange(400) < 2).attrs["note"]
    assert 10 < float(re.search(r"up to ([\d.]+)%", note)[1]) < 40


def test_with_few_rows_an_empty_list_rules_nothing_out():
    X = np.arange(30.0)[:, None]
    assert "even a large" in weak_spots(X, X[:, 0] > 25).attrs["note"]


def regions_found(seed, interaction, with_y=True):
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.normal(size=(4, 600))
    X, y = np.column_stack([a, b, c]), a + np.sin(2 * b) + c / 2 + 0.3 * noise
    y += interaction * np.sin(2 * b) * (c > 0)
    model = LGBMRegressor(verbose=-1, n_jobs=1).fit(X[:400], y[:400])
    engine = pw.PartialDependence(model, X[400:], y=y[400:] if with_y else None)
    return len(engine.regions(1).curves) > 1


def test_the_outcomes_rule_out_regions_that_a_booster_learned_from_noise():
    assert sum(regions_found(seed, 0) for seed in range(20)) <= 1
    assert any(regions_found(seed, 0, with_y=False) for seed in range(20))


def test_the_outcomes_confirm_regions_that_are_real():
    assert all(regions_found(seed, 0.8) for seed in range(4))


def test_further_collinear_pairs_are_mentioned_but_not_counted():
    column = np.random.default_rng(0).normal(size=(200, 1))
    for copies, others in [(2, False), (100, True)]:
        engine = pw.PartialDependence(lambda X: X[:, 0], column.repeat(copies, axis=1), derived={})
        (sentence,) = engine.findings().sentence
        assert not re.search(r"\d+ more", sentence)
        assert ("not the only such pair" in sentence) == others
