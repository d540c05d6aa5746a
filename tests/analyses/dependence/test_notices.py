"""Curves warn of related features and of sparse data, and only where there is cause."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import pdlime_widgets as pw
from tests import cases
from tests.definitions import codes
from tests.fitted import churn


def flat(X):
    return np.zeros(X.shape[0])


def correlated_pair(n=4000, r=0.9):
    return cases.rng().multivariate_normal([0, 0], [[1, r], [r, 1]], n)


def test_a_forest_on_churn_is_lowest_near_35_dollars_and_far_higher_by_50():
    engine = pw.PartialDependence(*churn("forest")[:2])
    curve = engine.curve("total_day_charge")
    assert 30 < curve.grid[curve.average.argmin()] < 38
    assert engine.at("total_day_charge", 50) > 3 * curve.average.min()


def test_boosting_ignores_the_charge_until_the_minutes_move_with_it():
    engine = pw.PartialDependence(*churn("boosted")[:2], max_rows=400, derived={})
    alone = engine.curve("total_day_charge", grid=[35, 50])
    assert np.ptp(alone.average) < 1e-12
    assert "total_day_minutes" in alone.notices[codes(alone).index("correlated")].message
    together = engine.curve("total_day_charge", grid=[35, 50], move_with="auto")
    assert together.average[0] < 0.1
    assert together.average[1] > 0.55
    assert "correlated" not in codes(together)


@pytest.mark.parametrize("n", [300, 3000])
def test_independent_features_get_no_notice(n):
    rng = cases.rng()
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.random(n),
            "c": rng.choice(list("xyz"), n),
            "d": [f"level {k}" for k in rng.integers(25, size=n)],
        }
    )
    assert [curve.notices for curve in pw.PartialDependence(flat, X).curves().values()] == [()] * 4


@pytest.mark.parametrize("partner", ["square", "band", "rare"])
def test_relations_of_every_type_are_found_in_both_directions(partner):
    x = cases.rng().normal(size=1000)
    made = {"square": x**2, "band": pd.cut(x, 4).astype(str), "rare": x > 1.4}[partner]
    for lead in (x, pd.qcut(x, 12).astype(str)):
        curves = pw.PartialDependence(
            flat, pd.DataFrame({"x": lead, "p": made}), derived={}
        ).curves()
        assert all("correlated" in codes(curve) for curve in curves.values())


def test_relations_are_found_in_a_sparse_matrix():
    column = sp.random(500, 3, density=0.2, random_state=0).tocsc()
    engine = pw.PartialDependence(flat, sp.hstack([column, 2 * column[:, [0]]]).tocsr())
    assert ["correlated" in codes(engine.curve(j)) for j in range(4)] == [True, False, False, True]


def test_a_gap_in_the_data_is_marked_as_sparse():
    rng = cases.rng()
    X = np.concatenate([rng.uniform(0, 3, 500), rng.uniform(7, 10, 500)])[:, None]
    curve = pw.PartialDependence(flat, X).curve(0)
    assert codes(curve) == ["sparse"]
    thin = curve.grid[curve.axis.thin]
    assert 3 < thin.min() < 4
    assert 6 < thin.max() < 7


def test_a_surface_marks_the_corners_that_correlation_leaves_empty():
    surface = pw.PartialDependence(flat, correlated_pair(r=0.95)).surface(0, 1)
    assert surface.empty[0, -1]
    assert not surface.empty.diagonal().any()
    assert "sparse" in codes(surface)
