import pytest
import scipy.sparse as sp

import pdlime_widgets as pw
from pdlime_widgets.analyses.attribution.pick import submodular_pick
from tests import cases
from tests.definitions import codes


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


def test_once_everything_is_covered_the_row_least_like_those_picked_comes_next():
    weights = sp.csr_array([[1.0, 1], [1, 1.1], [-3, 1], [1, 3]])
    assert submodular_pick(weights, 4)[0] == [0, 2, 3, 1]
