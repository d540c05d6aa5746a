"""Weights say how much each row counts in an average, and never how many rows there are."""

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw

N = 300
_rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": _rng.lognormal(size=N),
        "b": _rng.normal(size=N),
        "zone": _rng.choice(["x", "y", "z"], N, p=[0.7, 0.28, 0.02]),
    }
)
SURVEY = _rng.integers(50, 500, N)


def model(rows):
    return np.log1p(rows.a) * np.where(rows.zone == "y", -2, 1) + np.sin(rows.a * rows.b)


Y = model(X) + _rng.normal(size=N) * np.where(X.b > 0.5, 3, 0.3)


def answers(weights):
    engine = pw.PartialDependence(model, X, y=Y, sample_weight=weights)
    results = [
        engine.curve("a"),
        engine.curve("zone"),
        engine.ale("a"),
        engine.curves_by("b", "zone"),
        engine.regions("a"),
        engine.observed("b"),
        *(
            pw.TabularLime(model, X, sample_weight=weights, n_samples=200, **options).explain(0)
            for options in ({}, {"sampling": "bins"}, {"kernel": "shapley", "background": 20})
        ),
    ]
    frames = [result.to_frame() for result in results]
    frames[5] = frames[5].drop(columns="weight")  # The bins' totals are in the user's own units.
    frames += [engine.interactions(), engine.weak_spots().drop(columns="positions")]
    return frames, [result.notices for result in results]


@pytest.fixture(scope="module")
def of_survey():
    return answers(SURVEY)


@pytest.mark.parametrize("weights", [SURVEY * 1e-9, SURVEY + 1e-6], ids=["scaled", "not whole"])
def test_no_result_depends_on_the_scale_of_the_weights_or_on_their_being_whole(weights, of_survey):
    frames, notices = answers(weights)
    for found, expected in zip(frames, of_survey[0], strict=True):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-5)
    assert notices == of_survey[1]


def test_intervals_under_survey_weights_cover_the_truth_95_times_in_100():
    rng, n_zones = np.random.default_rng(1), 500
    table = pd.DataFrame({"zone": np.arange(50_000) % n_zones, "b": rng.normal(size=50_000)})
    options = {"sample_weight": rng.integers(50, 500, len(table)), "categorical": ["zone"]}
    for y, truth in ((table.b, 0), (1.0 * (table.b > 0), 0.5)):
        engine = pw.PartialDependence(lambda rows: rows.b, table, y=y, **options)
        found = engine.observed("zone")
        assert 0.92 < np.mean((found.low <= truth) & (found.high >= truth)) < 0.98


def kish_stderr(values, weights):
    mean, rows = np.average(values, weights=weights), weights.sum() ** 2 / (weights @ weights)
    return np.sqrt(np.average((values - mean) ** 2, weights=weights) / (rows - 1))


def test_a_group_of_heavy_rows_has_the_standard_error_of_its_own_few_rows():
    heavy = (X.zone == "z").to_numpy()
    weights = SURVEY * np.where(heavy, 40, 1)
    engine = pw.PartialDependence(model, X, sample_weight=weights)
    split, values = engine.curves_by("a", "zone", grid=[2.0]), model(X.assign(a=2.0)).to_numpy()
    assert split.overall.stderr[0] == pytest.approx(kish_stderr(values, weights))
    assert split.curves["z"].stderr[0] == pytest.approx(kish_stderr(values[heavy], weights[heavy]))


@pytest.mark.parametrize(("n", "tolerance"), [(40, 1e-9), (N, 0.25)])
def test_the_strength_of_a_product_is_its_weighted_closed_form(n, tolerance):
    table = pd.DataFrame(np.random.default_rng(2).uniform(-1, 1, (n, 2)), columns=["a", "b"])
    weights = np.where(table.abs().max(axis=1) < 0.5, 200, 1)
    engine = pw.PartialDependence(lambda rows: rows.a * rows.b, table, sample_weight=weights)
    remainder = (table - np.average(table, axis=0, weights=weights)).prod(axis=1)
    expected = np.sqrt(np.cov(remainder, aweights=weights, ddof=0))
    assert engine.interactions().strength[0] == pytest.approx(expected, rel=tolerance)
