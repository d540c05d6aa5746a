"""Regions are found where they were planted, and not in a link function or in noise."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from tests.analyses.dependence.planted import assert_is_the_loop, people, response, rows_meeting

X = people()
WEIGHTS = np.random.default_rng(1).uniform(0, 2, len(X)) * (np.arange(len(X)) % 9 > 0)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("slope", "rules"),
    [
        (lambda X: X.age > 70, {"age <= 70", "age > 70"}),
        (lambda X: X.weight.isna(), {"weight != (missing)", "weight = (missing)"}),
        (
            lambda X: X.clinic.isin(["east", "west"]),
            {"clinic in (east, west)", "clinic not in (east, west)"},
        ),
        (
            lambda X: ~(X.visits <= 1) & (X.age > 30),
            {"visits <= 1", "visits > 1 and age <= 30", "visits > 1 and age > 30"},
        ),
    ],
)
def test_planted_regions_are_found_exactly(slope, rules, weights):
    def model(X):
        return X.dose * slope(X) + X.age / 10

    split = pw.PartialDependence(model, X, sample_weight=weights).regions("dose")
    assert set(split.curves) == rules
    assert split.explained == pytest.approx(1)
    assert_is_the_loop(split, model, X, weights)
    for rule, at in split.positions.items():
        np.testing.assert_array_equal(at, np.flatnonzero(rows_meeting(rule, X)))


def test_a_region_is_found_in_a_fitted_model_within_max_depth():
    numbers, y = (
        X.drop(columns="clinic"),
        response(X) + np.random.default_rng(0).normal(size=len(X)),
    )
    engine = pw.PartialDependence(
        HistGradientBoostingRegressor(max_iter=40).fit(numbers, y), numbers, y=y
    )
    assert list(engine.regions("dose", max_depth=1).curves) == ["age <= 70", "age > 70"]
    assert list(engine.regions("weight").curves) == ["all rows"]


@pytest.mark.parametrize("classes", [2, 3, None])
def test_a_link_alone_makes_no_region(classes):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(800, 3))
    score = Z @ [1.5, 1, 0.5] + rng.normal(size=800)
    y = pd.qcut(score, classes, labels=False) if classes else rng.poisson(np.exp(score / 2))
    model = (LogisticRegression() if classes else PoissonRegressor(alpha=0)).fit(Z, y)
    engine = pw.PartialDependence(model, Z, y=y)
    assert engine.curves_by(0, 1).explained > 0.2
    assert list(engine.regions(0).curves) == ["all rows"]
    assert engine.findings().empty


def test_pure_noise_gives_a_region_or_a_weak_spot_for_under_5_of_100_seeds():
    alarms = unchecked = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        Z, y = rng.normal(size=(800, 4)), rng.normal(size=800)
        model = DecisionTreeRegressor(min_samples_leaf=40).fit(Z[:400], y[:400])
        shown = slice(400) if seed % 2 else slice(400, None)
        engine = pw.PartialDependence(model, Z[shown], y=y[shown], method="model")
        split = engine.regions(0)
        alarms += len(split.curves) > 1 or len(engine.weak_spots()) > 0
        unchecked += any("may be noise" in notice.message for notice in split.notices)
    assert alarms < 5
    assert unchecked > 20  # The models do have regions: it is the outcomes that rule them out.


def test_cached_curves_give_the_regions_of_a_new_engine_even_after_a_refit():
    X = people()[["dose", "age", "visits"]]
    model = DecisionTreeRegressor(max_depth=6, random_state=0)
    engine = pw.PartialDependence(model.fit(X, X.dose * (X.age > 70)), X)
    for limit in (70, 40):
        model.fit(X, X.dose * (X.age > limit))
        for feature in X:
            found, expected = (
                engine.regions(feature),
                pw.PartialDependence(model, X).regions(feature),
            )
            pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
        assert list(engine.regions("dose").curves) == [f"age <= {limit}", f"age > {limit}"]
