"""The slider's readout: the estimate at one point, and how realistic its rows are."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence.point import PointEvaluator
from pdlime_widgets.analyses.realism.unrealistic_rows import NearRows
from tests import cases
from tests.analyses.dependence.test_notices import correlated_pair, flat
from tests.fitted import churn


def evaluator(engine, keys, movers=()):
    curve, feature = engine.curve(keys[0], ice=True, move_with=movers), engine.context.table.feature
    return PointEvaluator(engine.context, [*map(feature, keys)], [*map(feature, movers)], curve)


def test_synthetic_rows_are_unlike_real_ones_far_out_unless_the_related_feature_moves_too():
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
    values = cases.rng().uniform(-1, 1, 5 * len(X))
    nearest = cdist(np.column_stack([values, np.tile(X[:, 1], 5)]), X).min(axis=1)
    np.testing.assert_array_equal(realism.unlike({0: values}), nearest > 0.25)


def test_only_the_lines_of_rows_outside_the_curve_call_the_model():
    X, calls = correlated_pair(50), []
    engine = pw.PartialDependence(lambda X: calls.append(len(X)) or X.sum(axis=1), X, max_rows=10)
    reader, grid = evaluator(engine, [0]), engine.curve(0).grid
    inside, outside = engine.context.rows[3], np.setdiff1d(range(50), engine.context.rows)[0]
    calls.clear()
    rows = [inside, outside, inside]
    np.testing.assert_allclose(reader.lines(rows), grid + X[rows, 1:])
    assert calls == [len(grid)]
