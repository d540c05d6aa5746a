"""Slow work in short steps gives what the whole call gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.analyses.dependence.interactions import rank_interactions
from pdlime_widgets.analyses.dependence.overview import quick_curves
from pdlime_widgets.analyses.lime.global_summary import global_summary_steps
from pdlime_widgets.core.progress import finish, relay
from tests import cases


def formula(X):
    return X[:, 0] * X[:, 1] + np.sin(X[:, 1] + X[:, 2])


def taken(steps):
    """Return the result, once the shares done are seen to rise to 1."""
    shares = []
    result = finish(relay(steps, shares.append))
    assert len(shares) > 2
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == pytest.approx(1)
    return result


@pytest.mark.parametrize("columns", [4, 30])
@pytest.mark.parametrize("method", ["model", "trees"])
def test_pairs_ranked_in_steps_equal_those_of_one_call(method, columns):
    X = cases.rng().normal(size=(150, columns))
    tree = DecisionTreeRegressor(max_depth=5, random_state=0).fit(X, formula(X))
    engine = pw.PartialDependence(tree, X, method=method)
    stepped, whole = taken(rank_interactions(engine.context.in_steps())), engine.interactions()
    pd.testing.assert_frame_equal(stepped, whole, check_exact=True)
    assert stepped.attrs == whole.attrs


@pytest.mark.parametrize("move_with", [None, "auto", [1]])
def test_quick_curves_take_one_batch_a_step_and_move_what_the_curve_moves(move_with):
    X, calls = cases.rng().normal(size=(200, 3)), []
    X[:, 1] += 3 * X[:, 0]
    engine = pw.PartialDependence(lambda X: calls.append(len(X)) or formula(X), X)
    found = {}
    calls.clear()
    for step in quick_curves(engine.context, move_with):
        assert len(calls) <= 1
        calls.clear()
        found |= step
    assert set(found) == set(engine.context.table.features)
    for feature, curve in found.items():
        whole = engine.curve(
            feature.key, move_with=None if move_with == [feature.key] else move_with
        )
        assert curve.moved == whole.moved
        np.testing.assert_allclose(curve.average, whole.average, atol=1e-12)


def test_the_summary_of_a_linear_model_is_slope_times_mean_distance_for_each_column_of_a_group():
    X = cases.rng().normal(size=(50, 4))
    lime = pw.TabularLime(lambda X: X @ [3, 0, 1, -1], X, groups=[[2, 3]])
    summary = taken(global_summary_steps(lime.explainer.lime, None))
    effects = (X - X.mean(axis=0)) @ [[3, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1], [0, 0, -1, -1]]
    np.testing.assert_allclose(summary.mean_weights, np.abs(effects).mean(axis=0), atol=0.03)
    assert (summary.explained, len(summary.pick.positions)) == (50, 5)
