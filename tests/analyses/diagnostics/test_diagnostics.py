import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence.point import PointEvaluator
from pdlime_widgets.analyses.realism.unrealistic_rows import NearRows
from tests import cases
from tests.definitions import codes
from tests.fitted import churn


def flat(X):
    return np.zeros(X.shape[0])


def evaluator(engine, keys, movers=()):
    curve, feature = engine.curve(keys[0], ice=True, move_with=movers), engine.context.table.feature
    return PointEvaluator(engine.context, [*map(feature, keys)], [*map(feature, movers)], curve)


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


def test_a_partner_moves_along_its_regression_line_and_keeps_its_residual():
    X = correlated_pair()
    curve = pw.PartialDependence(lambda X: X[:, 1], X).curve(
        0, grid=[-2, 2], ice=True, move_with=[1]
    )
    slope = np.polyfit(X[:, 0], X[:, 1], 1)[0]
    shifted = X[:, [1]] + slope * ([-2, 2] - X[:, [0]])
    np.testing.assert_allclose(curve.ice, shifted.clip(X[:, 1].min(), X[:, 1].max()), atol=1e-9)


def test_a_partner_follows_a_bent_relation():
    x = cases.rng().uniform(-2, 2, 2000)
    curve = pw.PartialDependence(lambda X: X[:, 1], np.column_stack([x, x**2])).curve(
        0, move_with="auto"
    )
    np.testing.assert_allclose(curve.average, curve.grid**2, atol=0.06)


def test_a_number_and_a_category_move_each_other():
    X = churn()[1]
    plans = pw.PartialDependence(lambda X: X.voice_mail_plan == "yes", X)
    assert plans.curve(
        "number_vmail_messages", grid=[0, 30], move_with="auto"
    ).average == pytest.approx([0, 1], abs=0.01)
    messages = pw.PartialDependence(lambda X: X.number_vmail_messages, X)
    curve = messages.curve("voice_mail_plan", move_with="auto")
    np.testing.assert_allclose(
        curve.average, X.groupby("voice_mail_plan").number_vmail_messages.mean(), atol=0.5
    )


def test_a_gap_in_the_data_is_thin_and_said():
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


def test_made_up_rows_are_unlike_real_ones_far_out_unless_the_partner_moves_too():
    engine = pw.PartialDependence(flat, correlated_pair(r=0.98))

    def unlike(value, movers):
        return evaluator(engine, [0], movers).read([value]).unlike

    assert unlike(2.0, []) > 0.8 > 0.6 > unlike(0.0, [])
    assert unlike(2.0, [1]) < 0.05


def test_a_reading_gives_the_spread_of_the_rows_and_counts_those_near():
    X = np.column_stack([np.arange(100) % 5, np.arange(100)])
    engine = pw.PartialDependence(lambda X: X.sum(axis=1), X)
    probe = evaluator(engine, [0])
    on, off = probe.read([2]), probe.read([40])
    assert (on.mean, on.low, on.high, on.near, on.unlike) == (51.5, 11, 91, 20, None)
    assert (off.mean, off.near) == (89.5, 0)


def test_fixing_an_unrelated_feature_too_leaves_the_same_rows_unlike_real_ones():
    pair = np.asarray(correlated_pair(r=0.98))[:200, :2]
    X = np.column_stack([pair, np.random.default_rng(1).normal(size=200)])
    engine = pw.PartialDependence(flat, X)
    alone = evaluator(engine, [0]).read([1.0]).unlike
    assert evaluator(engine, [0, 2]).read([1.0, 0.0]).unlike == alone > 0.3


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("key", "movers"),
    [
        ("total_day_charge", []),
        ("total_day_charge", ["total_day_minutes"]),
        ("voice_mail_plan", ["number_vmail_messages"]),
        ("area_code", []),
    ],
)
def test_reading_the_whole_grid_equals_reading_each_value(key, movers, weighted):
    X = churn()[1][:300]
    weights = X.account_length if weighted else None
    engine = pw.PartialDependence(
        lambda X: X.total_day_minutes * X.total_eve_calls + X.number_vmail_messages,
        X,
        sample_weight=weights,
    )
    reader = evaluator(engine, [key], movers)
    assert reader.read_grid() == [reader.read([value]) for value in engine.curve(key).axis.values]


def test_a_row_is_unlike_real_ones_exactly_when_none_is_within_a_quarter_of_a_deviation():
    X = correlated_pair(1000, r=0.99)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    realism = NearRows(pw.PartialDependence(flat, X).context.table, [0, 1], np.arange(len(X)))
    places = cases.rng().uniform(-1, 1, 5 * len(X))
    nearest = cdist(np.column_stack([places, np.tile(X[:, 1], 5)]), X).min(axis=1)
    np.testing.assert_array_equal(realism.unlike({0: places}), nearest > 0.25)


def test_only_the_lines_of_rows_outside_the_curve_call_the_model():
    X, calls = correlated_pair(50), []
    engine = pw.PartialDependence(lambda X: calls.append(len(X)) or X.sum(axis=1), X, max_rows=10)
    reader, grid = evaluator(engine, [0]), engine.curve(0).grid
    inside, outside = engine.context.rows[3], np.setdiff1d(range(50), engine.context.rows)[0]
    calls.clear()
    rows = [inside, outside, inside]
    np.testing.assert_allclose(reader.lines(rows), grid + X[rows, 1:])
    assert calls == [len(grid)]
