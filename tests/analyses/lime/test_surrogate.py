import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, lars_path

import pdlime_widgets as pw
from pdlime_widgets.analyses.attribution.pick import submodular_pick
from pdlime_widgets.analyses.lime.selection import select
from pdlime_widgets.analyses.lime.surrogate import Samples, kernel, least_squares
from pdlime_widgets.analyses.lime.tables import replacement_rate
from tests import cases
from tests.definitions import codes

SEEDS = st.integers(0, 999)


def problem(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(120, 8)) + rng.normal(size=(120, 1)) > rng.normal(size=8) / 2
    f, weights = z @ rng.normal(size=8) + rng.normal(size=120), rng.random(120)
    return z, f, weights, Samples(z, f[:, None], weights).moments()


def r2(z, f, weights):
    return Ridge(1e-12).fit(z, f, weights).score(z, f, weights)


def test_the_kernel_is_one_at_the_instance_and_matches_the_replacement_rate():
    np.testing.assert_allclose(kernel(np.array([0.0, 1.0, 4.0]), 2.0), np.exp([0, -0.25, -1]))
    rate = replacement_rate(0.85)
    assert rate / (1 - rate) == pytest.approx(np.exp(-1 / 0.85**2))


@given(SEEDS, st.sampled_from([0.0, 1.0, 30.0]))
def test_the_fit_equals_scikit_learns_weighted_ridge(seed, ridge):
    z, f, weights, moments = problem(seed)
    found, intercept, _ = least_squares(moments, np.arange(8), 0, ridge)
    theirs = Ridge(ridge or 1e-12).fit(z * 1.0, f, weights)
    np.testing.assert_allclose([*found, intercept], [*theirs.coef_, theirs.intercept_], atol=1e-8)


@given(SEEDS, st.integers(1, 7))
def test_k_lasso_takes_the_parts_in_use_before_the_path_exceeds_k(seed, k):
    z, f, weights, moments = problem(seed)
    root = np.sqrt(weights)
    centred = (
        (z - np.average(z, 0, weights)) * root[:, None],
        (f - np.average(f, 0, weights)) * root,
    )
    active = lars_path(*centred, method="lasso")[2] != 0
    expected = np.flatnonzero(active[:, np.argmax(active.sum(axis=0) > k) - 1])
    assert set(expected) <= set(select(moments.gram, moments.cross[:, 0], k, "lasso_path"))


@given(SEEDS)
def test_forward_selection_adds_the_part_that_most_raises_r2(seed):
    z, f, weights, moments = problem(seed)
    chosen = []
    for _ in range(3):
        chosen.append(
            max(set(range(8)) - set(chosen), key=lambda j: r2(z[:, [*chosen, j]] * 1.0, f, weights))
        )
    assert select(moments.gram, moments.cross[:, 0], 3, "forward").tolist() == chosen


@given(SEEDS)
def test_largest_takes_the_largest_weights_of_the_full_fit(seed):
    z, f, weights, moments = problem(seed)
    expected = np.argsort(-np.abs(Ridge(1e-12).fit(z * 1.0, f, weights).coef_))[:3]
    assert select(moments.gram, moments.cross[:, 0], 3, "largest").tolist() == expected.tolist()


@pytest.mark.parametrize("selection", ["lasso_path", "forward", "largest"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_selection_does_not_depend_on_the_outputs_units(selection, scale):
    X = cases.rng().normal(size=(100, 12))
    X[0] = 2
    lime = pw.TabularLime(lambda X: scale * (X[:, 9] - 2 * X[:, 4]), X, selection=selection)
    assert lime.explain(0, n_features=2).features == (4, 9)


def test_the_pick_matches_a_case_worked_by_hand():
    # Importances √Σ|W| are 3, 2, 2 and 1. Row 1 covers 5; then row 3 adds 3, where row 0,
    # second best alone, adds only 1.
    weights = sp.csr_array([[4.0, 0, 0, 0.5], [-5, 1, 0, 0], [0, 3, 0, 0], [0, 0, -4, 0.5]])
    assert submodular_pick(weights, 1) == ([1], 5 / 8)
    assert submodular_pick(weights, 2) == ([1, 3], 1.0)
    assert sorted(submodular_pick(weights, 9)[0]) == [0, 1, 2, 3]


def test_picked_positions_are_in_the_callers_data():
    X = cases.rng().normal(size=(400, 8))
    lime, offered = pw.TabularLime(cases.Flaky(), X, n_samples=200), list(range(380, 395))
    pick = lime.pick(3, offered, n_features=2)
    assert len(set(pick.positions) & set(offered)) == 3
    assert [e.prediction for e in pick.explanations] == pytest.approx(
        cases.Flaky()(X[pick.positions])
    )
    assert (lime.pick(3, X[offered], n_features=2).positions + 380 == pick.positions).all()
    assert 0 < pick.coverage <= 1


def test_a_pick_from_a_large_table_samples_its_candidates_and_says_so():
    lime = pw.TabularLime(cases.Flaky(), cases.rng().normal(size=(600, 2)), n_samples=16)
    assert codes(lime.pick(2)) == ["sampled_rows"]
