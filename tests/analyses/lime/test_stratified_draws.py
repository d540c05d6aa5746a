import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from pdlime_widgets.analyses.lime.media import draw_stratified


def chances(d, coin):
    return binom.pmf(np.arange(d + 1), d, 0.5) if coin else np.append(0, np.full(d, 1 / d))


@given(st.integers(1, 40), st.integers(2, 700), st.booleans(), st.integers(0, 99))
def test_a_draw_is_distinct_within_budget_and_starts_at_the_instance(d, n, coin, seed):
    drawn = draw_stratified(chances(d, coin), n, np.random.default_rng(seed), each_alone=not coin)
    assert 2 <= len(drawn.kept) == len(np.unique(drawn.kept, axis=0)) <= n
    assert drawn.kept[0].all()
    assert drawn.is_exhaustive == (2**d <= n)
    assert drawn.is_exhaustive == (not drawn.unsampled.any() and len(set(drawn.n_removed)) == d + 1)


@pytest.mark.parametrize(("d", "n"), [(4, 100), (9, 300), (30, 200), (60, 20)])
@pytest.mark.parametrize("coin", [False, True])
def test_the_masses_are_unbiased_for_independent_draws(d, n, coin):
    wanted = (n - 1) * chances(d, coin)
    wanted[0] += 1
    draws = [
        draw_stratified(chances(d, coin), n, np.random.default_rng(s), each_alone=True)
        for s in range(150)
    ]
    by_shell = np.mean([np.bincount(x.n_removed, x.masses, d + 1) for x in draws], axis=0)
    by_part = np.mean([x.masses @ ~x.kept for x in draws], axis=0)
    np.testing.assert_allclose(by_shell, wanted, atol=0.15)
    np.testing.assert_allclose(by_part, wanted @ np.arange(d + 1) / d, rtol=0.08)


def test_thousands_of_parts_do_not_overflow():
    drawn = draw_stratified(chances(3000, coin=True), 50, np.random.default_rng(0))
    assert drawn.masses.sum() == pytest.approx(50)
