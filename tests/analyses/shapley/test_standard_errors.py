"""The standard errors of Shapley values that are estimated from random orders."""

import numpy as np
import pytest
from scipy.stats import norm, ttest_ind

from pdlime_widgets.analyses.shapley.values import estimate

N_PARTS = 8


def output(kept, background_row):
    """The instance is all zeros, and the rows are all 1 and all 2. Every part interacts."""
    total = (1 + background_row) * ((1 - kept) @ np.sqrt(np.arange(2, N_PARTS + 2)))
    return total * np.sin(total)


def effects_in_order(order, background_row):
    kept, effects = np.zeros(N_PARTS), np.zeros(N_PARTS)
    for part in order:
        before = output(kept, background_row)
        kept[part] = 1
        effects[part] = output(kept, background_row) - before
    return effects


# Two orders can happen to agree on a part, and SciPy warns about a variance of zero.
@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("n_orders", [2, 3, 6])
def test_the_interval_over_two_background_rows_is_welchs(n_orders):
    shares, calls = np.array([0.6, 0.4]), []

    def predict(kept, background_rows):
        calls.append(kept)
        return output(kept, background_rows)[:, None]

    differs, budget = np.ones((2, N_PARTS), dtype=bool), 2 + n_orders * 2 * (N_PARTS - 1)
    values = estimate(predict, differs, shares, budget, np.random.default_rng(0))

    # After the instance and the two rows come each order's prefixes, then their complements.
    prefixes = calls[0][3:].reshape(2, n_orders, 2, N_PARTS - 1, N_PARTS)[:, :, 0]
    orders = np.argsort(-prefixes.sum(axis=2), axis=2)
    first, second = (
        np.array([effects_in_order(o, row) + effects_in_order(o[::-1], row) for o in orders[row]])
        * (shares[row] / 2)
        for row in (0, 1)
    )
    # A weight is the sum of two means, which is the difference that Welch's t-test is about.
    low, high = ttest_ind(first, -second, equal_var=False).confidence_interval(0.95)
    weights, margins = values.weights[:, 0], norm.ppf(0.975) * values.stderr[:, 0]
    assert weights - margins == pytest.approx(low)
    assert weights + margins == pytest.approx(high)
